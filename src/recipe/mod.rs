//! Recipes are skills that change a project's code. This module applies them, records what they
//! did, and takes that back (`format/recipes.md`).
//!
//! [`directive`] parses a skill's `nc:` blocks into steps. An [`interpreter::Interpreter`] carries
//! those out on a [`worktree::Worktree`], and notes each edit in [`record::Records`]. The same
//! interpreter serves the plan and the real run: in a dry run it edits the project only in memory,
//! and lists commands in place of running them. [`commands`] builds each `skillstow recipe` command
//! from these parts.

mod apply;
mod builds;
mod call;
pub(crate) mod capture;
pub(crate) mod commands;
mod dependency;
pub(crate) mod description;
pub(crate) mod directive;
mod document;
mod dotenv;
mod edit;
mod env_files;
mod error;
mod fence;
pub(crate) mod file;
mod gate;
mod git;
mod hunk;
pub(crate) mod inputs;
pub(crate) mod interpreter;
mod journal;
mod lines;
pub(crate) mod lint;
mod marker;
mod order;
mod paths;
mod pattern;
mod preview;
mod questions;
pub(crate) mod record;
mod recording;
pub(crate) mod remove;
mod replay;
mod run;
mod shell;
pub(crate) mod skill;
mod snapshot;
mod stored_diff;
pub(crate) mod terminal;
#[cfg(test)]
mod tests;
pub(crate) mod transcript;
mod upstream;
mod values;
mod worktree;
