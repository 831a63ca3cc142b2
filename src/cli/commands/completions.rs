//! Implements `skillstow completions`.

use clap_complete::Shell;

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::util::error::Result;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow completions bash > ~/.local/share/bash-completion/completions/skillstow
  skillstow completions fish > ~/.config/fish/completions/skillstow.fish")]
pub(in crate::cli) struct CompletionsArgs {
    /// The shell that will read it
    shell: Shell,
}

impl CompletionsArgs {
    /// Prints the script for `root`, which describes all commands.
    pub(super) fn run(self, context: &Context<'_>, mut root: clap::Command) -> Result<Exit> {
        let ui = context.ui;
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "skillstow", &mut script);
        let script = String::from_utf8_lossy(&script);
        if ui.json {
            ui.print_json(&json::Script { script: &script })?;
        } else {
            ui.print_verbatim(&script);
        }
        Ok(Exit::Done)
    }
}
