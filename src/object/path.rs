//! Names and paths inside a tree are bytes, since a rescued file may have any name.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;

use bstr::ByteSlice as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::platform::names::{path_from_bytes, path_to_bytes};
use crate::util::error::{Error, Result};

/// One component of a path. It is never empty, `.` or `..`, and has no `/` or NUL, so it cannot
/// lead out of its folder.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Vec<u8>")]
pub(crate) struct Name(Box<[u8]>);

impl Name {
    pub(crate) fn new(bytes: impl AsRef<[u8]>) -> Result<Self> {
        bytes.as_ref().to_vec().try_into()
    }

    /// Converts the name of an entry that was read from a folder on disk.
    pub(crate) fn from_os_str(name: &OsStr) -> Result<Self> {
        Self::new(path_to_bytes(name))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn to_str(&self) -> Option<&str> {
        std::str::from_utf8(&self.0).ok()
    }
}

impl TryFrom<Vec<u8>> for Name {
    type Error = Error;

    fn try_from(bytes: Vec<u8>) -> Result<Self> {
        if matches!(&*bytes, b"" | b"." | b"..") || bytes.contains(&b'/') || bytes.contains(&0) {
            return Err(Error::invalid(
                format!("`{}` is not a file name", String::from_utf8_lossy(&bytes)),
                "use a relative path without `.` or `..`",
            ));
        }
        Ok(Self(bytes.into()))
    }
}

/// Names joined by `/`, leading down from the root of a tree or source. The root is empty.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct TreePath(Box<[u8]>);

impl TreePath {
    /// Parses a relative path. Stray slashes and `.` are skipped, and `..` is an error.
    pub(crate) fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        if !text.as_ref().contains(&0)
            && let Some(path) = Self::of_git(text.as_ref())
        {
            return Ok(path);
        }
        let mut path = Self::default();
        for part in text.as_ref().split(|byte| *byte == b'/') {
            if !matches!(part, b"" | b".") {
                path = path.join(&Name::new(part)?);
            }
        }
        Ok(path)
    }

    /// A quicker [`Self::parse`] for a path that git has listed. Returns `None` for the root, and
    /// for a path that is not in normal form.
    pub(crate) fn of_git(bytes: &[u8]) -> Option<Self> {
        let is_name = |part: &[u8]| !matches!(part, b"" | b"." | b"..");
        bytes
            .split(|byte| *byte == b'/')
            .all(is_name)
            .then(|| Self(bytes.into()))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn join(&self, name: &Name) -> Self {
        let separator: &[u8] = if self.is_root() { b"" } else { b"/" };
        Self([&self.0, separator, &name.0].concat().into())
    }

    pub(crate) fn join_path(&self, beneath: &Self) -> Self {
        beneath
            .names()
            .fold(self.clone(), |path, name| path.join(&name))
    }

    /// Returns the path without its first name.
    pub(crate) fn without_first(&self) -> Self {
        match self.0.split_once_str("/") {
            Some((_, rest)) => Self(rest.into()),
            None => Self::default(),
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = Name> + '_ {
        self.0
            .split(|byte| *byte == b'/')
            .filter(|part| !part.is_empty())
            .map(|part| Name(part.into()))
    }

    /// Returns the parent and the last name, or `None` for the root.
    pub(crate) fn split_last(&self) -> Option<(Self, Name)> {
        if self.is_root() {
            return None;
        }
        let (parent, name) = self.0.rsplit_once_str("/").unwrap_or((b"", &self.0));
        Some((Self(parent.into()), Name(name.into())))
    }

    /// Whether `other` is this path or lies beneath it.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        self.is_root()
            || other
                .0
                .strip_prefix(&*self.0)
                .is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }
}

impl AsRef<Path> for Name {
    fn as_ref(&self) -> &Path {
        path_from_bytes(&self.0)
    }
}

impl AsRef<Path> for TreePath {
    fn as_ref(&self) -> &Path {
        if self.is_root() {
            Path::new(".")
        } else {
            path_from_bytes(&self.0)
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() {
            f.pad(".")
        } else {
            f.pad(&self.0.to_str_lossy())
        }
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(f)
    }
}

impl fmt::Debug for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(f)
    }
}

impl Serialize for TreePath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for TreePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
