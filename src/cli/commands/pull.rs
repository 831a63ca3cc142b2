//! Implements `skillstow pull`.

use super::incoming::{MergeArgs, Profile};
use crate::catalog::RemoteName;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::share::remote::fetch_remote;
use crate::util::error::Result;

/// Fetch a remote's snapshots, and merge them into the catalog
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow pull --sync
  skillstow pull backup --prefer ours")]
pub(in crate::cli) struct PullArgs {
    /// The remote's name [default: the only one, or origin]
    remote: Option<RemoteName>,
    #[command(flatten)]
    merge: MergeArgs,
}

impl PullArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let incoming = fetch_remote(&home, self.remote.as_ref())?;
        self.merge.run(context, &home, &incoming, Profile::Keep)
    }
}
