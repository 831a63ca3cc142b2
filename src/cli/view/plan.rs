//! A plan as a few lines, however many skills it has.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::builder::styling::Style;

use super::membership::describe_key;
use super::{joined, membership, some_of, target_heading};
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED, YELLOW};
use crate::cli::ui::Ui;
use crate::curate::effects::Impact;
use crate::curate::{RecordChange, SkillAction, SkillChange, SkillSummary};
use crate::deploy::{CopyAction, CopyChange};
use crate::object::TreeId;
use crate::plan::Plan;
use crate::plan::apply::Outcome;
use crate::plan::change::{Change, PinChange, SettingChange};
use crate::plan::consent::Confirmable as _;
use crate::util::notice::pluralize;

/// Up to this many skills of one action get a line each.
const LISTED: usize = 4;

struct Mark(&'static str, Style);

const GAIN: Mark = Mark("+", GREEN);

const CHANGE: Mark = Mark("~", YELLOW);

const LOSS: Mark = Mark("-", RED);

const PAPERWORK: Mark = Mark("=", DIM);

pub(in crate::cli) fn show(ui: &Ui, plan: &Plan<'_>, with_id: bool) {
    let mut skills = BTreeMap::<_, Vec<_>>::new();
    let mut copies = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    let (mut records, mut curation, mut others, mut pins) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut verdicts = 0;
    if let Some((operation, message)) = plan.undone() {
        ui.out(
            Line::new().styled(BOLD, format_args!("Undo operation {operation}: ")).text(message),
        );
    }
    for change in plan.changes() {
        match change {
            Change::Skill(change) => {
                let lifecycle = change.after.as_ref().map(|after| after.lifecycle);
                skills.entry((change.action, lifecycle)).or_default().push(&**change);
            }
            Change::Copy(copy) | Change::File(copy) => {
                let noun = if matches!(change, Change::Copy(_)) { "copy" } else { "path" };
                copies
                    .entry(&copy.target)
                    .or_default()
                    .entry((copy.forced, copy.action, noun))
                    .or_default()
                    .push(copy);
            }
            Change::Record(change) if is_verdict(change) && !ui.verbose => verdicts += 1,
            Change::Record(change) => {
                let path = change.path.to_string();
                // Sources and decisions follow from what happens to skills.
                let lines = if path.starts_with("sources/")
                    || (path.starts_with("decisions/")
                        && change.keys.iter().all(|key| !key.key.starts_with("duplicate")))
                    || is_plain_target(change)
                {
                    &mut records
                } else {
                    &mut curation
                };
                lines.push(item(&PAPERWORK, &change.action.to_string(), &path, ""));
                let keys: Vec<_> = change.keys.iter().filter(|key| key.after != "").collect();
                let shown = ui.at_most(keys.len(), LISTED);
                lines.extend(keys[..shown].iter().map(|key| {
                    Line::new().styled(DIM, format_args!("      {}", describe_key(key)))
                }));
                lines.extend((shown < keys.len()).then(|| {
                    Line::new().styled(DIM, format_args!("      … and {} more", keys.len() - shown))
                }));
            }
            Change::Setting(SettingChange { key, value, .. }) => {
                let line = value.as_ref().map_or_else(
                    || item(&LOSS, "unset", key, ""),
                    |value| item(&GAIN, "set", &format!("{key} = {value}"), ""),
                );
                let follows_from_skills = key.starts_with("slots.") || key.starts_with("sources.");
                if follows_from_skills { &mut records } else { &mut others }.push(line);
            }
            Change::Trust(change) => others.push(item(
                &Mark("!", RED),
                &change.action.to_string().replace('-', " "),
                &change.subject,
                "",
            )),
            Change::Store(change) => {
                others.push(item(&CHANGE, &change.action.to_string(), &change.subject, ""))
            }
            Change::Pin(change) => pins.push(change),
        }
    }

    curation
        .extend((verdicts > 0).then(|| item(&GAIN, "record", &pluralize(verdicts, "verdict"), "")));
    if !skills.is_empty() || !records.is_empty() || !curation.is_empty() || !others.is_empty() {
        ui.out(Line::new().styled(
            BOLD,
            if plan.needs_consent()
                && (!skills.is_empty() || !records.is_empty() || !curation.is_empty())
            {
                "Catalog"
            } else {
                "Home"
            },
        ));
        skills.values().for_each(|changes| show_skills(ui, changes));
        let shown = records.into_iter().filter(|_| ui.verbose || skills.is_empty());
        shown.chain(curation).chain(others).for_each(|line| ui.out(line));
    }
    membership::show(ui, plan.membership());
    show_pins(ui, &pins);
    for (target, groups) in &copies {
        ui.out(target_heading(ui, Some(target), plan.targets_at(target)));
        groups.iter().for_each(|((.., noun), changes)| show_copies(ui, changes, noun));
    }
    for (target, impact) in plan.impact() {
        ui.out(
            Line::new().styled(
                DIM,
                format_args!("On the next sync, {target}: {}", describe_impact(impact)),
            ),
        );
        for (how, skills) in [("edited", &impact.drifted), ("someone else's", &impact.foreign)]
            .into_iter()
            .filter(|(_, skills)| !skills.is_empty())
        {
            ui.out(Line::new().styled(
                YELLOW,
                format_args!("  {how}, and left unless --force: {}", joined(skills)),
            ));
        }
    }
    if plan.changes().is_empty() && plan.needs().is_empty() {
        ui.out("Nothing to do");
    } else if with_id && !plan.changes().is_empty() {
        ui.out(Line::new().styled(DIM, format_args!("Plan {:.12}", plan.id())));
    }
}

fn is_verdict(change: &RecordChange) -> bool {
    let path = change.path.to_string();
    ["verdicts/", "pairs/"].iter().any(|shelf| path.starts_with(shelf))
        && change.keys.iter().all(|key| key.before.is_null())
}

/// Whether all that a profile gains is targets with nothing but a place.
fn is_plain_target(change: &RecordChange) -> bool {
    change.keys.iter().all(|key| {
        key.before.is_null() && [".agent", ".slot"].iter().any(|end| key.key.ends_with(end))
    })
}

fn show_skills(ui: &Ui, changes: &[&SkillChange]) {
    let Some(first) = changes.first() else { return };
    let mark = match first.action {
        SkillAction::Add => GAIN,
        SkillAction::Remove | SkillAction::Reject => LOSS,
        SkillAction::Amend => PAPERWORK,
        _ => CHANGE,
    };
    let rows: Vec<_> =
        changes.iter().map(|change| (change.skill.to_string(), describe_skill(change))).collect();
    let lifecycle =
        first.after.as_ref().map(|after| after.lifecycle.to_string()).unwrap_or_default();
    show_group(ui, &mark, &first.action.to_string(), &rows, ("skill", &lifecycle), false);
}

pub(super) fn describe_skill(change: &SkillChange) -> String {
    let [before, after] = [&change.before, &change.after].map(Option::as_ref);
    let Some(after) = after else { return String::new() };
    let Some(before) = before else { return after.lifecycle.to_string() };
    let tree =
        |tree: Option<TreeId>| tree.map_or_else(|| "none".into(), |tree| format!("{tree:.8}"));
    let facts = |side: &SkillSummary| {
        [
            ("", side.lifecycle.to_string()),
            ("accepted ", tree(side.accepted)),
            ("pending ", tree(side.pending.filter(|pending| Some(*pending) != after.accepted))),
            ("targets ", side.targets.len().to_string()),
            ("sources ", side.sources.len().to_string()),
        ]
    };
    let differing = facts(before).into_iter().zip(facts(after)).filter(|(old, new)| old != new);
    differing
        .map(|((label, old), (_, new))| format!("{label}{old} → {new}"))
        .chain(change.keys.iter().map(describe_key))
        .collect::<Vec<_>>()
        .join(", ")
}

fn show_pins(ui: &Ui, pins: &[&PinChange]) {
    if !pins.is_empty() {
        ui.out(Line::new().styled(BOLD, "Lock"));
    }
    for (mark, verb, sides) in [
        (GAIN, "pin", [false, true]),
        (CHANGE, "move", [true, true]),
        (LOSS, "unpin", [true, false]),
    ] {
        let describe = |pin: &PinChange| match (pin.before, pin.after) {
            (Some(before), Some(after)) if before != after => format!("{before:.8} → {after:.8}"),
            _ => pin.targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        };
        let rows = pins
            .iter()
            .filter(|pin| [pin.before.is_some(), pin.after.is_some()] == sides)
            .map(|pin| (pin.skill.to_string(), describe(pin)));
        show_group(ui, &mark, verb, &rows.collect::<Vec<_>>(), ("skill", ""), false);
    }
}

fn show_copies(ui: &Ui, changes: &[&CopyChange], noun: &str) {
    let Some(first) = changes.first() else { return };
    let (mark, note) = match first.action {
        _ if first.forced => (Mark("!", RED), "edited or foreign; kept for `undo`"),
        CopyAction::Install => (GAIN, ""),
        CopyAction::Remove => (LOSS, ""),
        CopyAction::Replace => (CHANGE, ""),
        _ => (PAPERWORK, "receipt only"),
    };
    let rows: Vec<_> =
        changes.iter().map(|change| (change.path.to_string(), note.to_owned())).collect();
    // Whatever displaces a person's own files is named, however many there are.
    show_group(ui, &mark, &first.action.to_string(), &rows, (noun, note), first.forced);
    for change in changes {
        if change.action == CopyAction::Remove && !change.local.is_empty() {
            let local: Vec<_> = change.local.iter().map(ToString::to_string).collect();
            let local = local.join(", ");
            let id = &change.path;
            let fate = match change.after {
                Some(_) => "stay where they are",
                None => "go with it, and are kept for `undo`",
            };
            ui.out(format!("    the local files of {id} {fate}: {local}"));
        }
    }
}

fn show_group(
    ui: &Ui,
    mark: &Mark,
    verb: &str,
    rows: &[(String, String)],
    (noun, note): (&str, &str),
    in_full: bool,
) {
    if in_full || ui.at_most(rows.len(), LISTED) == rows.len() {
        rows.iter().for_each(|(name, note)| ui.out(item(mark, verb, name, note)));
    } else {
        let names: Vec<_> = rows.iter().map(|(name, _)| name.clone()).collect();
        ui.out(item(
            mark,
            verb,
            &format!("{}: {}", pluralize(rows.len(), noun), some_of(&names, 3)),
            note,
        ));
    }
}

fn item(Mark(sign, style): &Mark, verb: &str, subject: &str, note: &str) -> Line {
    let line = Line::new().styled(*style, format_args!("  {sign} {verb:7} ")).text(subject);
    if note.is_empty() { line } else { line.styled(DIM, format_args!(" ({note})")) }
}

fn describe_impact(impact: &Impact) -> String {
    let parts =
        [("install", impact.install), ("replace", impact.replace), ("remove", impact.remove)];
    parts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(verb, count)| format!("{verb} {count}"))
        .collect::<Vec<_>>()
        .join(", ")
}

pub(in crate::cli) fn show_outcome(ui: &Ui, outcome: &Outcome<'_>, took: Duration) {
    if !outcome.applied {
        return;
    }
    let results = [
        outcome.snapshot.map(|id| format!("snapshot {id:.12}")),
        outcome.operation.map(|id| format!("operation {id}")),
    ];
    let results = results.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let results = if results.is_empty() { results } else { format!(" ({results})") };
    let verdict = if outcome.needs.is_empty() { "Applied" } else { "Applied in part" };
    let took =
        if took.as_secs() == 0 { format!("{}ms", took.as_millis()) } else { format!("{took:.2?}") };
    ui.out(
        Line::new().styled(GREEN.bold(), verdict).styled(DIM, format_args!(" in {took}{results}")),
    );
}
