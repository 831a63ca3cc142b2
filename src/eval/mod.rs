//! Matched runs of a suite with and without a skill, or with two versions of it.

pub(crate) mod agents;
pub(crate) mod check;
pub(crate) mod comparison;
pub(crate) mod evaluate;
pub(crate) mod page;
pub(crate) mod programs;
pub(crate) mod record;
pub(crate) mod results;
pub(crate) mod runner;
pub(crate) mod sandbox;
pub(crate) mod suite;
pub(crate) mod trial;
pub(crate) mod workspace;
