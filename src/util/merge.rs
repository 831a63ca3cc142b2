//! The side of a merge.

pub use super::merge3::Side;
