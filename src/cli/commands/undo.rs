//! Implements `skillstow undo`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::skills::undo::{UndoOptions, plan_undo};
use crate::store::OperationId;
use crate::util::error::Result;

/// Take back the last change
///
/// An undo is an operation too, so a second `undo` redoes. To go further back, name an operation
/// from `skillstow log --operations`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow undo
  skillstow undo 12")]
pub(in crate::cli) struct UndoArgs {
    /// The operation's number [default: the last]
    operation: Option<OperationId>,
    /// Revert copies that have changed since, keeping them for another `undo`
    #[arg(long)]
    force: bool,
}

impl UndoArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let options = UndoOptions {
            operation: self.operation,
            force: self.force,
        };
        let plan = plan_undo(&home, options)?;
        context.carry_out(&home, plan)
    }
}
