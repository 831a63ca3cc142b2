use clap_complete::Shell;

use crate::cli::{Context, Exit, help, json};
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
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut help::all_commands(), "skillstow", &mut script);
        let script = String::from_utf8_lossy(&script);
        if !context.ui.print_json(&json::Script { script: &script })? {
            context.ui.print_verbatim(&script);
        }
        Ok(Exit::Done)
    }
}
