//! Commands that work on the nearest project.

pub(crate) mod capture;
pub(crate) mod commands;
pub(crate) mod overlays;
