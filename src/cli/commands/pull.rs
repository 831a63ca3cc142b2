use super::incoming::{MergeArgs, Profile};
use crate::catalog::RemoteName;
use crate::cli::{Context, Exit};
use crate::ops::share::remote::fetch_remote;
use crate::util::error::Result;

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
        self.merge.run(context, &home, &fetch_remote(&home, self.remote.as_ref())?, Profile::Keep)
    }
}
