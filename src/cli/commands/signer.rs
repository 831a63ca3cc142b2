//! Implements `skillstow signer`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::ui::Ui;
use crate::home::Home;
use crate::ops::share::trust::{
    plan_add_signer, plan_revoke_signer, plan_trust, plan_untrust, show_trust,
};
use crate::trust::Fingerprint;
use crate::util::error::Result;

/// List, add, trust and revoke those who sign
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow signer add ci-key.pub
  skillstow signer revoke SHA256:…")]
pub(in crate::cli) struct SignerArgs {
    #[command(subcommand)]
    command: Option<SignerCommand>,
}

#[derive(clap::Subcommand)]
enum SignerCommand {
    /// List the signers and revocations
    #[command(after_help = "Examples:\n  skillstow signer list --json")]
    List,
    /// List a key in the catalog, so that it counts for everyone who has this history
    Add {
        /// A public key, or a file that holds one
        key: String,
    },
    /// Refuse, for good and everywhere, whatever a key signs from now on
    Revoke {
        /// As `key` prints it on their machine
        fingerprint: Fingerprint,
    },
    /// Trust a key on this machine
    #[command(after_help = "Examples:\n  skillstow signer trust SHA256:…")]
    Trust {
        /// As `key` prints it on their machine
        fingerprint: Fingerprint,
    },
    /// Stop trusting a key on this machine. It still counts while the catalog lists it
    #[command(after_help = "Examples:\n  skillstow signer untrust SHA256:…")]
    Untrust {
        /// As `key` prints it on their machine
        fingerprint: Fingerprint,
    },
}

impl SignerArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let command = self.command.unwrap_or(SignerCommand::List);
        let home = match command {
            SignerCommand::Add { .. } | SignerCommand::Revoke { .. } => context.home_to_change()?,
            _ => context.home()?,
        };
        let plan = match command {
            SignerCommand::List => return list(context.ui, &home),
            SignerCommand::Add { key } => plan_add_signer(&home, &key),
            SignerCommand::Revoke { fingerprint } => plan_revoke_signer(&home, fingerprint),
            SignerCommand::Trust { fingerprint } => plan_trust(&home, fingerprint),
            SignerCommand::Untrust { fingerprint } => plan_untrust(&home, fingerprint),
        };
        context.carry_out(&home, plan?)
    }
}

fn list(ui: &Ui, home: &Home) -> Result<Exit> {
    let trust = show_trust(home)?;
    ui.print_json(&trust)?;
    if trust.signers.is_empty() {
        ui.hint("nobody has signed yet; the first change lists this home's key");
    }
    for (label, keys) in [
        ("signer", trust.signers),
        ("trusted here", trust.trusted),
        ("revoked key", trust.revoked_keys),
    ] {
        for key in &keys {
            ui.out(format!("{label:12}  {key}"));
        }
    }
    for tree in &trust.revoked_trees {
        ui.out(format!("revoked tree  {tree}"));
    }
    Ok(Exit::Done)
}
