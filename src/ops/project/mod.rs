//! Commands that work on the nearest project.

pub(crate) mod capture;
pub(crate) mod lock;
pub(crate) mod nearest;
pub(crate) mod overlays;
pub(crate) mod pins;
