//! Implements `skillstow policy`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::json;
use crate::ops::curation::policy::{current_policy, plan_policy};
use crate::util::error::Result;

/// Show or change the catalog's limits, allowed sources and licences, and blocking rules
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow policy
  skillstow policy set licenses.deploy permissive conditional --sync
  skillstow policy set allowed-sources 'acme/*' anthropics/skills
  skillstow policy set scan.block download-and-run")]
pub(in crate::cli) struct PolicyArgs {
    #[command(subcommand)]
    command: Option<PolicyCommand>,
}

impl PolicyArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (key, values, then) = match self.command {
            Some(PolicyCommand::Set { key, values, then }) => (key, values, then),
            Some(PolicyCommand::Unset { key, then }) => (key, Vec::new(), then),
            None => return show(context),
        };
        let home = context.home_to_change()?;
        let plan = plan_policy(&home, key, values, then.options(context))?;
        context.carry_out(&home, plan)
    }
}

#[derive(clap::Subcommand)]
enum PolicyCommand {
    /// Give a key a number, or a list
    Set {
        /// As `policy` lists it
        key: String,
        /// One number, or the items of a list
        #[arg(value_name = "VALUE", required = true)]
        values: Vec<String>,
        #[command(flatten)]
        then: ThenSync,
    },
    /// Go back to a key's default
    #[command(after_help = "Examples:\n  skillstow policy unset licenses.deploy")]
    Unset {
        /// As `policy` lists it
        key: String,
        #[command(flatten)]
        then: ThenSync,
    },
}

fn show(context: &Context<'_>) -> Result<Exit> {
    let home = context.home()?;
    let entries = current_policy(&home)?;
    for (key, value) in &entries {
        let value = if value.is_null() {
            "any".into()
        } else {
            value.to_string()
        };
        context.ui.out(format!("{key} = {value}"));
    }
    context.ui.print_json(&json::Policy {
        policy: entries.into_iter().collect(),
    })?;
    Ok(Exit::Done)
}
