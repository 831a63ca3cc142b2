//! Defines the flags that every command takes.

use std::path::PathBuf;

use clap::{Args, ColorChoice};

#[derive(Clone, Args, Default)]
#[command(next_help_heading = "Global options")]
pub(super) struct GlobalArgs {
    /// Where skillstow keeps its data [env: SKILLSTOW_HOME]
    #[arg(long, global = true, value_name = "DIR")]
    pub(super) home: Option<PathBuf>,
    /// Consent to the plan. It never implies --force
    #[arg(long, short, global = true)]
    pub(super) yes: bool,
    /// Consent only to the plan with this id
    #[arg(long, global = true, value_name = "ID", value_parser = parse_plan_id)]
    pub(super) plan: Option<String>,
    /// Print the plan, and change nothing
    #[arg(long, global = true)]
    pub(super) dry_run: bool,
    /// Print one JSON object, and never prompt
    #[arg(long, global = true)]
    pub(super) json: bool,
    /// Contact no other machine
    #[arg(long, global = true)]
    pub(super) offline: bool,
    /// Print only what was asked for, and what went wrong
    #[arg(long, short, global = true, conflicts_with = "verbose")]
    pub(super) quiet: bool,
    /// List everything in place of a summary
    #[arg(long, short, global = true)]
    pub(super) verbose: bool,
    /// When to use colour: auto, always or never
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        hide_default_value = true,
        hide_possible_values = true
    )]
    pub(super) color: ColorChoice,
}

fn parse_plan_id(text: &str) -> Result<String, &'static str> {
    if (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Ok(text.to_ascii_lowercase())
    } else {
        Err("a plan's id has 4 to 64 hex digits; `--dry-run` prints it")
    }
}
