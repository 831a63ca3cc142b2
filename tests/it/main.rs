//! The one integration-test binary. Each test runs the real program in a scratch folder.

#![allow(clippy::unwrap_used, reason = "the helpers fail a test by panicking")]

mod add;
mod adopt;
mod archives;
mod authoring;
mod bad_input;
mod bundle;
mod concurrency;
mod conflicts;
mod corpus;
mod curation;
mod discovery;
mod docs;
mod doctor;
mod drift;
mod evidence;
mod examples;
mod faults;
mod formats;
mod frozen;
mod git;
mod harness;
mod hints;
mod history;
mod licenses;
mod lint;
mod lock;
mod lost_home;
mod maintenance;
mod model;
mod modes;
mod output;
mod overlays;
mod places;
mod plugins;
mod pool;
mod project;
mod properties;
mod purge;
mod recipes;
mod remotes;
mod scan;
mod schemas;
mod server;
mod serving;
mod sources;
mod targets;
mod terminal;
mod triage;
mod trust;
#[cfg(feature = "tui")]
mod tui;
mod update;
mod web;
