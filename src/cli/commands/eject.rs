//! Implements `skillstow eject`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::skills::eject::plan_eject;
use crate::util::error::Result;

/// Drop the receipts, and leave the copies working without skillstow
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
        let plan = plan_eject(&home, self.from)?;
        context.carry_out(&home, plan)
    }
}
