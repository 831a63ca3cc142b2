use super::ThenSync;
use crate::cli::{Context, Exit};
use crate::ops::curation::profiles::plan_router;
use crate::util::error::Result;

/// Hide the router from agents on this machine, or show it again
///
/// A hidden router can still be invoked by name. `target set --mode router` is what makes one.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow router off --sync\n  skillstow router on --sync")]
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
        context.carry_out(&home, plan_router(&home, self.state == "on", self.then.options())?)
    }
}
