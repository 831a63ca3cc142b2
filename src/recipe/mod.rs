//! Skills that change a project: their steps, what those did, and the way back (`format/recipes.md`).
//!
//! One interpreter, [`session::Interpreter`], serves the plan and the real run. For a plan it edits the
//! project only in memory, and lists commands in place of running them.

mod apply;
pub(crate) mod capture;
pub(crate) mod commands;
mod dependency;
pub(crate) mod directive;
mod document;
mod dotenv;
pub(crate) mod edit;
mod env_files;
mod fence;
pub(crate) mod gate;
pub(crate) mod git;
pub(crate) mod inputs;
pub(crate) mod journal;
mod lines;
pub(crate) mod order;
mod pattern;
pub(crate) mod preview;
mod questions;
pub(crate) mod record;
pub(crate) mod remove;
mod replay;
pub(crate) mod run;
pub(crate) mod session;
mod shell;
pub(crate) mod snapshot;
#[cfg(test)]
mod tests;
pub(crate) mod upstream;
pub(crate) mod values;
pub(crate) mod worktree;
