//! Prints the results that several commands share. This file has the small pieces of all views.

pub(super) mod diff;
pub(super) mod evidence;
pub(super) mod lint;
pub(super) mod membership;
pub(super) mod plan;
pub(super) mod recipe;
pub(super) mod review;

use std::collections::BTreeMap;
use std::fmt::Display;

use itertools::Itertools as _;

use super::line::{BOLD, DIM, Line, RED, YELLOW};
use super::ui::{FEW, Ui, tilde};
use crate::catalog::TargetName;
use crate::skill::{Finding, Severity};
use crate::util::notice::pluralize;
use crate::util::path::RealPath;

/// When a plan that is being shown would be applied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timing {
    Now,
    /// By a later command, which can name the plan by its id.
    Later,
}

/// Starts a line with `severity` in its colour.
pub(super) fn severity(severity: Severity) -> Line {
    let style = match severity {
        Severity::Error => RED.bold(),
        Severity::Warning => YELLOW.bold(),
        _ => DIM,
    };
    Line::new().styled(style, severity)
}

/// Joins `items` with commas.
pub(super) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().join(", ")
}

/// Prints a labelled line.
pub(super) fn field(ui: &Ui, label: &str, value: impl Display) {
    ui.out(
        Line::new()
            .styled(DIM, format_args!("{label:10} "))
            .text(value),
    );
}

/// Prints a labelled line for each of `values`, which may also be an `Option`.
pub(super) fn fields(ui: &Ui, label: &str, values: impl IntoIterator<Item = impl Display>) {
    for value in values {
        field(ui, label, value);
    }
}

/// Joins the first `few` of `names`, and counts the rest.
pub(super) fn some_of(names: &[impl Display], few: usize) -> String {
    match names.split_at_checked(few) {
        Some((first, rest)) if rest.len() > 1 => {
            format!("{} and {} more", joined(first), rest.len())
        }
        _ => joined(names),
    }
}

/// Starts a line with a target's folder and names. A slot's name only repeats its folder's, so it
/// is left out.
pub(super) fn target_heading<'a>(
    ui: &Ui,
    path: Option<&RealPath>,
    names: impl Iterator<Item = &'a TargetName>,
) -> Line {
    let names: Vec<_> = names
        .filter(|name| ui.verbose || path.is_none() || name.is_agent())
        .map(TargetName::as_str)
        .collect();
    match path {
        None => Line::new().styled(BOLD, names.join(", ")),
        Some(path) if names.is_empty() => Line::new().styled(BOLD, tilde(path)),
        Some(path) => Line::new()
            .styled(BOLD, tilde(path))
            .styled(DIM, format_args!(" ({})", names.join(", "))),
    }
}

/// Prints warnings about a source: a few of every kind, so that no common kind hides a rare one.
pub(super) fn findings(ui: &Ui, findings: &[Finding]) {
    let mut by_rule = BTreeMap::<_, Vec<_>>::new();
    for finding in findings
        .iter()
        .filter(|finding| finding.severity == Severity::Warning)
    {
        by_rule.entry(finding.rule).or_default().push(finding);
    }

    let per_rule = (2 * FEW / by_rule.len().max(1)).clamp(2, FEW);
    let mut total_hidden = 0;
    let mut hidden_by_rule = Vec::new();
    for (rule, findings) in by_rule {
        let (shown, hidden) = findings.split_at(ui.at_most(findings.len(), per_rule));
        for finding in shown {
            ui.warn(format_args!("{finding} [{rule}]"));
        }
        if !hidden.is_empty() {
            total_hidden += hidden.len();
            hidden_by_rule.push(format!("{} {rule}", hidden.len()));
        }
    }
    if total_hidden > 0 {
        let total = pluralize(total_hidden, "more warning");
        ui.warn(format_args!(
            "{total} ({}); `--verbose` lists them all",
            joined(hidden_by_rule)
        ));
    }
}
