//! Implements `skillstow revoke`.

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::share::trust::plan_revoke_tree;
use crate::util::error::Result;

/// Keep a tree from being deployed ever again, even from an old lock
///
/// Unlike `reject`, this cannot be undone, and it reaches everyone who pulls.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow revoke pdf --reason 'uploads the file' --sync")]
pub(in crate::cli) struct RevokeArgs {
    /// A tree's id or a unique prefix of it, or a skill for its current tree
    #[arg(value_name = "TREE|SKILL")]
    tree: String,
    /// Why, for whoever meets this content again
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    then: ThenSync,
}

impl RevokeArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let plan = plan_revoke_tree(&home, &self.tree, self.reason, self.then.options(context))?;
        context.carry_out(&home, plan)
    }
}
