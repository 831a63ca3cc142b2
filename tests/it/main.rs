//! The one integration-test binary. Each test runs the real program in a scratch folder.

#![allow(clippy::unwrap_used, reason = "the helpers fail a test by panicking")]

mod add;
mod bad_input;
mod bundle;
mod concurrency;
mod conflicts;
mod corpus;
mod discovery;
mod docs;
mod drift;
mod faults;
mod formats;
mod git;
mod harness;
mod history;
mod lock;
mod maintenance;
mod model;
mod output;
mod places;
mod pool;
mod project;
mod properties;
mod remotes;
mod targets;
mod terminal;
mod trust;
mod update;
