//! Implements `skillstow push`.

use crate::catalog::RemoteName;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::share::push::{PushOptions, plan_push};
use crate::util::error::Result;

/// Send a remote the snapshots that it lacks
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow push
  skillstow push backup --yes")]
pub(in crate::cli) struct PushArgs {
    /// The remote's name [default: the only one, or origin]
    remote: Option<RemoteName>,
    /// Replace the remote's history with this one, if a key pushed there after its revocation
    #[arg(long)]
    drop_revoked: bool,
}

impl PushArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let options = PushOptions {
            drop_revoked: self.drop_revoked,
        };
        let plan = plan_push(&home, self.remote.as_ref(), options)?;
        context.carry_out(&home, plan)
    }
}
