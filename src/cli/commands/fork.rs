use super::ThenSync;
use crate::cli::{Context, Exit};
use crate::facade::{Result, SkillId};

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
        context.carry_out(&home, home.plan_fork(self.skill, self.new, self.then.options())?)
    }
}
