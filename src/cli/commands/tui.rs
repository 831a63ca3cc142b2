//! Implements `skillstow tui`.

#[cfg(feature = "tui")]
use std::io::{self, IsTerminal as _};

use crate::cli::context::Context;
use crate::cli::exit::Exit;
#[cfg(feature = "tui")]
use crate::cli::recorded::{RunRecorded, backend};
#[cfg(feature = "tui")]
use crate::tui;
use crate::util::error::{Error, Result};

/// Browse and curate in the terminal
///
/// Each change is one of the other commands, whose plan it shows first. `?` lists the keys.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow tui")]
pub(in crate::cli) struct TuiArgs {}

impl TuiArgs {
    #[cfg(feature = "tui")]
    pub(super) fn run(self, context: &Context<'_>, run_command: RunRecorded) -> Result<Exit> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let has_terminal = !is_dumb && io::stdin().is_terminal() && io::stdout().is_terminal();
        if context.global.json || !has_terminal {
            let hint = "run it in one, or use `skillstow list`, `review` and `status`";
            return Err(Error::invalid("`tui` needs a terminal", hint));
        }
        tui::run(|progress| backend(context, progress, run_command))?;
        Ok(Exit::Done)
    }

    #[cfg(not(feature = "tui"))]
    pub(super) fn run(self, _: &Context<'_>) -> Result<Exit> {
        let message = "this skillstow was built without the feature `tui`";
        Err(Error::invalid(
            message,
            "install it with its default features",
        ))
    }
}
