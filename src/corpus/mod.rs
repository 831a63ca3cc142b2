//! Builds and exports a corpus: a large collection of skills that have passed a series of gates.
//!
//! A model may judge each skill, and compare pairs that look alike. Its verdicts inform a person,
//! and change nothing by themselves.

pub(crate) mod build;
mod dates;
pub(crate) mod duplicates;
mod export;
mod features;
pub(crate) mod funnel;
pub(crate) mod judge;
pub(crate) mod plan_duplicates;
pub(crate) mod plan_judge;
mod prompt_text;
mod quality;
mod rubric;
pub(crate) mod select;
