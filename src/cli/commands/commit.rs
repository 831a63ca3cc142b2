//! Implements `skillstow commit`.

use std::path::PathBuf;

use super::incoming::{MergeArgs, Profile};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::share::pool::read_pool;
use crate::util::error::Result;

/// Sign a pool folder's hand edits, and take in its snapshots
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow commit -m 'Shorten the pdf skill' --sync
  skillstow commit ./pool --yes")]
pub(in crate::cli) struct CommitArgs {
    /// The pool [default: the one that this folder is in, or the one checked out]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The snapshot's message
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,
    #[command(flatten)]
    merge: MergeArgs,
}

impl CommitArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let incoming = read_pool(&home, self.folder.as_deref(), self.message.as_deref())?;
        self.merge.run(context, &home, &incoming, Profile::Keep)
    }
}
