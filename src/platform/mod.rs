//! Every call that the standard library lacks, or that differs between Unix systems. Where one is
//! missing, its caller is told so and has another way.

pub(crate) mod files;
pub(crate) mod git;
pub(crate) mod memory;
pub(crate) mod posix;
pub(crate) mod process;
pub(crate) mod stat;
