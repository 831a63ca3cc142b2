//! Implements `skillstow remove`.

use super::filter_flags::{FilterArgs, filters_or};
use super::flags::{ThenSync, split_targets};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::inspect::choose::choose_skills;
use crate::ops::scope::Scope;
use crate::ops::skills::remove::{RemoveOptions, plan_remove};
use crate::util::error::Result;

/// Remove skills, or take them away from some agents
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow remove pdf
  skillstow remove pdf --from codex
  skillstow remove 'azure-*' --sync --yes
  skillstow remove --source acme/kit")]
pub(in crate::cli) struct RemoveArgs {
    /// The skills, or globs over their ids
    #[arg(value_name = "SKILL", required_unless_present_any = filters_or(&["all"]))]
    skills: Vec<String>,
    /// Every skill that passes the filters
    #[arg(long, conflicts_with = "skills")]
    all: bool,
    /// Only take them off this target: an agent's id, or a path with a `/`. May repeat
    #[arg(long, value_name = "TARGET")]
    from: Vec<String>,
    /// Take them out of the nearest project, and not the catalog
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    then: ThenSync,
    #[command(flatten)]
    filter: FilterArgs,
}

impl RemoveArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let scope = Scope::from_project_flag(self.project);
        let filter = self.filter.into_filter();
        let mut from = split_targets(self.from);
        if from.is_empty() {
            // Whoever says `remove pdf --for codex` does not mean to take it from the other agents.
            from.clone_from(&filter.targets);
        }
        let chosen = choose_skills(&home, scope, &self.skills, filter)?;
        let options = RemoveOptions {
            from,
            sync: self.then.options(context),
        };
        let plan = plan_remove(&home, scope, chosen.skills, options)?;
        context.carry_out(&home, plan)
    }
}
