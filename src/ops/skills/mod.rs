//! Commands that take skills in, update them and decide on them.

pub(crate) mod add;
pub(crate) mod adopt;
pub(crate) mod edits;
pub(crate) mod followed;
pub(crate) mod plugins;
pub(crate) mod review;
pub(crate) mod sources;
pub(crate) mod trace;
pub(crate) mod update;
