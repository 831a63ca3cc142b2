//! Implements `skillstow completions`.

use clap_complete::Shell;

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::{complete, json};
use crate::util::error::Result;

/// Print a script that completes commands, flags, skills, agents and sets in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow completions bash > ~/.local/share/bash-completion/completions/skillstow
  skillstow completions fish > ~/.config/fish/completions/skillstow.fish")]
pub(in crate::cli) struct CompletionsArgs {
    /// The shell that will read it
    shell: Shell,
}

impl CompletionsArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let script = complete::script(self.shell)?;
        if ui.json {
            ui.print_json(&json::Script { script: &script })?;
        } else {
            ui.print_verbatim(&script);
        }
        Ok(Exit::Done)
    }
}
