//! Implements `skillstow fork`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::overlay::fork::plan_fork;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Make an independent skill from another, which remembers its base
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow fork pdf team-pdf
  skillstow diff team-pdf --upstream")]
pub(in crate::cli) struct ForkArgs {
    /// The skill to start from, with any local changes
    skill: SkillId,
    /// The new skill's id
    new: SkillId,
    #[command(flatten)]
    then: ThenSync,
}

impl ForkArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let plan = plan_fork(&home, self.skill, self.new, self.then.options(context))?;
        context.carry_out(&home, plan)
    }
}
