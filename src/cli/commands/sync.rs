use serde_json::Value;
use skillstow::{Result, SkillId, SyncOptions};

use crate::cli::{Context, Exit};

/// Make the targets match the catalog, and the project's match its lock
///
/// Restores missing copies, replaces outdated ones and prunes unwanted ones. Edited and foreign
/// copies are left as they are, and make the exit status 1.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow sync\n  skillstow sync --locked --yes\n  skillstow sync pdf --to claude-code --force"
)]
pub(in crate::cli) struct SyncArgs {
    /// Only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// Only this target: an agent's id, or a path with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    to: Vec<String>,
    /// Replace edited and foreign copies, keeping them for `undo`
    #[arg(long)]
    force: bool,
    /// Only the nearest project, failing if its lock is out of date. It never writes the lock
    #[arg(long)]
    locked: bool,
}

impl SyncArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let mut options = SyncOptions::default();
        (options.skills, options.targets, options.force) = (self.skills, self.to, self.force);
        options.locked = self.locked;
        context.carry_out(&home, home.plan_sync(options)?, Value::Null)
    }
}
