//! Captures a project's files at one moment, so that a run can be compared with them or taken back.
//!
//! A [`Snapshotter`] reads the disk and gives a [`WorktreeSnapshot`]. That covers the files that
//! git would see, and any paths that the caller names besides.

pub(crate) mod contents;
mod ignored;
mod restore;
mod snapshotter;

pub(crate) use contents::{Difference, WorktreeSnapshot};
pub(crate) use ignored::Unsaved;
pub(crate) use restore::Scope;
pub(crate) use snapshotter::Snapshotter;
