use std::collections::BTreeMap;

use super::ThenSync;
use crate::cli::ui::{FEW, Ui};
use crate::cli::{Context, Exit, json, view};
use crate::curate::triage::Selection;
use crate::ops::inspect::diff::diff_plan;
use crate::ops::project::commands::{check_project_sources, plan_project_update, project_has_pins};
use crate::ops::skills::update::{
    SourceCheck, UpdateOptions, UpdateState, check_sources, plan_update,
};
use crate::plan::change::Change;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// Fetch sources; changed content waits for `accept`
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow update --dry-run\n  skillstow update pdf --accept --sync"
)]
pub(in crate::cli) struct UpdateArgs {
    /// Only these skills
    #[arg(value_name = "SKILL")]
    skills: Vec<SkillId>,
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
        let (ui, home) = (context.ui, context.home_to_change()?);
        let (skills, sync) = (Selection::all_unless_named(self.skills), self.then.options());
        let check = if self.project {
            check_project_sources(&home, &skills)?
        } else {
            check_sources(&home, &skills)?
        };
        let plan = if self.project {
            plan_project_update(&home, &check, sync)?
        } else {
            plan_update(&home, &check, UpdateOptions { accept: self.accept, sync })?
        };
        let is_taken = self.accept || self.project;
        if !is_taken {
            check
                .skills
                .iter()
                .for_each(|skill| view::diff::requests(ui, &skill.id, &skill.requests));
        }
        view::findings(ui, &check.findings);
        let diffs = if is_taken { diff_plan(&plan)? } else { Vec::new() };
        if !ui.quiet {
            summarize(ui, &check.skills);
            view::diff::show(ui, &diffs);
        }
        // An overlay that upstream has absorbed may leave nothing to decide.
        let is_settled = |id: &SkillId| {
            plan.changes().iter().any(|change| {
                matches!(change, Change::Skill(change) if change.skill == *id && change.after.as_ref().is_some_and(|after| after.pending.is_none()))
            })
        };
        let waits = !is_taken
            && check
                .skills
                .iter()
                .any(|skill| skill.state == UpdateState::Changed && !is_settled(&skill.id));
        let exit = context.carry_out_with(
            &home,
            plan,
            json::Updated { skills: &check.skills, findings: &check.findings, diffs: &diffs },
        )?;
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

fn summarize(ui: &Ui, checks: &[SourceCheck]) {
    let mut by_state = BTreeMap::<_, Vec<_>>::new();
    checks.iter().for_each(|check| by_state.entry(check.state).or_default().push(check));
    let name = |state: UpdateState| {
        if state == UpdateState::Gone {
            "gone upstream".into()
        } else {
            state.to_string().replace('-', " ")
        }
    };
    let counts: Vec<_> = by_state
        .iter()
        .map(|(state, checks)| format!("{} {}", checks.len(), name(*state)))
        .collect();
    if !counts.is_empty() {
        ui.out(format!(
            "Checked {}: {}",
            pluralize(checks.chunk_by(|a, b| a.id == b.id).count(), "skill"),
            counts.join(", ")
        ));
    }
    let gone = by_state.remove(&UpdateState::Gone).unwrap_or_default();
    for check in &gone[..ui.at_most(gone.len(), FEW)] {
        let detail = check.detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
        let remove = ui.suggest(&["remove", check.id.as_str(), "--sync"]);
        ui.warn(format_args!(
            "`{}` is gone from `{}`{detail}; it stays until `{remove}`",
            check.id, check.source
        ));
    }
}
