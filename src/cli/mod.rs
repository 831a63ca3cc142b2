//! The command line. It prints, prompts and reads the environment, and holds no rule.

mod commands;
mod confirm;
mod confirm_recipe;
mod context;
mod editor;
mod help;
mod json;
mod line;
mod logging;
mod progress;
mod prompt;
#[cfg(feature = "tui")]
mod recorded;
mod ui;
mod view;

use crate::ops::project::commands::with_project_hint;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ColorChoice, Parser};

use crate::plan::project::outputs::check_stubs;
use crate::platform::files::allow_many_open_files;
use crate::util::error::Result;
#[cfg(feature = "failpoints")]
use crate::util::failpoint::arm_failpoints;
use commands::Command;
use context::Context;
use ui::Ui;

/// Keep AI-agent skills in a signed store, and deploy exact copies
#[derive(Parser)]
#[command(name = "skillstow", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Global options")]
struct GlobalArgs {
    /// The folder that holds all of skillstow's own state [env: SKILLSTOW_HOME]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Consent to the plan. It never implies --force
    #[arg(long, short, global = true)]
    yes: bool,
    /// Consent only to the plan with this id
    #[arg(long, global = true, value_name = "ID", value_parser = parse_plan_id)]
    plan: Option<String>,
    /// Print the plan, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// Print one JSON object, and never prompt
    #[arg(long, global = true)]
    json: bool,
    /// Contact no other machine
    #[arg(long, global = true)]
    offline: bool,
    /// Print only what was asked for, and what went wrong
    #[arg(long, short, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// List everything in place of a summary
    #[arg(long, short, global = true)]
    verbose: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

fn parse_plan_id(text: &str) -> Result<String, &'static str> {
    let is_id = (4..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id
        .then(|| text.to_ascii_lowercase())
        .ok_or("a plan's id has 4 to 64 hex digits; `--dry-run` prints it")
}

/// How a command ended, unless it was an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done,
    /// A check failed, or something needs a decision.
    Attention,
}

impl Exit {
    fn done_if(is_done: bool) -> Self {
        if is_done { Self::Done } else { Self::Attention }
    }
}

impl Context<'_> {
    fn run(&self, command: Command) -> Result<Exit> {
        command.run(self).or_else(|error| match error.need() {
            Some(need) => self.refuse(need.clone(), json::Alone {}),
            None if error.is_about_an_unknown_skill() => {
                Err(with_project_hint(&self.open(true)?, error))
            }
            None => Err(error),
        })
    }
}

/// The `skillstow` command, on this process's arguments, environment and terminal.
pub fn main() -> ExitCode {
    #[cfg(feature = "failpoints")]
    arm_failpoints(&std::env::var("SKILLSTOW_FAILPOINTS").unwrap_or_default());

    allow_many_open_files();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let Cli { command, global } = match help::parse(&arguments) {
        Ok(cli) => cli,
        Err(error) => return help::report_usage(&error, &arguments),
    };
    let ui = Ui::new(&global, &arguments);
    let context = Context { ui: &ui, global: &global };
    let minds_stubs = command.minds_stubs() && !global.quiet;
    let result = logging::init().and_then(|()| context.run(command));
    if minds_stubs
        && result.is_ok()
        && let Ok(Some(stale)) = context.open(true).and_then(|home| check_stubs(&home))
    {
        ui.warn(stale.message);
    }
    match result.and_then(|exit| ui.finish().map(|()| exit)) {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::Attention) => ExitCode::from(1),
        Err(error) => {
            ui.error(error.kind().code(), &error.to_string(), error.hint());
            ExitCode::from(2)
        }
    }
}
