use serde_json::Value;
use skillstow::{RemoteName, Result};

use crate::cli::{Context, Exit};

/// Send a remote the snapshots that it lacks
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow push\n  skillstow push backup --yes")]
pub(in crate::cli) struct PushArgs {
    /// The remote's name [default: the only one, or origin]
    remote: Option<RemoteName>,
}

impl PushArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        context.carry_out(&home, home.plan_push(self.remote.as_ref())?, Value::Null)
    }
}
