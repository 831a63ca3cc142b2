//! Implements `skillstow accept`.

use super::flags::{SkillsOrAll, ThenSync};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::skills::accept::{AcceptOptions, plan_accept};
use crate::util::error::Result;

/// Accept candidates and pending updates
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow accept pdf --sync
  skillstow accept --all --to claude-code --sync")]
pub(in crate::cli) struct AcceptArgs {
    #[command(flatten)]
    skills: SkillsOrAll,
    /// Take back a skill's last rejection, and accept that version
    #[arg(long, conflicts_with = "all")]
    reconsider: bool,
    /// For an adopted skill whose base cannot be found: keep how it differs from its source as your
    /// edits
    #[arg(long, conflicts_with_all = ["all", "reconsider"])]
    keep_edits: bool,
    /// Keep them in the library, and take them off every target
    #[arg(long)]
    library_only: bool,
    /// Route them to this target too: an agent's id, or a path with a `/`. May repeat
    #[arg(long, value_name = "TARGET", conflicts_with = "library_only")]
    to: Vec<String>,
    #[command(flatten)]
    then: ThenSync,
}

impl AcceptArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let options = AcceptOptions {
            reconsider: self.reconsider,
            keep_edits: self.keep_edits,
            library_only: self.library_only,
            targets: self.to,
            sync: self.then.options(),
            ..AcceptOptions::default()
        };
        let plan = plan_accept(&home, self.skills.selection(), options)?;
        context.carry_out(&home, plan)
    }
}
