//! The backend for Linux, macOS and other Unix systems.

#[cfg(feature = "failpoints")]
pub(crate) mod faults;
pub(crate) mod files;
pub(crate) mod names;
pub(crate) mod other_processes;
pub(super) mod process_group;
mod stat;
