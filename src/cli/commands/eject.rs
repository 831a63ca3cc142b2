//! Implements `skillstow eject`.

use super::connect;
use super::flags::split_targets;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::skills::eject::plan_eject;
use crate::util::error::Result;

/// Stop managing the copies, which go on working, and disconnect the agents
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow eject
  skillstow eject --from codex")]
pub(in crate::cli) struct EjectArgs {
    /// Only this target: an agent's id, or a path with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    from: Vec<String>,
}

impl EjectArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let names_home = context.chosen_home().is_some();
        let ejection = plan_eject(&home, split_targets(self.from), names_home)?;
        connect::carry_out(context, &home, ejection)
    }
}
