//! The ids of git objects.

use std::fmt;

use sha1::{Digest as _, Sha1};
use sha2::Sha256;

/// The hash function by which a repository names its objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectFormat {
    Sha1,
    Sha256,
}

impl ObjectFormat {
    /// Returns the format in which `text` is a full id, or `None` if it is no id.
    pub(crate) fn of_id(text: &str) -> Option<Self> {
        if !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        match text.len() {
            40 => Some(Self::Sha1),
            64 => Some(Self::Sha256),
            _ => None,
        }
    }

    /// Returns the format's name in git's settings and protocol.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sha1 => "sha1",
            Self::Sha256 => "sha256",
        }
    }

    /// Returns how many bytes an id has.
    pub(crate) fn id_size(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
        }
    }

    /// Computes the raw id of an object whose `kind` is `blob` or `tree`.
    pub(crate) fn hash_object(self, kind: &str, bytes: &[u8]) -> Vec<u8> {
        let header = format!("{kind} {}\0", bytes.len());
        match self {
            Self::Sha1 => Sha1::new()
                .chain_update(header)
                .chain_update(bytes)
                .finalize()
                .to_vec(),
            Self::Sha256 => Sha256::new()
                .chain_update(header)
                .chain_update(bytes)
                .finalize()
                .to_vec(),
        }
    }
}

/// The full id of a git object, in lower-case hex.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GitId(String);

impl GitId {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        ObjectFormat::of_id(text)?;
        Some(Self(text.to_ascii_lowercase()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn format(&self) -> ObjectFormat {
        ObjectFormat::of_id(&self.0).unwrap_or(ObjectFormat::Sha1)
    }

    /// Computes the id that git gives to a file with this content.
    pub(crate) fn of_blob(format: ObjectFormat, bytes: &[u8]) -> Self {
        Self(base16ct::lower::encode_string(
            &format.hash_object("blob", bytes),
        ))
    }
}

/// Whether `text` may be the beginning of a commit id, and is no full id.
pub(crate) fn may_be_short_id(text: &str) -> bool {
    (4..64).contains(&text.len())
        && text.len() != 40
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The full id of a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CommitId(String);

impl CommitId {
    /// Wraps an id that git has printed.
    pub(crate) fn from_output(id: &str) -> Self {
        Self(id.into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<GitId> for CommitId {
    fn from(id: GitId) -> Self {
        Self(id.0)
    }
}

impl From<CommitId> for String {
    fn from(id: CommitId) -> Self {
        id.0
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
