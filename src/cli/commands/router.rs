//! Implements `skillstow router`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::curation::settings::{RouterState, plan_router};
use crate::util::error::Result;

/// Hide the router from agents on this machine, or show it again
///
/// A hidden router can still be invoked by name. `target set --mode router` is what makes one.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow router off --sync
  skillstow router on --sync")]
pub(in crate::cli) struct RouterArgs {
    /// Whether agents on this machine see routers
    #[arg(value_parser = ["on", "off"])]
    state: String,
    #[command(flatten)]
    then: ThenSync,
}

impl RouterArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_write()?;
        let state = if self.state == "on" {
            RouterState::On
        } else {
            RouterState::Off
        };
        let plan = plan_router(&home, state, self.then.options(context))?;
        context.carry_out(&home, plan)
    }
}
