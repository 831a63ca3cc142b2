//! Implements `skillstow investigate`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::curate::selection::Selection;
use crate::ops::skills::verdicts::plan_investigate;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Note that a skill needs a closer look, so that `accept --all` passes it over
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow investigate pdf --note 'what does the new host get?'")]
pub(in crate::cli) struct InvestigateArgs {
    /// The skills' ids
    #[arg(value_name = "SKILL", required = true)]
    skills: Vec<SkillId>,
    /// What is to be found out
    #[arg(long, alias = "reason", value_name = "TEXT")]
    note: Option<String>,
}

impl InvestigateArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let plan = plan_investigate(&home, Selection::Named(self.skills), self.note)?;
        context.carry_out(&home, plan)
    }
}
