//! The one integration-test binary. Each test runs the real program in a scratch folder.

#![allow(clippy::unwrap_used, reason = "the helpers fail a test by panicking")]

mod add;
mod bad_input;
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
mod output;
mod properties;
mod targets;
mod terminal;
mod update;
