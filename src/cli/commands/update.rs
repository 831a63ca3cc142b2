//! Implements `skillstow update`.

use std::collections::BTreeMap;

use super::flags::ThenSync;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::ui::{FEW, Ui};
use crate::cli::{json, view};
use crate::ops::inspect::diff::diff_plan;
use crate::ops::project::nearest::project_has_pins;
use crate::ops::scope::Scope;
use crate::ops::skills::update::report::{SourceCheck, UpdateState};
use crate::ops::skills::update::select::select;
use crate::ops::skills::update::{UpdateOptions, check_sources, plan_update};
use crate::plan::Plan;
use crate::plan::change::Change;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Fetch sources; changed content waits for `accept`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow update --dry-run
  skillstow update pdf --accept --sync
  skillstow update owner/repo")]
pub(in crate::cli) struct UpdateArgs {
    /// Only these skills, or those that follow these sources
    #[arg(value_name = "SKILL|SOURCE")]
    skills: Vec<String>,
    /// Show what changed, and accept it
    #[arg(long)]
    accept: bool,
    /// Follow the origins in the nearest project's lock, and move its pins
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    then: ThenSync,
}

impl UpdateArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let ui = context.ui;
        let home = context.home_to_change()?;
        let scope = Scope::from_project_flag(self.project);
        let skills = select(&home, scope, &self.skills)?;
        let check = check_sources(&home, scope, &skills)?;
        let options = UpdateOptions {
            accept: self.accept,
            sync: self.then.options(),
        };
        let plan = plan_update(&home, scope, &check, options)?;

        let accepts = self.accept || self.project;
        if !accepts {
            for skill in &check.skills {
                view::diff::requests(ui, &skill.id, &skill.requests);
            }
        }
        view::findings(ui, &check.findings);
        let diffs = if accepts {
            diff_plan(&plan)?
        } else {
            Vec::new()
        };
        if !ui.quiet {
            summarize(ui, &check.skills);
            view::diff::show(ui, &diffs);
        }

        let waits = !accepts
            && check
                .skills
                .iter()
                .any(|skill| leaves_update_waiting(&plan, skill));
        let report = json::Updated {
            skills: &check.skills,
            findings: &check.findings,
            diffs: &diffs,
        };
        let exit = context.carry_out_with(&home, plan, report)?;
        let was_recorded = exit == Exit::Done && !context.global.dry_run;
        if was_recorded && waits {
            ui.hint(format_args!(
                "review with `{}`, then run `{}`",
                ui.suggest(&["diff"]),
                ui.suggest(&["accept", "SKILL", "--sync"])
            ));
        }
        if !self.project && project_has_pins(&home) {
            ui.hint("this project's pins stay as they are; `--project` moves them");
        }
        Ok(exit)
    }
}

/// Whether the skill has changed upstream, and `plan` leaves that to be decided. An overlay that
/// upstream has absorbed may leave nothing to decide.
fn leaves_update_waiting(plan: &Plan<'_>, check: &SourceCheck) -> bool {
    if check.state != UpdateState::Changed {
        return false;
    }
    for change in plan.changes() {
        if let Change::Skill(change) = change
            && change.skill == check.id
            && let Some(after) = &change.after
            && after.pending.is_none()
        {
            return false;
        }
    }
    true
}

/// Counts the checked skills by state, and warns of those that are gone upstream.
fn summarize(ui: &Ui, checks: &[SourceCheck]) {
    let mut by_state = BTreeMap::<_, Vec<_>>::new();
    for check in checks {
        by_state.entry(check.state).or_default().push(check);
    }
    if !checks.is_empty() {
        let skills = pluralize(checks.chunk_by(|a, b| a.id == b.id).count(), "skill");
        let counts = by_state.iter().map(|(state, checks)| match state {
            UpdateState::Gone => format!("{} gone upstream", checks.len()),
            _ => format!("{} {state}", checks.len()).replace('-', " "),
        });
        ui.out(format!("Checked {skills}: {}", view::joined(counts)));
    }

    let gone = by_state.remove(&UpdateState::Gone).unwrap_or_default();
    for check in &gone[..ui.at_most(gone.len(), FEW)] {
        let detail = check
            .detail
            .as_ref()
            .map(|detail| format!(" ({detail})"))
            .unwrap_or_default();
        let remove = ui.suggest(&["remove", check.id.as_str(), "--sync"]);
        ui.warn(format_args!(
            "`{}` is gone from `{}`{detail}; it stays until `{remove}`",
            check.id, check.source
        ));
    }
}
