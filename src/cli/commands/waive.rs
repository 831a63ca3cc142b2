//! Implements `skillstow waive`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::skills::verdicts::{plan_unwaive, plan_waive};
use crate::util::error::Result;

/// Let one exact content pass a rule
///
/// A waiver belongs to a tree, so the next version is checked again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow waive 3f9a… hidden-characters --reason 'Arabic sample text'
  skillstow waive pdf license --sync")]
pub(in crate::cli) struct WaiveArgs {
    /// A tree's id, or a skill for what waits or else is accepted
    #[arg(value_name = "TREE|SKILL")]
    tree: String,
    /// A rule of `lint --rules`, `license`, `duplicate` or `verdict`
    #[arg(value_name = "RULE", required = true)]
    rules: Vec<String>,
    /// Why, for the log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Take the waiver back
    #[arg(long, conflicts_with = "reason")]
    withdraw: bool,
    #[command(flatten)]
    then: ThenSync,
}

impl WaiveArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let sync = self.then.options(context);
        let plan = if self.withdraw {
            plan_unwaive(&home, &self.tree, &self.rules, sync)
        } else {
            plan_waive(&home, &self.tree, &self.rules, self.reason, sync)
        };
        context.carry_out(&home, plan?)
    }
}
