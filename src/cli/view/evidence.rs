//! Verdicts and evaluations in a few lines.

use std::collections::BTreeMap;

use super::{fields, joined};
use crate::catalog::judgment::Judgment;
use crate::catalog::{Comparison, Verification};
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED, YELLOW, shorten};
use crate::cli::ui::{FEW, Ui};
use crate::eval::comparison::Contrast;
use crate::eval::page::EvaluationReport;
use crate::eval::record::{Arm, Run};
use crate::ops::inspect::list::SkillDetails;
use crate::util::notice::pluralize;
use crate::util::ratio::Ratio;

pub(in crate::cli) fn scores(verdict: &Judgment) -> String {
    let Judgment { utility, robustness, safety, partial, .. } = verdict;
    let category = verdict.category.as_ref().map(ToString::to_string).or(verdict.class.clone());
    let notes = category.into_iter().chain(partial.then(|| "read in part".into()));
    format!(
        "utility {utility}, robustness {robustness}, safety {safety}{}",
        notes.map(|note| format!(", {note}")).collect::<String>()
    )
}

pub(in crate::cli) fn of_skill(ui: &Ui, details: &SkillDetails) {
    for verdict in &details.verdicts {
        fields(
            ui,
            "verdict",
            [format!("{} by {}: {}", scores(verdict), verdict.model, verdict.reason)],
        );
        fields(
            ui,
            "flag",
            verdict
                .flags
                .iter()
                .map(|(flag, found)| format!("{flag} in {}: {}", found.file, found.quote)),
        );
    }
    fields(ui, "blocked", &details.blocked);
    let evaluations = details.evaluations.iter().map(|attached| {
        let summary = &attached.summary;
        let interval = summary.interval.map(|interval| format!(" {interval}")).unwrap_or_default();
        let unscored = if summary.unscored > 0 {
            format!(", and {} without a score,", summary.unscored)
        } else {
            String::new()
        };
        let runner = joined([&summary.runner].into_iter().chain(&summary.model));
        let stale = if attached.stale { "; stale, since the skill has changed" } else { "" };
        format!(
            "{}: {}{interval} over {}{unscored} with {runner}{stale}",
            attached.id,
            summary.comparison,
            pluralize(summary.pairs, "pair")
        )
    });
    fields(ui, "evaluation", evaluations);
    let verification = details.verification.iter().map(|attached| {
        let Verification { tree, upstream, failed, .. } = &attached.summary;
        let result =
            if failed.is_empty() { "passed".into() } else { format!("failed {}", joined(failed)) };
        let stale = if attached.stale { "; stale, since the skill has changed" } else { "" };
        format!("tree {tree:.8} {result} on upstream's commit {upstream:.12}{stale}")
    });
    fields(ui, "verified", verification);
}

fn score(score: Option<Ratio>) -> String {
    score.map_or_else(|| "-".into(), |score| format!("{score:.2}"))
}

fn columns(ui: &Ui, rows: &[Vec<String>]) {
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for (number, row) in rows.iter().enumerate() {
        let cells: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        ui.out(Line::new().styled(
            if number == 0 { DIM } else { Default::default() },
            cells.join("  ").trim_end(),
        ));
    }
}

pub(in crate::cli) fn contrast(ui: &Ui, contrast: &Contrast) {
    let style = match contrast.comparison {
        Comparison::Improved => GREEN.bold(),
        Comparison::Worse => RED.bold(),
        Comparison::NotComparable => YELLOW.bold(),
        Comparison::NoDifference => BOLD,
    };
    let line = Line::new().styled(style, contrast.comparison).text(": ");
    ui.out(match contrast.interval {
        Some(interval) => line.text(format_args!(
            "{} against {}, a difference of {interval} at 95% over {}",
            score(contrast.treatment),
            score(contrast.control),
            pluralize(contrast.pairs, "pair")
        )),
        None => line.text(contrast.reason.as_deref().unwrap_or_default()),
    });
    contrast.triggers.iter().for_each(|share| {
        ui.out(format!("triggers: {:.0}% as they should", f64::from(*share) * 100.0))
    });
}

/// Each case's states in each arm, why runs have no score, and the comparison.
pub(in crate::cli) fn runs(
    ui: &Ui,
    EvaluationReport { evaluation, contrast: found, .. }: &EvaluationReport,
) {
    let states = |case: &String, arm: Arm| {
        let mut counts = BTreeMap::<_, usize>::new();
        evaluation
            .runs
            .iter()
            .filter(|run| run.case == *case && run.arm == arm)
            .for_each(|run| *counts.entry(run.state).or_default() += 1);
        joined(
            counts
                .iter()
                .map(|(state, count)| format!("{count} {}", state.to_string().replace('_', " "))),
        )
    };
    let cases = evaluation.runs.iter().filter(|run| run.repeat == 1 && run.arm == Arm::Treatment);
    let rows = cases.map(|Run { case, .. }| {
        vec![shorten(case, 40), states(case, Arm::Treatment), states(case, Arm::Control)]
    });
    if !ui.quiet {
        columns(
            ui,
            &Vec::from_iter(
                [["case", "with the skill", "control"].map(String::from).into()]
                    .into_iter()
                    .chain(rows),
            ),
        );
    }
    let mut causes = BTreeMap::<_, usize>::new();
    evaluation
        .runs
        .iter()
        .filter_map(|run| run.detail.as_ref())
        .for_each(|detail| *causes.entry(detail).or_default() += 1);
    for (detail, count) in causes.iter().take(ui.at_most(causes.len(), FEW)) {
        ui.warn(format_args!("{} without a score: {detail}", pluralize(*count, "run")));
    }
    contrast(ui, found);
    ui.hint(format_args!(
        "it is evaluation {0}; see `{1}`",
        evaluation.id,
        ui.suggest(&["eval", "report", evaluation.id.as_str()])
    ));
}

pub(in crate::cli) fn table(ui: &Ui, reports: &[EvaluationReport]) {
    if reports.is_empty() {
        return ui.out("This machine has no evaluation");
    }
    let head = [
        "id",
        "skill",
        "against",
        "runner",
        "with",
        "control",
        "difference",
        "pairs",
        "comparison",
    ];
    let rows = reports.iter().map(|EvaluationReport { evaluation, contrast, stale, .. }| {
        let triggers = contrast.triggers.map(|share| format!("triggers {share:.2}"));
        vec![
            evaluation.id.to_string(),
            evaluation.skill.to_string(),
            evaluation.against.map_or_else(|| "no skill".into(), |tree| format!("{tree:.8}")),
            joined([&evaluation.conditions.runner].into_iter().chain(&evaluation.conditions.model)),
            score(contrast.treatment),
            score(contrast.control),
            contrast.interval.map_or_else(|| "-".into(), |interval| interval.to_string()),
            format!("{}/{}", contrast.pairs, contrast.pairs + contrast.unscored),
            joined(
                [contrast.comparison.to_string()]
                    .into_iter()
                    .chain(triggers)
                    .chain(stale.then(|| "stale".into())),
            ),
        ]
    });
    columns(ui, &Vec::from_iter([head.map(String::from).into()].into_iter().chain(rows)));
}
