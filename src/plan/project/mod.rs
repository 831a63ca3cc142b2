//! The part of planning that moves a project's pins and writes its files.
//!
//! `pins` applies a [`edit::PinEdit`] to the project in memory, and `write` then plans the files
//! that differ: the project file, the lock, vendored trees, and what goes with stubs.

mod add;
pub(crate) mod arrivals;
pub(crate) mod check;
mod declared;
pub(crate) mod edit;
mod git_origins;
mod graphs;
mod index_note;
mod npm_origins;
pub(crate) mod obtain;
pub(crate) mod outputs;
pub(crate) mod overlays;
mod pin;
mod pinnable;
pub(super) mod pins;
pub(super) mod placement;
mod pointers;
mod read_rule;
pub(crate) mod rules;
pub(crate) mod sets;
pub(crate) mod stub_check;
pub(super) mod targets;
pub(super) mod write;
