//! Implements `skillstow hold`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::curate::selection::Selection;
use crate::ops::skills::verdicts::{plan_hold, plan_release};
use crate::skill::SkillId;
use crate::util::error::Result;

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
        let skills = Selection::Named(self.skills);
        let plan = if self.release {
            plan_release(&home, skills)?
        } else {
            plan_hold(&home, skills)?
        };
        context.carry_out(&home, plan)
    }
}
