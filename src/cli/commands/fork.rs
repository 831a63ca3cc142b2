use super::ThenSync;
use crate::cli::{Context, Exit};
use crate::ops::overlay::derived::plan_fork;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Make an independent skill from another, which remembers its base
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow fork pdf team-pdf\n  skillstow diff team-pdf --upstream"
)]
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
        context.carry_out(&home, plan_fork(&home, self.skill, self.new, self.then.options())?)
    }
}
