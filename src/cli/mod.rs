//! The command line. It prints, prompts and reads the environment, and leaves every rule to the
//! layers beneath it.
//!
//! [`main`] parses the arguments and runs one of the `commands`. Each command gets a `Context`,
//! through which it opens the home, prints, and has its plan confirmed and applied.

mod commands;
mod confirm;
mod confirm_recipe;
mod context;
mod editor;
mod exit;
mod global_args;
mod help;
mod json;
mod line;
mod logging;
mod progress;
mod prompt;
#[cfg(feature = "tui")]
mod recorded;
mod skill_names;
mod ui;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

use commands::{Cli, Command};
use context::Context;
use exit::{ERROR_STATUS, Exit};
use ui::Ui;

use crate::plan::project::stub_check::check_stubs;
use crate::platform::conventions::with_large_stack;
use crate::platform::files::allow_many_open_files;
use crate::util::error::Result;
#[cfg(feature = "failpoints")]
use crate::util::failpoint::arm_failpoints;

/// The `skillstow` command, on this process's arguments, environment and terminal.
pub fn main() -> ExitCode {
    with_large_stack(parse_and_run)
}

fn parse_and_run() -> ExitCode {
    #[cfg(feature = "failpoints")]
    arm_failpoints(&std::env::var("SKILLSTOW_FAILPOINTS").unwrap_or_default());

    allow_many_open_files();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let Cli { command, global } = match skill_names::parse(&arguments) {
        Ok(cli) => cli,
        Err(error) => return help::report_usage(&error, &arguments),
    };

    let ui = Ui::new(&global, &arguments);
    let context = Context {
        ui: &ui,
        global: &global,
    };
    let name = command.name();
    let status = match run(&context, command) {
        Ok(exit) => exit.status(),
        Err(error) => {
            ui.error(error.kind().code(), &error.to_string(), error.hint());
            ERROR_STATUS
        }
    };
    tracing::debug!(command = name, status, "command ended");
    ExitCode::from(status)
}

fn run(context: &Context<'_>, command: Command) -> Result<Exit> {
    logging::init()?;
    // Only the name is logged, since arguments may hold secrets.
    tracing::debug!(command = command.name(), "command began");

    let warns_of_stubs = command.warns_of_stale_stubs() && !context.global.quiet;
    let exit = command.run(context)?;
    if warns_of_stubs
        && let Ok(home) = context.home_read_only()
        && let Ok(Some(stale)) = check_stubs(&home)
    {
        context.ui.warn(stale.message);
    }
    context.ui.finish()?;
    Ok(exit)
}
