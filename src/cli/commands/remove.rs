//! Implements `skillstow remove`.

use super::flags::{SkillsOrAll, ThenSync};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::scope::Scope;
use crate::ops::skills::remove::{RemoveOptions, plan_remove};
use crate::util::error::Result;

/// Take skills out of the catalog, or off some targets
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow remove pdf --sync
  skillstow remove pdf --from codex --sync")]
pub(in crate::cli) struct RemoveArgs {
    #[command(flatten)]
    skills: SkillsOrAll,
    /// Only take them off this target: an agent's id, or a path with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    from: Vec<String>,
    /// Take them out of the nearest project, and not the catalog
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    then: ThenSync,
}

impl RemoveArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let scope = Scope::from_project_flag(self.project);
        let options = RemoveOptions {
            from: self.from,
            sync: self.then.options(),
        };
        let plan = plan_remove(&home, scope, self.skills.selection(), options)?;
        context.carry_out(&home, plan)
    }
}
