//! Prints what a check of the sources has found.

use std::collections::BTreeMap;

use clap::builder::styling::Style;

use super::table::{Column, Table};
use super::{diff, findings, joined};
use crate::catalog::short_version;
use crate::cli::line::{BOLD, DIM, GREEN, YELLOW};
use crate::cli::ui::Ui;
use crate::ops::inspect::skill_diff::LineCounts;
use crate::ops::skills::update::new_versions::NewVersion;
use crate::ops::skills::update::report::{SourceCheck, UpdateState};
use crate::util::notice::pluralize;

/// How many skills the table has without `--verbose`.
const LISTED: usize = 30;

const COLUMNS: [Column; 4] = [
    Column::new("SKILL", BOLD),
    Column::new("VERSION", Style::new()),
    Column::new("LINES", Style::new()),
    Column::new("NEWLY ASKS FOR", YELLOW),
];

/// Prints the table of new versions, and then in full what they newly ask for and get warned of.
pub(in crate::cli) fn show(ui: &Ui, versions: &[NewVersion]) {
    if !ui.quiet {
        let (shown, hidden) = versions.split_at(ui.at_most(versions.len(), LISTED));
        table(ui, shown).print(ui);
        if !hidden.is_empty() {
            ui.out_styled(
                DIM,
                format_args!("… and {} more; `--verbose` lists them all", hidden.len()),
            );
        }
    }
    let mut warnings = Vec::new();
    for version in versions {
        diff::requests(ui, &version.diff.skill, &version.diff.requests);
        warnings.extend_from_slice(&version.findings);
    }
    findings::show(ui, &warnings);
}

pub(in crate::cli) fn table(ui: &Ui, versions: &[NewVersion]) -> Table<'static, 4> {
    Table::new(ui, &COLUMNS, versions.iter().map(row))
}

fn row(version: &NewVersion) -> [String; 4] {
    let NewVersion { from, to, diff, .. } = version;
    let versions = match (from, to) {
        (Some(from), Some(to)) if from == to => format!("{to}, moved"),
        (Some(from), Some(to)) => format!("{from} → {to}"),
        (None, Some(to)) => format!("→ {to}"),
        (_, None) => String::new(),
    };
    let LineCounts { added, removed } = diff.line_counts();
    let lines = match diff.before {
        None => String::new(),
        Some(_) if added + removed == 0 => pluralize(diff.files.len(), "file"),
        Some(_) => format!("+{added} -{removed}"),
    };
    let kinds = diff.requests.kinds();
    let requests = kinds.map(|(kind, items)| pluralize(items.len(), kind.trim_end_matches('s')));
    [diff.skill.to_string(), versions, lines, joined(requests)]
}

const RELEASE_COLUMNS: [Column; 4] = [
    Column::new("SKILL", BOLD),
    Column::new("CURRENT", Style::new()),
    Column::new("ALLOWED", GREEN),
    Column::new("LATEST", YELLOW),
];

/// Prints the table of the skills whose sources have a newer release.
pub(in crate::cli) fn releases(ui: &Ui, checks: &[SourceCheck]) {
    let cell = |version: &Option<String>| {
        version
            .as_deref()
            .map(short_version)
            .unwrap_or_default()
            .into()
    };
    let behind = checks.iter().filter(|check| {
        check.has_newer_release() || (check.latest.is_some() && check.state == UpdateState::Changed)
    });
    let rows = behind.map(|check| {
        [
            check.id.to_string(),
            cell(&check.current),
            cell(&check.allowed),
            cell(&check.latest),
        ]
    });
    if !ui.quiet {
        Table::new(ui, &RELEASE_COLUMNS, rows).print(ui);
    }
}

/// Counts the checked skills by what their sources have.
pub(in crate::cli) fn summary(ui: &Ui, checks: &[SourceCheck]) {
    let mut by_state = BTreeMap::<_, usize>::new();
    // A skill with several sources counts once, and is current only if it is so in all of them.
    for of_skill in checks.chunk_by(|a, b| a.id == b.id) {
        let mut states = of_skill.iter().map(|check| check.state);
        let state = states.find(|state| *state != UpdateState::Current);
        *by_state
            .entry(state.unwrap_or(UpdateState::Current))
            .or_default() += 1;
    }
    if checks.is_empty() {
        return;
    }
    let skills = pluralize(by_state.values().sum(), "skill");
    let counts = by_state.iter().map(|(state, count)| match state {
        UpdateState::Gone => format!("{count} gone upstream"),
        UpdateState::Elsewhere => format!("{count} from a folder on another machine"),
        UpdateState::TagMoved => format!("{count} at a tag that has moved"),
        _ => format!("{count} {state}").replace('-', " "),
    });
    ui.out(format!("Checked {skills}: {}", joined(counts)));
}
