//! The backend for Linux, macOS and other Unix systems.

#[cfg(feature = "failpoints")]
pub(crate) mod faults;
pub(crate) mod files;
pub(crate) mod memory;
pub(crate) mod names;
pub(super) mod process_group;
pub(crate) mod signals;
mod stat;
