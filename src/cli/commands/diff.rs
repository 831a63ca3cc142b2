use crate::cli::line::{BOLD, Line};
use crate::cli::ui::Ui;
use crate::cli::{Context, Exit, json, view};
use crate::curate::triage::Selection;
use crate::ops::inspect::diff::{diff_revisions, diff_skills};
use crate::ops::overlay::derived::{Divergence, derived_skills, list_divergences};
use crate::ops::project::overlays::project_divergences;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Show pending updates and edited copies, or what changed between revisions
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow diff pdf\n  skillstow diff --since HEAD~3")]
pub(in crate::cli) struct DiffArgs {
    /// Only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// For overlays and forks: what was changed here, and what upstream has changed since
    #[arg(long, conflicts_with = "since")]
    upstream: bool,
    /// With --upstream, the overlays in the nearest project's lock
    #[arg(long, requires = "upstream")]
    project: bool,
    /// Compare revisions, from this one
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Up to this one
    #[arg(long, value_name = "REV", requires = "since", default_value = "HEAD")]
    until: String,
}

impl DiffArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (home, skills) = (context.home()?, Selection::all_unless_named(self.skills));
        if self.upstream {
            let found = if self.project {
                project_divergences(&home, &skills)
            } else {
                list_divergences(&home, &skills)
            };
            return show_divergences(context.ui, &found?);
        }
        let diffs = match &self.since {
            Some(since) => diff_revisions(&home, since, &self.until, &skills)?,
            None => diff_skills(&home, &skills)?,
        };
        context.ui.print_json(&json::Diffs { diffs: &diffs })?;
        view::diff::show(context.ui, &diffs);
        if self.since.is_none() {
            for skill in derived_skills(&home)?.iter().filter(|skill| !skill.conflicts.is_empty()) {
                if !matches!(&skills, Selection::Named(ids) if !ids.contains(&skill.id)) {
                    let both = context.ui.suggest(&["diff", skill.id.as_str(), "--upstream"]);
                    context.ui.hint(format_args!(
                        "`{}` conflicts with its update; `{both}` shows both sides",
                        skill.id
                    ));
                }
            }
        }
        Ok(Exit::Done)
    }
}

fn show_divergences(ui: &Ui, divergences: &[Divergence]) -> Result<Exit> {
    ui.print_json(&json::Divergences { divergences })?;
    for divergence in divergences {
        let is_known = divergence.problem.is_none();
        for (side, diff, is_known) in
            [("here", &divergence.ours, true), ("upstream", &divergence.theirs, is_known)]
        {
            if diff.files.is_empty() && !is_known {
                ui.out(Line::new().styled(
                    BOLD,
                    format_args!("What has changed {side} in {} is unknown", divergence.skill),
                ));
            } else if diff.files.is_empty() {
                ui.out(Line::new().styled(
                    BOLD,
                    format_args!("Nothing has changed {side} in {}", divergence.skill),
                ));
            } else {
                ui.out(Line::new().styled(BOLD, format_args!("Changed {side}:")));
                view::diff::show(ui, std::slice::from_ref(diff));
            }
        }
        divergence.problem.iter().for_each(|problem| {
            ui.warn(format_args!(
                "upstream of `{}` is shown as it was last seen, since {problem}",
                divergence.skill
            ))
        });
    }
    Ok(Exit::done_if(divergences.iter().all(|divergence| divergence.problem.is_none())))
}
