//! The backend for Windows.
//!
//! The calls that neither `std` nor `cap-std` offers go to the Win32 API, each in a small function.

#![expect(unsafe_code, reason = "this module calls the Win32 API")]

mod access;
#[cfg(feature = "failpoints")]
pub(crate) mod faults;
pub(crate) mod files;
pub(crate) mod names;
pub(crate) mod other_processes;
pub(super) mod process_group;
mod stat;
#[cfg(test)]
mod tests;
mod win32;
