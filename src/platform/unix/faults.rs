//! The faults that tests inject at failpoints, as the system itself would report them.

use std::io;

use rustix::io::Errno;
use rustix::process::{Signal, getpid, kill_process};

/// Ends this process at once. No destructor runs and no buffer is flushed.
pub(crate) fn kill_self() -> io::Result<()> {
    Ok(kill_process(getpid(), Signal::KILL)?)
}

pub(crate) fn disk_full() -> io::Error {
    Errno::NOSPC.into()
}

pub(crate) fn busy() -> io::Error {
    Errno::BUSY.into()
}

pub(crate) fn unsupported() -> io::Error {
    Errno::INVAL.into()
}

pub(crate) fn device_failure() -> io::Error {
    Errno::IO.into()
}
