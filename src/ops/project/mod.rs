//! Commands that work on the nearest project.

mod base;
pub(crate) mod capture;
mod declared;
pub(crate) mod lock;
pub(crate) mod nearest;
pub(crate) mod overlays;
pub(crate) mod pins;
pub(crate) mod review;
pub(crate) mod sbom;
