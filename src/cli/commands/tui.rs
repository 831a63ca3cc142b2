use crate::cli::recorded::backend;
use crate::cli::{Context, Exit};
use crate::tui::run;
use crate::util::error::{Error, ErrorKind, Result};

/// Browse and curate in the terminal
///
/// Each change is one of the other commands, whose plan it shows first. `?` lists the keys.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow tui")]
pub(in crate::cli) struct TuiArgs {}

impl TuiArgs {
    #[cfg(feature = "tui")]
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        use std::io::IsTerminal as _;

        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if context.global.json
            || is_dumb
            || !std::io::stdin().is_terminal()
            || !std::io::stdout().is_terminal()
        {
            let hint = "run it in one, or use `skillstow list`, `review` and `status`";
            return Err(Error::new(ErrorKind::InvalidInput, "`tui` needs a terminal", hint));
        }
        run(|progress| backend(context, progress)).map(|()| Exit::Done)
    }

    #[cfg(not(feature = "tui"))]
    pub(super) fn run(self, _: &Context<'_>) -> Result<Exit> {
        let message = "this skillstow was built without the feature `tui`";
        Err(Error::new(ErrorKind::InvalidInput, message, "install it with its default features"))
    }
}
