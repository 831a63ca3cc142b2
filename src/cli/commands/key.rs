use skillstow::Result;

use crate::cli::{Context, Exit};

/// Show the key that signs this home's snapshots
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow key --json")]
pub(in crate::cli) struct KeyArgs {}

impl KeyArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let signer = context.home()?.key()?;
        context.ui.print_json(&signer)?;
        context.ui.out(signer.fingerprint.to_string());
        context.ui.out(signer.public_key);
        Ok(Exit::Done)
    }
}
