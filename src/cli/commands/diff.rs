//! Implements `skillstow diff`.

use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::line::BOLD;
use crate::cli::ui::Ui;
use crate::cli::{json, view};
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::ops::inspect::diff::{diff_revisions, diff_skills};
use crate::ops::inspect::skill_diff::SkillDiff;
use crate::ops::overlay::derived::derived_skills;
use crate::ops::overlay::diff::{Divergence, list_divergences};
use crate::ops::project::review::{BranchReview, review_branch};
use crate::ops::scope::Scope;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Show pending updates and edited copies, or what changed between revisions or on a branch
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow diff pdf
  skillstow diff --since HEAD~3
  skillstow diff --project --base origin/main --format markdown")]
#[command(group(clap::ArgGroup::new("of_project").args(["upstream", "base"])))]
pub(in crate::cli) struct DiffArgs {
    /// Only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
    /// For overlays and forks: what was changed here, and what upstream has changed since
    #[arg(long, conflicts_with = "since")]
    upstream: bool,
    /// With --upstream or --base, the nearest project's skills
    #[arg(long, requires = "of_project")]
    project: bool,
    /// What the project's skills have become since its branch left this commit of git's
    #[arg(long, value_name = "GIT_REV", conflicts_with = "since")]
    base: Option<String>,
    /// With --base, how to write that
    #[arg(long, value_name = "FORMAT", requires = "base", default_value = "text")]
    format: Format,
    /// Compare revisions, from this one
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Up to this one
    #[arg(long, value_name = "REV", requires = "since", default_value = "HEAD")]
    until: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// The text of a pull request
    Markdown,
}

impl DiffArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home()?;
        let skills = Selection::all_unless_named(self.skills);
        if let Some(base) = &self.base {
            return show_branch(
                context.ui,
                &review_branch(&home, base, &skills)?,
                self.format,
            );
        }
        if self.upstream {
            let scope = Scope::from_project_flag(self.project);
            return show_divergences(context.ui, &list_divergences(&home, scope, &skills)?);
        }
        let diffs = match &self.since {
            Some(since) => diff_revisions(&home, since, &self.until, &skills)?,
            None => diff_skills(&home, &skills)?,
        };
        context.ui.print_json(&json::Diffs { diffs: &diffs })?;
        view::diff::show(context.ui, &diffs);
        if self.since.is_none() {
            hint_at_conflicts(context.ui, &home, &skills)?;
        }
        Ok(Exit::Done)
    }
}

fn show_branch(ui: &Ui, review: &BranchReview, format: Format) -> Result<Exit> {
    ui.print_json(&json::Branch {
        base: &review.base,
        skills: &review.skills,
        changed_rules: &review.changed_rules,
        needs: ui.next_steps(&review.needs),
    })?;
    match format {
        Format::Text => view::branch::show(ui, review),
        Format::Markdown => {
            for line in view::pull_request::text(review).lines() {
                ui.out(line);
            }
        }
    }
    ui.needs(&review.needs);
    Ok(Exit::done_if(review.needs.is_empty()))
}

/// Points to `--upstream` for each of `skills` whose local changes conflict with an update.
fn hint_at_conflicts(ui: &Ui, home: &Home, skills: &Selection) -> Result<()> {
    for skill in derived_skills(home, Scope::Catalog)? {
        let is_selected = match skills {
            Selection::Named(ids) => ids.contains(&skill.id),
            _ => true,
        };
        if is_selected && !skill.conflicts.is_empty() {
            let id = skill.id.as_str();
            let both = ui.suggest(&["diff", id, "--upstream"]);
            ui.hint(format_args!(
                "`{id}` conflicts with its update; `{both}` shows both sides"
            ));
        }
    }
    Ok(())
}

fn show_divergences(ui: &Ui, divergences: &[Divergence]) -> Result<Exit> {
    ui.print_json(&json::Divergences { divergences })?;
    for Divergence {
        skill,
        ours,
        theirs,
        problem,
        ..
    } in divergences
    {
        show_side(ui, skill, "here", ours);
        if problem.is_some() && theirs.files.is_empty() {
            ui.out_styled(
                BOLD,
                format_args!("What has changed upstream in {skill} is unknown"),
            );
        } else {
            show_side(ui, skill, "upstream", theirs);
        }
        if let Some(problem) = problem {
            ui.warn(format_args!(
                "upstream of `{skill}` is shown as it was last seen, since {problem}"
            ));
        }
    }
    Ok(Exit::done_if(
        divergences
            .iter()
            .all(|divergence| divergence.problem.is_none()),
    ))
}

fn show_side(ui: &Ui, skill: &SkillId, side: &str, diff: &SkillDiff) {
    if diff.files.is_empty() {
        ui.out_styled(BOLD, format_args!("Nothing has changed {side} in {skill}"));
    } else {
        ui.out_styled(BOLD, format_args!("Changed {side}:"));
        view::diff::show(ui, std::slice::from_ref(diff));
    }
}
