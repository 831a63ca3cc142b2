//! Implements `skillstow disable` and `skillstow enable`.

use super::flags::{ThenSync, split_targets};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::curate::amend::Direction;
use crate::ops::curation::settings::plan_disable;
use crate::skill::SkillId;
use crate::util::error::Result;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow disable pdf --sync
  skillstow disable pdf --to codex
  skillstow enable --to codex")]
pub(in crate::cli) struct DisableArgs {
    /// The skills' ids [default: the whole targets]
    #[arg(value_name = "SKILL", required_unless_present = "to")]
    skills: Vec<SkillId>,
    /// Only at this target: an agent's id, a name, or a path with a `/`. May repeat
    #[arg(long, aliases = ["from", "target"], value_name = "TARGET")]
    to: Vec<String>,
    #[command(flatten)]
    then: ThenSync,
}

impl DisableArgs {
    /// Adds to what is disabled, or for `enable` removes from it.
    pub(super) fn run(self, context: &Context<'_>, direction: Direction) -> Result<Exit> {
        let home = context.home_to_write()?;
        let skills = self.skills.into_iter().collect();
        let plan = plan_disable(
            &home,
            skills,
            split_targets(self.to),
            direction,
            self.then.options(context),
        )?;
        context.carry_out(&home, plan)
    }
}
