//! Decides which skills a request gets. The result depends on no order, and keeps every reason.
//!
//! A few skills can be resolved alone, together with those that are linked to them.

mod pass;
mod resolution;
mod resolver;

pub(crate) use resolution::{Resolution, two_trees};
pub(crate) use resolver::Resolver;
