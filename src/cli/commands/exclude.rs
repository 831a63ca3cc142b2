//! Implements `skillstow exclude`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::skills::verdicts::plan_exclude;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Keep a skill's content from every target, as a duplicate of another's
///
/// It stays in the library. `waive SKILL duplicate` lifts this, and nothing else.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow exclude pdf-tools --duplicate-of pdf --sync")]
pub(in crate::cli) struct ExcludeArgs {
    /// The duplicate's id
    skill: SkillId,
    /// The skill that is used instead
    #[arg(long, value_name = "SKILL")]
    duplicate_of: SkillId,
    #[command(flatten)]
    then: ThenSync,
}

impl ExcludeArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let plan = plan_exclude(
            &home,
            self.skill,
            self.duplicate_of,
            self.then.options(context),
        )?;
        context.carry_out(&home, plan)
    }
}
