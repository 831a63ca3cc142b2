//! The ids of git objects.

use std::fmt;

use sha1::{Digest as _, Sha1};

/// The SHA-1 id of a git commit, tree or blob, in lower-case hex.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GitId(String);

impl GitId {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let is_id = text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| Self(text.to_ascii_lowercase()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Computes the id that git gives to a file with this content.
    pub(crate) fn of_blob(bytes: &[u8]) -> Self {
        Self(base16ct::lower::encode_string(&hash_object("blob", bytes)))
    }
}

/// Computes the raw id of an object whose `kind` is `blob` or `tree`.
pub(crate) fn hash_object(kind: &str, bytes: &[u8]) -> [u8; 20] {
    let header = format!("{kind} {}\0", bytes.len());
    Sha1::new()
        .chain_update(header)
        .chain_update(bytes)
        .finalize()
        .into()
}

/// The full id of a commit. Unlike a [`GitId`], it may come from a SHA-256 repository.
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
