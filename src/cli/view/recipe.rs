//! Recipes: their plans, what came of them, and how they stand.

use super::{diff, joined};
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED, YELLOW};
use crate::cli::ui::{Ui, tilde};
use crate::plan::consent::Confirmable as _;
use crate::recipe::commands::plan::{RecipeOutcome, RecipePlan};
use crate::recipe::commands::status::{AppliedState, RecipeStatus};
use crate::recipe::remove::PointState;
use crate::recipe::session::StepState;
use crate::skill::SkillId;

/// Past this many files, only `--verbose` shows their lines.
const MANY_FILES: usize = 25;

fn owner(skill: Option<&SkillId>) -> &str {
    skill.map_or("upstream", SkillId::as_str)
}

pub(in crate::cli) fn plan(ui: &Ui, plan: &RecipePlan<'_>, with_id: bool) {
    ui.out(
        Line::new()
            .styled(BOLD, plan.message())
            .styled(DIM, format_args!(" ({})", tilde(plan.root()))),
    );
    let mut last = None;
    for step in plan.steps().iter().filter(|step| ui.verbose || step.state != StepState::Skip) {
        if last.replace(&step.skill) != Some(&step.skill) {
            ui.out(Line::new().text("  ").styled(BOLD, &step.skill));
        }
        let (style, mut state) = (
            if step.state == StepState::Apply { GREEN } else { YELLOW },
            step.state.to_string().replace('-', " "),
        );
        for line in step.what.lines() {
            ui.out(
                Line::new()
                    .styled(style, format_args!("    {:9}", std::mem::take(&mut state)))
                    .text(line),
            );
        }
    }
    let shows_lines = ui.verbose || plan.files().len() <= MANY_FILES;
    let shown = ui.at_most(plan.files().len(), 2 * MANY_FILES);
    for file in &plan.files()[..shown] {
        let patch = file.patch.as_deref().filter(|_| shows_lines).unwrap_or_default();
        diff::patch(ui, &format!("{}: {}", file.change, file.path), patch);
    }
    if !shows_lines {
        ui.out(Line::new().styled(
            DIM,
            format_args!("… {} files in all; `--verbose` shows their lines", plan.files().len()),
        ));
    }
    (!plan.commands().is_empty()).then(|| ui.out(Line::new().styled(BOLD, "Commands")));
    for listed in plan.commands() {
        let mut start = "$";
        for line in listed.command.lines() {
            let about = if start == "$" {
                format!("  ({}, {})", owner(listed.skill.as_ref()), listed.purpose.to_string())
            } else {
                String::new()
            };
            ui.out(
                Line::new()
                    .text(format_args!("  {} {line}", std::mem::replace(&mut start, ">")))
                    .styled(DIM, about),
            );
        }
    }
    if plan.is_empty() && plan.needs().is_empty() {
        ui.out(if plan.changes_project() { "Nothing to do" } else { "No command to run" });
    } else if with_id && !plan.is_stopped() {
        ui.out(Line::new().styled(DIM, format_args!("Plan {:.12}", plan.id())));
    }
}

fn verdict(has_passed: bool) -> Line {
    if has_passed {
        Line::new().styled(GREEN, "passed  ")
    } else {
        Line::new().styled(RED.bold(), "failed  ")
    }
}

pub(in crate::cli) fn outcome(ui: &Ui, outcome: &RecipeOutcome) {
    for test in outcome.tests.iter().filter(|test| !ui.quiet || test.failure.is_some()) {
        ui.out(
            verdict(test.failure.is_none())
                .styled(BOLD, owner(test.skill.as_ref()))
                .text(format_args!("  {}", test.command)),
        );
    }
    for result in &outcome.verified {
        let checks = result.checks.iter().map(|check| {
            format!("{}{}", check.name, if check.failure.is_some() { " ✗" } else { "" })
        });
        ui.out(
            verdict(result.passed)
                .styled(BOLD, &result.skill)
                .text(format_args!(" {:.8}  ", result.tree))
                .styled(DIM, joined(checks)),
        );
    }
    if !outcome.applied {
        return;
    }
    let left: Vec<_> =
        outcome.steps.iter().filter(|step| step.state == StepState::NotDone).collect();
    if !ui.quiet {
        let operation =
            outcome.operation.map(|id| format!(" (operation {id})")).unwrap_or_default();
        ui.out(
            Line::new()
                .styled(
                    GREEN.bold(),
                    if outcome.needs.is_empty() { "Applied" } else { "Applied in part" },
                )
                .styled(DIM, operation),
        );
    }
    for step in left {
        ui.out(Line::new().styled(YELLOW, format_args!("not done, of {}:", step.skill)));
        step.what.lines().for_each(|line| ui.out(format!("  {line}")));
    }
}

pub(in crate::cli) fn status(ui: &Ui, status: &RecipeStatus) {
    status
        .skills
        .is_empty()
        .then(|| ui.out(format!("No skill is applied to {}", tilde(&status.root))));
    for skill in &status.skills {
        let (style, news) = (
            if skill.state == AppliedState::Applied { GREEN } else { RED.bold() },
            if skill.outdated { "; the catalog has another version" } else { "" },
        );
        ui.out(
            Line::new()
                .styled(BOLD, &skill.id)
                .text("  ")
                .styled(style, skill.state.to_string())
                .styled(DIM, format_args!("  {:.8}{news}", skill.tree)),
        );
        skill.problem.iter().for_each(|problem| ui.out(format!("  {problem}")));
        for point in &skill.points {
            let style = if point.state == PointState::Present { DIM } else { RED.bold() };
            ui.out(
                Line::new()
                    .styled(style, format_args!("  {:8}", point.state))
                    .text(format_args!("{}: {}", point.path, point.what)),
            );
        }
    }
    for spot in &status.hot_spots {
        ui.out(
            Line::new()
                .styled(YELLOW, "hot spot ")
                .styled(BOLD, &spot.path)
                .text(format_args!(": {}", joined(&spot.skills))),
        );
    }
    status.unfinished.iter().for_each(|message| ui.warn(message));
    if status
        .skills
        .iter()
        .any(|skill| matches!(skill.state, AppliedState::Broken | AppliedState::Missing))
    {
        ui.hint(format_args!(
            "`{}` puts back what is gone, or says why a skill no longer fits",
            ui.suggest(&["recipe", "apply"])
        ));
    }
}
