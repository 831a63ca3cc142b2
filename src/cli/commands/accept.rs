//! Implements `skillstow accept`.

use super::filter_flags::{FilterArgs, filters_or};
use super::flags::{ThenSync, split_targets};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::inspect::choose::choose_skills;
use crate::ops::scope::Scope;
use crate::ops::skills::accept::{AcceptOptions, plan_accept};
use crate::util::error::{Error, Result};

/// Accept candidates and pending updates
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow accept pdf --sync
  skillstow accept --all --to claude-code --sync
  skillstow accept 'azure-*' --source microsoft/skills")]
pub(in crate::cli) struct AcceptArgs {
    /// The skills, or globs over their ids
    #[arg(value_name = "SKILL", required_unless_present_any = filters_or(&["all"]))]
    skills: Vec<String>,
    /// Every skill that passes the filters
    #[arg(long, conflicts_with = "skills")]
    all: bool,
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
    #[command(flatten)]
    filter: FilterArgs,
}

impl AcceptArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let chosen = choose_skills(
            &home,
            Scope::Catalog,
            &self.skills,
            self.filter.into_filter(),
        )?;
        if chosen.is_bulk && (self.reconsider || self.keep_edits) {
            return Err(Error::invalid(
                "`--reconsider` and `--keep-edits` are decisions about single skills",
                "name each skill, without a glob or a filter",
            ));
        }
        let options = AcceptOptions {
            is_bulk: chosen.is_bulk,
            reconsider: self.reconsider,
            keep_edits: self.keep_edits,
            library_only: self.library_only,
            targets: split_targets(self.to),
            sync: self.then.options(context),
            ..AcceptOptions::default()
        };
        let plan = plan_accept(&home, chosen.skills, options)?;
        context.carry_out(&home, plan)
    }
}
