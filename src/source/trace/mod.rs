//! Finds the version of a source that a copy was made from, which is called its base. With that,
//! the copy's edits can be told from the source's own changes.
//!
//! The hash that the installing tool recorded decides, if the source's history has it. Otherwise
//! the version that differs least from the copy is taken, provided that it resembles the copy at
//! all.

mod as_installed;
mod copy;
mod gh_frontmatter;
mod nearest;
mod rewrites;
mod similarity;
mod tracer;

pub(crate) use copy::AdoptedCopy;
pub(crate) use rewrites::without_rewrites;
pub(crate) use similarity::share_kept;
pub(crate) use tracer::{Base, Tracer};
