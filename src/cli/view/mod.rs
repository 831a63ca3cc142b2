//! Text that several commands print.

pub(super) mod diff;
pub(super) mod evidence;
pub(super) mod lint;
pub(super) mod membership;
pub(super) mod plan;
pub(super) mod recipe;
pub(super) mod review;

use std::collections::BTreeMap;
use std::fmt::Display;

use super::line::{BOLD, DIM, Line, RED, YELLOW};
use super::ui::{FEW, Ui, tilde};
use crate::catalog::TargetName;
use crate::skill::{Finding, Severity};
use crate::util::notice::pluralize;
use crate::util::path::RealPath;

pub(super) fn severity(severity: Severity) -> Line {
    let style = match severity {
        Severity::Error => RED.bold(),
        Severity::Warning => YELLOW.bold(),
        _ => DIM,
    };
    Line::new().styled(style, severity.to_string())
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A labelled line for each value.
pub(super) fn fields(ui: &Ui, label: &str, values: impl IntoIterator<Item = impl Display>) {
    values
        .into_iter()
        .for_each(|value| ui.out(Line::new().styled(DIM, format_args!("{label:10} ")).text(value)));
}

/// The first few of `names`, and how many more there are.
pub(super) fn some_of(names: &[String], few: usize) -> String {
    match names.split_at_checked(few) {
        Some((first, rest)) if rest.len() > 1 => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// A target's folder and names. A slot's name only repeats its folder's, so it is left out.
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
    for finding in findings.iter().filter(|finding| finding.severity == Severity::Warning) {
        by_rule.entry(finding.rule).or_default().push(finding);
    }
    let each = (2 * FEW / by_rule.len().max(1)).clamp(2, FEW);
    let mut rest = Vec::new();
    for (rule, findings) in by_rule {
        let shown = ui.at_most(findings.len(), each);
        findings[..shown].iter().for_each(|finding| ui.warn(format_args!("{finding} [{rule}]")));
        rest.extend((shown < findings.len()).then(|| (rule, findings.len() - shown)));
    }
    if !rest.is_empty() {
        let total = pluralize(rest.iter().map(|(_, count)| count).sum(), "more warning");
        let kinds: Vec<_> = rest.iter().map(|(rule, count)| format!("{count} {rule}")).collect();
        ui.warn(format_args!("{total} ({}); `--verbose` lists them all", kinds.join(", ")));
    }
}
