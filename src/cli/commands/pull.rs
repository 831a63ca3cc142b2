use super::incoming::{MergeArgs, Profile};
use crate::cli::{Context, Exit};
use crate::facade::{RemoteName, Result};

/// Fetch a remote's snapshots, and merge them into the catalog
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow pull --sync\n  skillstow pull backup --prefer ours")]
pub(in crate::cli) struct PullArgs {
    /// The remote's name [default: the only one, or origin]
    remote: Option<RemoteName>,
    #[command(flatten)]
    merge: MergeArgs,
}

impl PullArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        self.merge.run(context, &home, &home.fetch_remote(self.remote.as_ref())?, Profile::Keep)
    }
}
