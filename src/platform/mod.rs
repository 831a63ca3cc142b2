//! Everything that differs between operating systems.
//!
//! The rest of the crate names no system trait or crate, and uses the types and functions here.
//! Portable code is in this folder, and each system has a backend folder with the same modules
//! and signatures. Where a system lacks a call, the function says so and its caller falls back.

pub(crate) mod command_line;
pub(crate) mod conventions;
pub(crate) mod memory;
mod mode;
pub(crate) mod process;
mod racy;
mod shared;
pub(crate) mod signals;
mod stat;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use mode::{FileMode, is_executable};
pub(crate) use racy::RacyCutoff;
pub(crate) use shared::{Flush, Rename};
pub(crate) use stat::{FileKind, FileStat, FileTime};
#[cfg(all(unix, feature = "failpoints"))]
pub(crate) use unix::faults;
#[cfg(unix)]
use unix::process_group;
#[cfg(unix)]
pub(crate) use unix::{files, names, other_processes};
#[cfg(all(windows, feature = "failpoints"))]
pub(crate) use windows::faults;
#[cfg(windows)]
use windows::process_group;
#[cfg(windows)]
pub(crate) use windows::{files, names, other_processes};
