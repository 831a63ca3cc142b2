//! Evaluates a skill, by matched runs of a suite with and without it, or with two versions of it.
//!
//! `evaluate` prepares an evaluation, and `trial` carries out its runs. Each run gives one case of the
//! `suite` to a `runner`, in a fresh `workspace` inside a `sandbox`, and `scoring` checks the result.
//! `comparison` says whether the two arms differ, and `record` keeps it all on this machine.

mod agents;
mod check;
pub(crate) mod comparison;
mod endpoint_runner;
pub(crate) mod evaluate;
mod grader;
pub(crate) mod page;
mod program_runner;
pub(crate) mod record;
pub(crate) mod results;
pub(crate) mod runner;
mod sandbox;
mod scoring;
mod stop;
pub(crate) mod suite;
mod trial;
mod workspace;
