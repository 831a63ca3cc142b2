//! Implements `skillstow key`.

use std::path::PathBuf;

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::share::trust::{own_key, plan_rotate_key, plan_use_key};
use crate::util::error::Result;

/// Show or change the key that signs this home's snapshots
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow key
  skillstow key use ~/.ssh/id_ed25519.pub")]
pub(in crate::cli) struct KeyArgs {
    #[command(subcommand)]
    command: Option<KeyCommand>,
}

#[derive(clap::Subcommand)]
enum KeyCommand {
    /// Make a new key, and revoke the old one
    #[command(after_help = "Examples:\n  skillstow key rotate")]
    Rotate,
    /// Sign with an SSH key of your own
    Use {
        /// A private key, or the public half of one in your agent [default: the home's own again]
        path: Option<PathBuf>,
    },
}

impl KeyArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let Some(command) = self.command else {
            let home = context.home()?;
            let signer = own_key(&home)?;
            context.ui.print_json(&signer)?;
            context.ui.out(signer.fingerprint.to_string());
            context.ui.out(signer.public_key);
            return Ok(Exit::Done);
        };
        let home = context.home()?;
        let plan = match command {
            KeyCommand::Rotate => plan_rotate_key(&home),
            KeyCommand::Use { path } => plan_use_key(&home, path.as_deref()),
        };
        context.carry_out(&home, plan?)
    }
}
