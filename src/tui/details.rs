//! Reads the pages that are shown beside the list. Where a command prints the same facts, the page
//! is that command's output.

use std::fmt::Display;
use std::path::Path;

use itertools::Itertools as _;
use ratatui::style::{Style, Stylize as _};
use ratatui::text::{Line, Span};
use serde_json::Value;

use super::backend::Backend;
use super::rows::{Kind, Row, recent_snapshots};
use super::text::{Lines, span};
use super::{markdown, text};
use crate::catalog::{SetName, Subject};
use crate::curate::KeyChange;
use crate::deploy::State;
use crate::home::Home;
use crate::ops::curation::assignments::{AssignmentInfo, assignment_registry, memberships_of};
use crate::ops::curation::categories::list_categories;
use crate::ops::curation::profiles::show_profile;
use crate::ops::inspect::browse::{changes_in, skill_ids, skill_text, waiting_text};
use crate::ops::inspect::budget::{Budget, listing_budgets};
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::history::list_operations;
use crate::ops::inspect::status::report::TargetStatus;
use crate::ops::inspect::status::{StatusOptions, read_status};
use crate::plan::change::Change;
use crate::util::error::Result;
use crate::util::notice::pluralize;
use crate::util::path::RealPath;

/// The width of the bar that shows how much of a budget is used.
const BAR_WIDTH: usize = 20;

/// A page with more lines than this is cut, and ends in a count.
const LISTED: usize = 2000;

/// One of the tabs beside the list.
#[derive(Clone, Copy)]
pub(super) enum DetailPage {
    Manifest,
    Record,
    Why,
    Changes,
    Members,
    Overview,
    Snapshot,
    Operation,
}

impl DetailPage {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Manifest => "SKILL.md",
            Self::Record => "Record",
            Self::Why => "Why",
            Self::Changes => "Changes",
            Self::Members => "Members",
            Self::Overview => "Overview",
            Self::Snapshot => "Snapshot",
            Self::Operation => "Operation",
        }
    }
}

/// Returns the pages that a kind of row has, of which there is at least one.
pub(super) fn pages(kind: Kind) -> &'static [DetailPage] {
    use DetailPage::{Changes, Manifest, Members, Operation, Overview, Record, Snapshot, Why};
    match kind {
        Kind::Skill => &[Manifest, Record, Why, Changes],
        Kind::Waiting | Kind::Edited => &[Changes, Manifest, Record],
        Kind::Set | Kind::Category | Kind::Role => &[Members],
        Kind::Target | Kind::ProjectTarget => &[Overview, Members],
        Kind::Snapshot => &[Snapshot],
        Kind::Operation => &[Operation],
    }
}

/// Reads one of the pages of `row`. If that fails, the page shows the error.
pub(super) fn read(backend: &Backend, row: &Row, page: DetailPage) -> Lines {
    try_read(backend, row, page).unwrap_or_else(|error| text::of_error(&error))
}

fn try_read(backend: &Backend, row: &Row, page: DetailPage) -> Result<Lines> {
    let home = backend.home()?;
    match page {
        DetailPage::Manifest => manifest(&home, row),
        DetailPage::Record => Ok(output(backend, &["show", &row.key, "--verbose"])),
        DetailPage::Why => Ok(output(backend, &["why", &row.key])),
        DetailPage::Changes => Ok(changes(backend, row)),
        DetailPage::Members => match row.kind {
            Kind::Set => Ok(output(backend, &["set", "show", &row.key, "--verbose"])),
            Kind::Category => category(&home, row),
            _ => members(&home, row),
        },
        DetailPage::Overview => overview(&home, row),
        DetailPage::Snapshot => snapshot(backend, &home, row),
        DetailPage::Operation => operation(&home, row),
    }
}

/// Runs a command, and returns what it printed.
fn output(backend: &Backend, words: &[&str]) -> Lines {
    let words: Vec<_> = words.iter().map(ToString::to_string).collect();
    text::of_output(&backend.command(&words).text)
}

fn manifest(home: &Home, row: &Row) -> Result<Lines> {
    let id = row.key.parse()?;
    let (description, body) = match row.kind {
        Kind::Waiting => waiting_text(home, &id)?,
        _ => skill_text(home, &id)?,
    };
    let description = span(description.split_whitespace().join(" ")).italic();
    let mut lines = vec![description.into(), Line::default()];
    lines.extend(markdown::render(&body));
    Ok(lines)
}

fn operation(home: &Home, row: &Row) -> Result<Lines> {
    let operations = list_operations(home, None)?;
    let operation = operations
        .iter()
        .find(|operation| operation.id.to_string() == row.key);
    let copies = operation.map_or(0, |operation| operation.copies);
    Ok(vec![
        span(&row.label).bold().into(),
        field("operation", span(&row.key)),
        field("time", span(&row.about)),
        field("changed", span(pluralize(copies, "copy"))),
    ])
}

/// Returns the part of `skillstow diff` that the row's actions are about: the pending version for a
/// skill that waits, the edits for an edited copy, and otherwise both.
fn changes(backend: &Backend, row: &Row) -> Lines {
    let mut lines = output(backend, &["diff", &row.key]);
    let heading = format!("{} (edited in ", row.key);
    if let Some(edits_start) = lines
        .iter()
        .position(|line| line.to_string().starts_with(&heading))
    {
        match row.kind {
            Kind::Waiting => lines.truncate(edits_start),
            Kind::Edited => lines = lines.split_off(edits_start),
            _ => {}
        }
    }
    if lines.is_empty() {
        let note = if row.kind == Kind::Waiting {
            row.about.as_str()
        } else {
            ""
        };
        lines.push(span(note).into());
        lines.push(
            "No other version waits, and no copy has been edited."
                .dim()
                .into(),
        );
    }
    lines
}

fn field(label: &str, value: Span<'static>) -> Line<'static> {
    Line::from_iter([format!("{label:10} ").dim(), value])
}

fn truncated(mut lines: Lines) -> Lines {
    if lines.len() > LISTED {
        let hidden = lines.len() - LISTED;
        lines.truncate(LISTED);
        lines.push(format!("… and {hidden} more").dim().into());
    }
    lines
}

fn category(home: &Home, row: &Row) -> Result<Lines> {
    let filter = SkillFilter {
        categories: vec![row.key.parse()?],
        ..SkillFilter::default()
    };
    let mut lines = vec![span(&row.key).bold().into()];
    if !row.about.is_empty() {
        lines.push(span(&row.about).into());
    }
    for category in list_categories(home)? {
        if category.name.as_str() == row.key {
            lines.extend(
                category
                    .keywords
                    .iter()
                    .map(|keyword| field("keyword", span(keyword))),
            );
        }
    }
    lines.push(Line::default());
    lines.extend(skill_ids(home, &filter)?.iter().map(|id| span(id).into()));
    Ok(truncated(lines))
}

/// Finds the assignment of the role or target that `row` stands for.
fn assignment(home: &Home, row: &Row) -> Result<Option<AssignmentInfo>> {
    let profile = show_profile(home, None)?.name;
    Ok(assignment_registry(home)?
        .assignments
        .into_iter()
        .find(|assignment| match (&assignment.subject, row.kind) {
            (Subject::Role { name }, Kind::Role) => name.as_str() == row.key,
            (Subject::Target { profile: own, name }, Kind::Target) => {
                *own == profile && name.as_str() == row.key
            }
            (Subject::Project { path, folder }, Kind::ProjectTarget) => {
                path.join(folder) == Path::new(&row.about)
            }
            _ => false,
        }))
}

/// Lists the sets that apply to a role or target, each with why it does.
fn sets(home: &Home, row: &Row) -> Result<Lines> {
    let Some(own) = assignment(home, row)? else {
        return Ok(Vec::new());
    };
    let mut lines: Lines = own
        .sets
        .iter()
        .map(|name| set_line(name, "assigned here"))
        .collect();
    if let Some(name) = own.role {
        let role = Subject::Role { name };
        let why = format!("through the {role}");
        for other in assignment_registry(home)?.assignments {
            if other.subject == role {
                lines.extend(other.sets.iter().map(|name| set_line(name, &why)));
            }
        }
    }
    if own.frozen
        && let Some(revision) = own.revision
    {
        lines.push(field("frozen", span(format_args!("at {revision:.12}"))));
    }
    if let Some(writer) = own.writer {
        lines.push(field("writer", span(writer)));
    }
    lines.extend(
        own.problems
            .iter()
            .map(|problem| span(problem).red().into()),
    );
    Ok(lines)
}

fn set_line(name: &SetName, why: &str) -> Line<'static> {
    let mut line = field("set", span(name));
    line.push_span(span(format_args!("  {why}")).dim());
    line
}

/// Lists the skills that a role or target gets or is denied, each with its reasons.
fn members(home: &Home, row: &Row) -> Result<Lines> {
    let mut lines = if row.kind == Kind::Role {
        sets(home, row)?
    } else {
        Vec::new()
    };
    if !lines.is_empty() {
        lines.push(Line::default());
    }
    let skills = match row.kind {
        Kind::Role => memberships_of(
            home,
            &Subject::Role {
                name: row.key.parse()?,
            },
        )?,
        Kind::Target => {
            let profile = show_profile(home, None)?.name;
            memberships_of(
                home,
                &Subject::Target {
                    profile,
                    name: row.key.parse()?,
                },
            )?
        }
        _ => assignment(home, row)?
            .map(|assignment| assignment.skills)
            .unwrap_or_default(),
    };
    for skill in skills {
        let mark = if skill.member {
            "+ ".green()
        } else {
            "- ".red()
        };
        let reasons = span(format_args!("  {}", skill.reasons.join("; "))).dim();
        lines.push(Line::from_iter([mark, span(skill.id), reasons]));
    }

    if lines.is_empty() && row.kind == Kind::ProjectTarget {
        for target in target_statuses(home, row)? {
            for copy in target.skills.into_iter().filter(|copy| copy.pinned) {
                let reason = "  listed in the project".dim();
                lines.push(Line::from_iter(["+ ".green(), span(copy.id), reason]));
            }
        }
    }
    if lines.is_empty() {
        lines.push("Nothing is asked for here.".dim().into());
    }
    Ok(truncated(lines))
}

/// Reads the status of the targets that have the same folder as `row`.
fn target_statuses(home: &Home, row: &Row) -> Result<Vec<TargetStatus>> {
    let mut targets = read_status(home, &StatusOptions::default())?.targets;
    targets.retain(|target| is_at(target.path.as_ref(), row));
    Ok(targets)
}

/// Whether `path` is the folder of the target that `row` stands for, which its `about` holds.
fn is_at(path: Option<&RealPath>, row: &Row) -> bool {
    path.map(ToString::to_string).unwrap_or_default() == row.about
}

/// Shows a target's folder, settings, sets and budget, and its copies that are not healthy.
fn overview(home: &Home, row: &Row) -> Result<Lines> {
    let folder = if row.about.is_empty() {
        "none on this machine"
    } else {
        &row.about
    };
    let mut lines = vec![field("folder", span(folder))];
    for target in show_profile(home, None)?.targets {
        if row.kind == Kind::Target && target.name.as_str() == row.key {
            lines.push(field("mode", span(target.mode)));
            lines.extend(target.rules.iter().map(|rule| field("rule", span(rule))));
            lines.extend(
                target
                    .capabilities
                    .iter()
                    .map(|name| field("offers", span(name))),
            );
            lines.extend(target.exclude.iter().map(|id| field("exclude", span(id))));
        }
    }
    lines.extend(sets(home, row)?);
    for budget in listing_budgets(home)? {
        if is_at(Some(&budget.path), row) {
            lines.extend(budget_bar(&budget));
        }
    }
    for target in target_statuses(home, row)? {
        lines.push(Line::default());
        lines.extend(copies(&target));
    }
    Ok(truncated(lines))
}

/// Counts a target's healthy copies, and lists the others.
fn copies(target: &TargetStatus) -> Lines {
    let healthy = target
        .skills
        .iter()
        .filter(|copy| copy.state == State::Healthy)
        .count();
    let mut lines = vec![field("healthy", span(pluralize(healthy, "copy")))];
    if let Some(problem) = &target.problem {
        lines.push(span(problem).red().into());
    }
    for copy in target
        .skills
        .iter()
        .filter(|copy| copy.state != State::Healthy)
    {
        let state = text::fitted(&text::of_state(copy.state), 11);
        lines.push(Line::from_iter([state, span(&copy.id)]));
        for file in &copy.files {
            lines.push(Line::from_iter([
                format!("  {:9}", file.change).dim(),
                span(&file.path),
            ]));
        }
        for note in copy.problem.iter().chain(&copy.reasons) {
            lines.push(span(format_args!("  {note}")).dim().into());
        }
    }
    lines
}

fn budget_bar(budget: &Budget) -> Lines {
    let Some(limit) = budget.limit else {
        return vec![field("context", span(pluralize(budget.used, "character")))];
    };
    let filled = (budget.used * BAR_WIDTH)
        .div_ceil(limit.max(1))
        .min(BAR_WIDTH);
    let style = if budget.is_exceeded() {
        Style::new().red()
    } else {
        Style::new().green()
    };
    let mut line = field("context", Span::styled("█".repeat(filled), style));
    line.extend([
        "░".repeat(BAR_WIDTH - filled).dim(),
        format!(" {}%", budget.used * 100 / limit.max(1)).into(),
    ]);
    vec![
        line,
        field(
            "",
            span(format_args!("{} of {limit} characters", budget.used)).dim(),
        ),
    ]
}

fn snapshot(backend: &Backend, home: &Home, row: &Row) -> Result<Lines> {
    let snapshots = recent_snapshots(home)?;
    let Some(snapshot) = snapshots
        .iter()
        .find(|snapshot| snapshot.id.to_string() == row.key)
    else {
        return Ok(Vec::new());
    };
    let mut lines = vec![
        span(&snapshot.message).bold().into(),
        field("snapshot", span(format_args!("{:.12}", snapshot.id))),
        field("time", span(format_args!("{} UTC", row.about))),
        field("signer", span(&snapshot.signer)),
        Line::default(),
    ];
    for change in changes_in(home, snapshot.id)? {
        lines.extend(describe(&change));
    }
    if let Some(parent) = snapshot.parents.first() {
        lines.push(Line::default());
        lines.extend(output(
            backend,
            &["diff", "--since", &parent.to_string(), "--until", &row.key],
        ));
    }
    Ok(truncated(lines))
}

fn describe(change: &Change) -> Lines {
    match change {
        Change::Skill(change) => change_lines(change.action, &change.skill, &change.keys),
        Change::Record(change) => change_lines(change.action, &change.path, &change.keys),
        Change::Trust(change) => change_lines(change.action, &change.subject, &[]),
        _ => Vec::new(),
    }
}

fn change_lines(action: impl Display, subject: impl Display, keys: &[KeyChange]) -> Lines {
    let shown = |value: &Value| {
        if value.is_null() {
            "none".into()
        } else {
            value.to_string()
        }
    };
    let mut lines = vec![field(&action.to_string(), span(subject))];
    for KeyChange {
        key, before, after, ..
    } in keys
    {
        let text = format!("  {key}: {} → {}", shown(before), shown(after));
        lines.push(span(text).dim().into());
    }
    lines
}
