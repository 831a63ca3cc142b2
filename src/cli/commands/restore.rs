use super::ThenSync;
use crate::cli::{Context, Exit};
use crate::facade::Result;

/// Bring back the skills and curation of an earlier revision
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow restore HEAD~1 --sync\n  skillstow restore 3f9a --offline"
)]
pub(in crate::cli) struct RestoreArgs {
    /// A snapshot's id or a unique prefix of it, or HEAD~N
    #[arg(value_name = "REV")]
    revision: String,
    #[command(flatten)]
    then: ThenSync,
}

impl RestoreArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        context.carry_out(&home, home.plan_restore(&self.revision, self.then.options())?)
    }
}
