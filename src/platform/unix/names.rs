//! Converts between paths and the bytes that trees and git store.
//!
//! A Unix name is any bytes, so both directions are exact, also for a name that is not UTF-8.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};

/// Converts a path of a tree, whose names are separated by `/`.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Returns the bytes of a path or of a single name.
pub(crate) fn path_to_bytes(path: &(impl AsRef<OsStr> + ?Sized)) -> Cow<'_, [u8]> {
    path.as_ref().as_bytes().into()
}

/// Says why no file can have this name here. Unix allows every name that a tree can hold.
pub(crate) fn why_refused(_name: &[u8]) -> Option<&'static str> {
    None
}

/// Resolves every link in a path that exists. On macOS this also gives each name the letter case
/// that it has on disk.
pub(crate) fn canonical_path(path: &Path) -> io::Result<PathBuf> {
    fs_err::canonicalize(path)
}

/// Returns the 8.3 form of a path, which only Windows has.
pub(crate) fn short_path(_path: &Path) -> Option<PathBuf> {
    None
}
