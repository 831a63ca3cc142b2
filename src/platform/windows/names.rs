//! Converts between paths and the bytes that trees and git store, which are UTF-8 with `/` between
//! names.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::OsStringExt as _;
use std::path::{Path, PathBuf};

use bstr::ByteSlice as _;
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

use super::win32::wide;
use crate::platform::conventions::why_windows_refuses;

/// Converts a path of a tree, whose names are separated by `/`.
///
/// A name from another system may not be UTF-8, or may have `\` or `:`, with which it would lead to
/// another file here. Such a path becomes one that no file can have, so every use of it fails.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(['\\', ':']) => Path::new(text),
        _ => Path::new("<a name that Windows cannot have>"),
    }
}

/// Returns the bytes of a path or of a single name, with `/` as the separator.
pub(crate) fn path_to_bytes(path: &(impl AsRef<OsStr> + ?Sized)) -> Cow<'_, [u8]> {
    let bytes = path.as_ref().as_encoded_bytes();
    if bytes.contains(&b'\\') {
        bytes.replace("\\", "/").into()
    } else {
        bytes.into()
    }
}

/// Says why no file can have this name here, if that is so.
pub(crate) fn why_refused(name: &[u8]) -> Option<&'static str> {
    match str::from_utf8(name) {
        Ok(name) => why_windows_refuses(name),
        Err(_) => Some("Windows allows no name that is not Unicode"),
    }
}

/// Resolves every link and junction in a path that exists, and gives each name its full form and the
/// letter case that it has on disk.
///
/// The result never begins with `\\?\`, which people do not type and git does not take. The standard
/// library adds that again wherever a path is too long without it.
pub(crate) fn canonical_path(path: &Path) -> io::Result<PathBuf> {
    Ok(without_verbatim_prefix(fs_err::canonicalize(path)?))
}

pub(super) fn without_verbatim_prefix(path: PathBuf) -> PathBuf {
    let Some(rest) = path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else {
        return path;
    };
    if let Some(share) = rest.strip_prefix(r"UNC\") {
        format!(r"\\{share}").into()
    } else if Path::new(rest).is_absolute() {
        rest.into()
    } else {
        // A volume without a drive letter has no other name.
        path
    }
}

/// Returns the 8.3 form of a path that exists, such as `C:\PROGRA~1`. On a volume that keeps no short
/// names, that is the path itself.
pub(crate) fn short_path(path: &Path) -> Option<PathBuf> {
    let path = wide(path);
    let mut buffer = vec![0; 1024];
    // SAFETY: the path ends in NUL, and the call writes no more than the length that it is given.
    let length =
        unsafe { GetShortPathNameW(path.as_ptr(), buffer.as_mut_ptr(), buffer.len() as u32) };
    let short = buffer
        .get(..length as usize)
        .filter(|short| !short.is_empty())?;
    Some(OsString::from_wide(short).into())
}
