//! Implements `skillstow reject`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::curate::selection::Selection;
use crate::ops::skills::reject::{RejectOptions, plan_reject};
use crate::skill::SkillId;
use crate::util::error::Result;

/// Refuse a skill's pending version, or else its accepted one, under any name
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow reject pdf --reason 'uploads the file'")]
pub(in crate::cli) struct RejectArgs {
    /// The skills' ids
    #[arg(value_name = "SKILL", required = true)]
    skills: Vec<SkillId>,
    /// Why, for whoever meets this content again
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    then: ThenSync,
}

impl RejectArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let options = RejectOptions {
            reason: self.reason,
            sync: self.then.options(),
        };
        let plan = plan_reject(&home, Selection::Named(self.skills), options)?;
        context.carry_out(&home, plan)
    }
}
