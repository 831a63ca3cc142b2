//! Implements `skillstow pool`.

use std::path::PathBuf;

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::view;
use crate::ops::share::pool::{plan_pool_checkout, plan_pool_detach, verify_pool};
use crate::util::error::Result;

/// Keep the catalog as plain files, for git, review and hand edits
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow pool checkout ~/src/pool
  skillstow pool verify --base origin/main >> \"$GITHUB_STEP_SUMMARY\"")]
pub(in crate::cli) struct PoolArgs {
    #[command(subcommand)]
    command: PoolCommand,
}

#[derive(clap::Subcommand)]
enum PoolCommand {
    /// Write the catalog into a folder, and keep that in step
    Checkout {
        /// An empty or new folder, or a checkout of this catalog
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Stop keeping the folder in step
    #[command(after_help = "Examples:\n  skillstow pool detach")]
    Detach,
    /// Check a pool's files without any key, and print what they change as Markdown
    Verify {
        /// The pool [default: the one that this folder is in, or the one checked out]
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
        /// The git revision to compare with [default: the pool's last signed state]
        #[arg(long, value_name = "REF")]
        base: Option<String>,
    },
}

impl PoolArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        match self.command {
            PoolCommand::Checkout { folder } => {
                let home = context.home_to_change()?;
                let plan = plan_pool_checkout(&home, &folder)?;
                context.carry_out(&home, plan)
            }
            PoolCommand::Detach => {
                let home = context.home()?;
                let plan = plan_pool_detach(&home)?;
                context.carry_out(&home, plan)
            }
            PoolCommand::Verify { folder, base } => {
                let home = context.home_read_only()?;
                let review = verify_pool(&home, folder.as_deref(), base.as_deref())?;
                context.ui.print_json(&review)?;
                view::review::show(context.ui, &review);
                Ok(Exit::done_if(review.problems.is_empty()))
            }
        }
    }
}
