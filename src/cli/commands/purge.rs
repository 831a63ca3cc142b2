//! Implements `skillstow purge`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::maintain::purge::plan_purge;
use crate::plan::request::SyncOptions;
use crate::util::error::Result;

/// Erase content for good, such as a version with a secret in it
///
/// It leaves the catalog, the store, history, rescued files, the caches and every later export.
/// Signatures stay valid. This cannot be undone, and it takes nothing off a remote, so rotate the
/// secret too.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow purge api --sync
  skillstow purge 3fa09c1e77d2")]
pub(in crate::cli) struct PurgeArgs {
    /// A tree's id or a unique prefix of it, or a skill for all its versions that hold a secret
    #[arg(value_name = "TREE|SKILL", required = true)]
    trees: Vec<String>,
    /// Bring the targets in line in the same operation
    #[arg(long)]
    sync: bool,
}

impl PurgeArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let sync = self.sync.then(SyncOptions::default);
        let plan = plan_purge(&home, &self.trees, sync)?;
        context.carry_out(&home, plan)
    }
}
