//! Matched runs of a suite with and without a skill, or with two versions of it.

mod agents;
mod check;
pub(crate) mod comparison;
pub(crate) mod page;
mod programs;
pub(crate) mod record;
pub(crate) mod runner;
pub(crate) mod sandbox;
pub(crate) mod suite;
pub(crate) mod trial;
mod workspace;
