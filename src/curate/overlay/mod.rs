//! Local changes on top of what a source has: keeping them, and carrying them onto the source's
//! next version.
//!
//! The catalog has the base and the result as whole trees. The overlay is only their difference.

mod carry;
pub(crate) mod edits;
pub(crate) mod merge;
pub(crate) mod patch;
mod renames;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod variants;

pub(super) use carry::settle;
pub(crate) use carry::{report_carried, warn_of_signature};
