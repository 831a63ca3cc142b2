//! What all calls to the Win32 API share: results, strings, handles and paths.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::{OsStrExt as _, OsStringExt as _};
use std::os::windows::io::{AsHandle, AsRawHandle as _, FromRawHandle as _, OwnedHandle};
use std::path::{Component, Path, PathBuf};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, WIN32_ERROR};
use windows_sys::Win32::Storage::FileSystem::GetFinalPathNameByHandleW;
use windows_sys::core::BOOL;

/// Converts the result of a call that returns zero when it fails.
pub(super) fn check(result: BOOL) -> io::Result<()> {
    if result == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

pub(super) fn error_of(code: WIN32_ERROR) -> io::Error {
    io::Error::from_raw_os_error(code.cast_signed())
}

pub(super) fn is_among(error: &io::Error, codes: &[WIN32_ERROR]) -> bool {
    code_of(error).is_some_and(|code| codes.contains(&code))
}

/// Most codes have no `ErrorKind`, and an error from `fs-err` has its code only in its message.
fn code_of(error: &io::Error) -> Option<WIN32_ERROR> {
    let message = error.to_string();
    let (_, code) = message.strip_suffix(')')?.rsplit_once("(os error ")?;
    code.parse().ok()
}

pub(super) fn raw(handle: &impl AsHandle) -> HANDLE {
    handle.as_handle().as_raw_handle()
}

/// Takes over the handle that a call has just returned, or returns the call's error.
///
/// # Safety
///
/// Nothing else may own `handle`.
pub(super) unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is valid, and the caller promises that it has no other owner.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Encodes `text` as UTF-16 that ends in NUL.
pub(super) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Returns the path of an open file or folder. It begins with `\\?\`, so it may be of any length.
pub(super) fn path_of(handle: &impl AsHandle) -> io::Result<PathBuf> {
    let mut buffer = vec![0; 512];
    loop {
        // SAFETY: the handle is open, and the call writes no more than the length that it is given.
        let length = unsafe {
            GetFinalPathNameByHandleW(raw(handle), buffer.as_mut_ptr(), buffer.len() as u32, 0)
        } as usize;
        if length == 0 {
            return Err(io::Error::last_os_error());
        }
        if length < buffer.len() {
            return Ok(OsString::from_wide(&buffer[..length]).into());
        }
        buffer.resize(length + 1, 0);
    }
}

/// Returns the full path of `path` in an open folder. `path` may only lead downward.
pub(super) fn path_in(folder: &impl AsHandle, path: &Path) -> io::Result<PathBuf> {
    let mut full = path_of(folder)?;
    for component in path.components() {
        match component {
            Component::Normal(name) => full.push(name),
            Component::CurDir => {}
            _ => return Err(io::ErrorKind::InvalidFilename.into()),
        }
    }
    Ok(full)
}
