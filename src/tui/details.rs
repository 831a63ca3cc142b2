//! What the second pane shows of a row. Where a command tells it, that command's words are used.

use ratatui::style::{Style, Stylize as _};
use ratatui::text::{Line, Span};

use super::rows::{Kind, Row, recent_snapshots};
use super::text::{Lines, span};
use super::{Backend, markdown, text};
use crate::catalog::Subject;
use crate::deploy::State;
use crate::home::Home;
use crate::ops::curation::assignments::{AssignmentInfo, assignment_registry, memberships_of};
use crate::ops::curation::labels::list_categories;
use crate::ops::curation::profiles::show_profile;
use crate::ops::inspect::browse::{changes_in, skill_ids};
use crate::ops::inspect::browse::{skill_text, waiting_text};
use crate::ops::inspect::budget::{Budget, listing_budgets};
use crate::ops::inspect::filter::SkillFilter;
use crate::ops::inspect::history::list_operations;
use crate::ops::inspect::status::{StatusOptions, read_status};
use crate::plan::change::Change;
use crate::util::error::Result;
use crate::util::notice::pluralize;
use crate::util::path::RealPath;

const BAR: usize = 20;

/// Longer lists end in a count.
const LISTED: usize = 2000;

/// The pages that a kind of row has.
pub(super) fn pages(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Skill => &["SKILL.md", "Record", "Why", "Changes"],
        Kind::Waiting | Kind::Edited => &["Changes", "SKILL.md", "Record"],
        Kind::Set | Kind::Category | Kind::Role => &["Members"],
        Kind::Target | Kind::ProjectTarget => &["Overview", "Members"],
        Kind::Snapshot => &["Snapshot"],
        Kind::Operation => &["Operation"],
    }
}

pub(super) fn of(backend: &Backend, row: &Row, page: &str) -> Lines {
    let output = |words: &[&str]| {
        text::of_output(
            &(backend.run)(&words.iter().map(|word| (*word).into()).collect::<Vec<_>>()).text,
        )
    };
    let key = &*row.key;
    let lines = (backend.open)().and_then(|home| match (row.kind, page) {
        (_, "SKILL.md") => {
            let read = if row.kind == Kind::Waiting { waiting_text } else { skill_text };
            let (description, body) = read(&home, &key.parse()?)?;
            let description =
                span(description.split_whitespace().collect::<Vec<_>>().join(" ")).italic();
            Ok([description.into(), Line::default()]
                .into_iter()
                .chain(markdown::render(&body))
                .collect())
        }
        (_, "Record") => Ok(output(&["show", key, "--verbose"])),
        (_, "Why") => Ok(output(&["why", key])),
        (_, "Changes") => Ok(Some(changes(row, output(&["diff", key])))
            .filter(|lines| !lines.is_empty())
            .unwrap_or_else(|| {
                let news = if row.kind == Kind::Waiting { &*row.about } else { "" };
                vec![
                    span(news).into(),
                    "No other version waits, and no copy has been edited.".dim().into(),
                ]
            })),
        (Kind::Set, _) => Ok(output(&["set", "show", key, "--verbose"])),
        (Kind::Category, _) => category(&home, row),
        (_, "Members") => members(&home, row),
        (Kind::Snapshot, _) => snapshot(&home, row, &output),
        (Kind::Operation, _) => {
            let copies = list_operations(&home, None)?
                .into_iter()
                .find(|operation| operation.id.to_string() == key)
                .map_or(0, |operation| operation.copies);
            let facts = [
                field("operation", span(key)),
                field("time", span(&row.about)),
                field("changed", span(pluralize(copies, "copy"))),
            ];
            Ok([span(&row.label).bold().into()].into_iter().chain(facts).collect())
        }
        _ => overview(&home, row),
    });
    lines.unwrap_or_else(|error| text::of_error(&error))
}

/// Of all that `diff` shows for a skill, what the row's actions are about.
fn changes(row: &Row, mut lines: Lines) -> Lines {
    let heading = format!("{} (edited in ", row.key);
    let edits = lines.iter().position(|line| line.to_string().starts_with(&heading));
    match (row.kind, edits) {
        (Kind::Waiting, Some(start)) => lines.truncate(start),
        (Kind::Edited, Some(start)) => _ = lines.drain(..start),
        _ => {}
    }
    lines
}

fn field(label: &str, value: Span<'static>) -> Line<'static> {
    Line::from_iter([format!("{label:10} ").dim(), value])
}

fn at_most(mut lines: Lines) -> Lines {
    let more = lines.len().saturating_sub(LISTED);
    lines.truncate(LISTED);
    lines.extend((more > 0).then(|| format!("… and {more} more").dim().into()));
    lines
}

fn category(home: &Home, row: &Row) -> Result<Lines> {
    let mut filter = SkillFilter::default();
    filter.categories.push(row.key.parse()?);
    let keywords = list_categories(home)?
        .into_iter()
        .filter(|category| category.name.as_str() == row.key)
        .flat_map(|category| category.keywords);
    let mut lines = vec![span(&row.key).bold().into()];
    lines.extend((!row.about.is_empty()).then(|| span(&row.about).into()));
    lines.extend(keywords.map(|keyword| field("keyword", span(keyword))));
    lines.push(Line::default());
    lines.extend(skill_ids(home, &filter)?.iter().map(|id| span(id).into()));
    Ok(at_most(lines))
}

fn assignment(home: &Home, row: &Row) -> Result<Option<AssignmentInfo>> {
    let profile = show_profile(home, None)?.name;
    Ok(assignment_registry(home)?.assignments.into_iter().find(|assignment| {
        match (&assignment.subject, row.kind) {
            (Subject::Role { name }, Kind::Role) => name.as_str() == row.key,
            (Subject::Target { profile: own, name }, Kind::Target) => {
                *own == profile && name.as_str() == row.key
            }
            (Subject::Project { path, folder }, Kind::ProjectTarget) => {
                path.join(folder) == std::path::Path::new(&row.about)
            }
            _ => false,
        }
    }))
}

/// The sets that apply, each with how it comes to.
fn sets(home: &Home, row: &Row) -> Result<Lines> {
    let Some(own) = assignment(home, row)? else { return Ok(Vec::new()) };
    let set = |name, why: String| {
        Line::from_iter([field("set", span(name)).spans, vec![span(why).dim()]].concat())
    };
    let mut lines: Lines =
        own.sets.iter().map(|name| set(name.to_string(), "  assigned here".into())).collect();
    for role in own.role.iter().map(|name| Subject::Role { name: name.clone() }) {
        let of_role = assignment_registry(home)?
            .assignments
            .into_iter()
            .filter(|other| other.subject == role)
            .flat_map(|other| other.sets);
        lines.extend(of_role.map(|name| set(name.to_string(), format!("  through the {role}"))));
    }
    lines.extend(
        own.revision
            .filter(|_| own.frozen)
            .map(|at| field("frozen", span(format_args!("at {at:.12}")))),
    );
    lines.extend(own.writer.map(|writer| field("writer", span(writer))));
    lines.extend(own.problems.iter().map(|problem| span(problem).red().into()));
    Ok(lines)
}

fn members(home: &Home, row: &Row) -> Result<Lines> {
    let mut lines = if row.kind == Kind::Role { sets(home, row)? } else { Vec::new() };
    lines.extend((!lines.is_empty()).then(Line::default));
    let skills = match row.kind {
        Kind::Role => memberships_of(home, &Subject::Role { name: row.key.parse()? })?,
        Kind::Target => memberships_of(
            home,
            &Subject::Target { profile: show_profile(home, None)?.name, name: row.key.parse()? },
        )?,
        _ => assignment(home, row)?.map(|assignment| assignment.skills).unwrap_or_default(),
    };
    for skill in skills {
        let mark = if skill.member { "+ ".green() } else { "- ".red() };
        lines.push(Line::from_iter([
            mark,
            span(skill.id),
            span(format_args!("  {}", skill.reasons.join("; "))).dim(),
        ]));
    }
    if lines.is_empty() && row.kind == Kind::ProjectTarget {
        let copies = read_status(home, &StatusOptions::default())?
            .targets
            .into_iter()
            .filter(|target| is_at(target.path.as_ref(), row))
            .flat_map(|target| target.skills);
        lines.extend(copies.filter(|copy| copy.pinned).map(|copy| {
            Line::from_iter(["+ ".green(), span(copy.id), "  listed in the project".dim()])
        }));
    }
    lines.extend(lines.is_empty().then(|| "Nothing is asked for here.".dim().into()));
    Ok(at_most(lines))
}

fn is_at(path: Option<&RealPath>, row: &Row) -> bool {
    path.map(ToString::to_string).unwrap_or_default() == row.about
}

fn overview(home: &Home, row: &Row) -> Result<Lines> {
    let mut lines = vec![field(
        "folder",
        span(if row.about.is_empty() { "none on this machine" } else { &row.about }),
    )];
    for target in show_profile(home, None)?
        .targets
        .into_iter()
        .filter(|target| row.kind == Kind::Target && target.name.as_str() == row.key)
    {
        lines.push(field("mode", span(target.mode)));
        lines.extend(target.rules.iter().map(|rule| field("rule", span(rule))));
        lines
            .extend(target.capabilities.iter().map(|capability| field("offers", span(capability))));
        lines.extend(target.exclude.iter().map(|id| field("exclude", span(id))));
    }
    lines.extend(sets(home, row)?);
    lines.extend(
        listing_budgets(home)?.iter().filter(|budget| is_at(Some(&budget.path), row)).flat_map(bar),
    );
    for target in read_status(home, &StatusOptions::default())?
        .targets
        .into_iter()
        .filter(|target| is_at(target.path.as_ref(), row))
    {
        let (healthy, others): (Vec<_>, Vec<_>) =
            target.skills.into_iter().partition(|copy| copy.state == State::Healthy);
        lines.extend([Line::default(), field("healthy", span(pluralize(healthy.len(), "copy")))]);
        lines.extend(target.problem.map(|problem| span(problem).red().into()));
        for copy in others {
            lines.push(Line::from_iter([
                text::fitted(&text::of_state(copy.state), 11),
                span(copy.id),
            ]));
            lines.extend(copy.files.iter().map(|file| {
                Line::from_iter([format!("  {:9}", file.change).dim(), span(&file.path)])
            }));
            lines.extend(
                copy.problem
                    .iter()
                    .chain(&copy.reasons)
                    .map(|why| span(format_args!("  {why}")).dim().into()),
            );
        }
    }
    Ok(at_most(lines))
}

fn bar(budget: &Budget) -> Lines {
    let Some(limit) = budget.limit else {
        return vec![field("context", span(pluralize(budget.used, "character")))];
    };
    let filled = (budget.used * BAR).div_ceil(limit.max(1)).min(BAR);
    let style = if budget.is_exceeded() { Style::new().red() } else { Style::new().green() };
    let mut line = field("context", Span::styled("█".repeat(filled), style));
    line.extend([
        "░".repeat(BAR - filled).dim(),
        format!(" {}%", budget.used * 100 / limit.max(1)).into(),
    ]);
    vec![line, field("", span(format_args!("{} of {limit} characters", budget.used)).dim())]
}

fn snapshot(home: &Home, row: &Row, output: &dyn Fn(&[&str]) -> Lines) -> Result<Lines> {
    let Some(snapshot) =
        recent_snapshots(home)?.into_iter().find(|snapshot| snapshot.id.to_string() == row.key)
    else {
        return Ok(Vec::new());
    };
    let mut lines = vec![
        span(&snapshot.message).bold().into(),
        field("snapshot", span(format_args!("{:.12}", snapshot.id))),
    ];
    lines.extend([
        field("time", span(format_args!("{} UTC", row.about))),
        field("signer", span(&snapshot.signer)),
        Line::default(),
    ]);
    for change in changes_in(home, snapshot.id)? {
        lines.extend(describe(&change));
    }
    if let Some(parent) = snapshot.parents.first() {
        lines.push(Line::default());
        lines.extend(output(&["diff", "--since", &parent.to_string(), "--until", &row.key]));
    }
    Ok(at_most(lines))
}

fn describe(change: &Change) -> Lines {
    let (action, subject, keys) = match change {
        Change::Skill(change) => {
            (change.action.to_string(), change.skill.to_string(), &change.keys[..])
        }
        Change::Record(change) => {
            (change.action.to_string(), change.path.to_string(), &change.keys[..])
        }
        Change::Trust(change) => (change.action.to_string(), change.subject.clone(), &[][..]),
        _ => return Vec::new(),
    };
    let shown =
        |value: &serde_json::Value| if value.is_null() { "none".into() } else { value.to_string() };
    let keys = keys.iter().map(|key| {
        span(format_args!("  {}: {} → {}", key.key, shown(&key.before), shown(&key.after)))
            .dim()
            .into()
    });
    [field(&action, span(subject))].into_iter().chain(keys).collect()
}
