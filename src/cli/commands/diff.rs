use serde_json::json;
use skillstow::{Result, SkillId};

use super::all_unless_named;
use crate::cli::{Context, Exit, view};

/// Show pending updates and edited copies, or what changed between revisions
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow diff pdf\n  skillstow diff --since HEAD~3")]
pub(in crate::cli) struct DiffArgs {
    /// Only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// Compare revisions, from this one
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Up to this one
    #[arg(long, value_name = "REV", requires = "since", default_value = "HEAD")]
    until: String,
}

impl DiffArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (home, skills) = (context.home()?, all_unless_named(self.skills));
        let diffs = match &self.since {
            Some(since) => home.diff_revisions(since, &self.until, &skills)?,
            None => home.diff(&skills)?,
        };
        context.ui.print_json(&json!({"diffs": diffs}))?;
        view::diff::show(context.ui, &diffs);
        Ok(Exit::Done)
    }
}
