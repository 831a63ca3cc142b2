use crate::cli::Exit;
use crate::cli::context::Context;
use crate::facade::{Result, Selection, SkillId};

/// Keep skills at their accepted versions, whatever their sources do
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow hold pdf
  skillstow hold pdf --release")]
pub(in crate::cli) struct HoldArgs {
    /// The skills' ids
    #[arg(value_name = "SKILL", required = true)]
    skills: Vec<SkillId>,
    /// Follow their sources again
    #[arg(long)]
    release: bool,
}

impl HoldArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        context.carry_out(&home, home.plan_hold(Selection::Named(self.skills), !self.release)?)
    }
}
