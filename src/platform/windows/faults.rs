//! The faults that tests inject at failpoints, as the system itself would report them.

use std::io;

use windows_sys::Win32::Foundation::{
    ERROR_DISK_FULL, ERROR_IO_DEVICE, ERROR_NOT_SUPPORTED, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

use super::win32::{check, error_of};

/// Ends this process at once. No destructor runs and no buffer is flushed.
pub(crate) fn kill_self() -> io::Result<()> {
    // SAFETY: the handle is this process's own. 137 is what a Unix shell reports for `SIGKILL`.
    check(unsafe { TerminateProcess(GetCurrentProcess(), 137) })
}

pub(crate) fn disk_full() -> io::Error {
    error_of(ERROR_DISK_FULL)
}

pub(crate) fn busy() -> io::Error {
    error_of(ERROR_SHARING_VIOLATION)
}

pub(crate) fn unsupported() -> io::Error {
    error_of(ERROR_NOT_SUPPORTED)
}

pub(crate) fn device_failure() -> io::Error {
    error_of(ERROR_IO_DEVICE)
}
