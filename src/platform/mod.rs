//! Everything that differs between operating systems.
//!
//! The rest of the crate names no system trait or crate, and uses the types and functions here.
//! Portable code is in this folder, and each system has a backend folder with the same modules
//! and signatures. Where a system lacks a call, the function says so and its caller falls back.

mod mode;
pub(crate) mod process;
mod racy;
mod stat;
#[cfg(unix)]
mod unix;

pub(crate) use mode::FileMode;
pub(crate) use racy::RacyCutoff;
pub(crate) use stat::{FileKind, FileStat, FileTime};
#[cfg(all(unix, feature = "failpoints"))]
pub(crate) use unix::faults;
#[cfg(unix)]
use unix::process_group;
#[cfg(unix)]
pub(crate) use unix::{files, memory, names, signals};
