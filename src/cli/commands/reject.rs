//! Implements `skillstow reject`.

use super::filter_flags::{FilterArgs, filters_or};
use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::ops::inspect::choose::choose_skills;
use crate::ops::scope::Scope;
use crate::ops::skills::reject::{RejectOptions, plan_reject};
use crate::util::error::Result;

/// Refuse a skill's pending version, or else its accepted one, under any name
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow reject pdf --reason 'uploads the file'\n  skillstow reject --source acme/kit --lifecycle candidate"
)]
pub(in crate::cli) struct RejectArgs {
    /// The skills, or globs over their ids
    #[arg(value_name = "SKILL", required_unless_present_any = filters_or(&[]))]
    skills: Vec<String>,
    /// Why, for whoever meets this content again
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    then: ThenSync,
    #[command(flatten)]
    filter: FilterArgs,
}

impl RejectArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let chosen = choose_skills(
            &home,
            Scope::Catalog,
            &self.skills,
            self.filter.into_filter(),
        )?;
        let options = RejectOptions {
            reason: self.reason,
            sync: self.then.options(context),
        };
        let plan = plan_reject(&home, chosen.skills, options)?;
        context.carry_out(&home, plan)
    }
}
