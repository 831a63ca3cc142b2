//! Writes debug events to standard error if `SKILLSTOW_LOG` asks for them.

use std::io;

use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::layer::{Layer as _, SubscriberExt as _};
use tracing_subscriber::util::SubscriberInitExt as _;

use crate::util::error::{Error, Result};

const VARIABLE: &str = "SKILLSTOW_LOG";

/// Installs a subscriber if the variable is set. Its value is a level, or a list of `TARGET=LEVEL`.
pub(super) fn init() -> Result<()> {
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    if value.is_empty() {
        return Ok(());
    }
    let value = value.to_string_lossy();
    let targets = parse(&value).ok_or_else(|| {
        Error::invalid(
            format!("`{VARIABLE}` is `{value}`, which names no level or part of skillstow"),
            "write a level such as `debug`, or a list such as \
             `skillstow::git=debug,skillstow::net=debug`",
        )
    })?;
    // The events of other crates may hold secrets, such as a request's headers.
    let own_events = filter_fn(|metadata| is_own_target(metadata.target()));
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_filter(targets)
        .with_filter(own_events);
    // This fails only in a program that embeds the command line and has its own subscriber.
    let _ = tracing_subscriber::registry().with(layer).try_init();
    Ok(())
}

fn parse(value: &str) -> Option<Targets> {
    // `Targets` takes any word that is no level for a target, which would hide a typo.
    let is_typo = |directive: &str| {
        !directive.contains('=')
            && !is_own_target(directive)
            && directive.parse::<LevelFilter>().is_err()
    };
    if value.split(',').any(is_typo) {
        return None;
    }
    value.parse().ok()
}

fn is_own_target(target: &str) -> bool {
    target.split("::").next() == Some("skillstow")
}
