//! The one integration-test binary. Each test runs the real program in a scratch folder.

#![allow(clippy::unwrap_used, reason = "the helpers fail a test by panicking")]

mod add;
mod bad_input;
mod bundle;
mod conflicts;
mod corpus;
mod crash;
mod discovery;
mod docs;
mod drift;
mod formats;
mod git;
mod harness;
mod history;
mod maintenance;
mod output;
mod pool;
mod project;
mod properties;
mod remotes;
mod targets;
mod terminal;
mod trust;
mod update;
