//! Implements `skillstow gc`.

use std::time::Duration;

use super::flags::parse_age;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::maintain::gc::plan_gc;
use crate::util::error::Result;

/// Reclaim the space of objects that nothing needs
///
/// All history, rescued files, and what receipts and known locks name are kept.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow gc
  skillstow gc --older-than 90d")]
pub(in crate::cli) struct GcArgs {
    /// Give up operations, with their rescued files, and the content of revisions of this age
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    older_than: Option<Duration>,
}

impl GcArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let plan = plan_gc(&home, self.older_than)?;
        context.carry_out(&home, plan)
    }
}
