//! The part of planning that moves a project's pins and writes its files.

pub(crate) mod check;
pub(crate) mod edit;
pub(crate) mod graphs;
pub(crate) mod obtain;
pub(crate) mod outputs;
pub(crate) mod overlays;
pub(crate) mod pins;
pub(crate) mod sets;
pub(crate) mod write;
