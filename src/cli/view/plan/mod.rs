//! Prints a plan in a few lines, however many skills it has.

mod home_changes;
mod rows;

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools as _;

use self::home_changes::show_home_changes;
use self::rows::{CHANGE, DANGER, GAIN, LOSS, METADATA, Row, item, show_group};
use super::skill_change::target_label;
use super::{Timing, findings, joined, membership, target_heading};
use crate::cli::line::{BOLD, DIM, GREEN, Line, YELLOW};
use crate::cli::ui::Ui;
use crate::curate::impact::Impact;
use crate::deploy::{CopyAction, CopyChange};
use crate::plan::Plan;
use crate::plan::apply::Outcome;
use crate::plan::change::{Change, PinChange};

/// Prints `plan`. Its id is printed too if a later command is to apply it.
pub(in crate::cli) fn show(ui: &Ui, plan: &Plan<'_>, timing: Timing) {
    if let Some((operation, message)) = plan.undone() {
        let label = Line::new().styled(BOLD, format_args!("Undo operation {operation}: "));
        ui.out(label.text(message));
    }
    show_home_changes(ui, plan);
    membership::show(ui, plan.membership());
    show_pins(ui, plan);
    show_targets(ui, plan);
    show_impact(ui, plan);
    findings::show_abilities(ui, plan.abilities());
    if plan.changes().is_empty() && plan.needs().is_empty() {
        ui.out("Nothing to do");
    } else if timing == Timing::Later && !plan.changes().is_empty() {
        let mut flags = Vec::from_iter(ui.implied_flags.borrow().iter().copied());
        if plan.has_implied_sync() {
            flags.push("--sync");
        }
        let mut line = format!("Plan {:.12}", plan.id());
        if !flags.is_empty() {
            line = format!("{line}, with {}", flags.join(" "));
        }
        ui.out_styled(DIM, line);
    }
}

/// Prints the changes to the project's lock.
fn show_pins(ui: &Ui, plan: &Plan<'_>) {
    if plan
        .changes()
        .iter()
        .any(|change| matches!(change, Change::Pin(_)))
    {
        ui.out_styled(BOLD, "Project");
    }
    let mut added = Vec::new();
    let mut moved = Vec::new();
    let mut removed = Vec::new();
    for change in plan.changes() {
        let Change::Pin(pin) = change else { continue };
        match (pin.before, pin.after) {
            (None, Some(_)) => added.push(pin_row(ui, pin)),
            (Some(_), Some(_)) => moved.push(pin_row(ui, pin)),
            (Some(_), None) => removed.push(pin_row(ui, pin)),
            (None, None) => {}
        }
    }
    show_group(ui, &GAIN, "pin", &added, "skill", "");
    show_group(ui, &CHANGE, "change", &moved, "skill", "");
    show_group(ui, &LOSS, "unpin", &removed, "skill", "");
}

fn pin_row(ui: &Ui, pin: &PinChange) -> Row {
    let note = match (pin.before, pin.after) {
        (Some(before), Some(after)) if before != after && ui.verbose => {
            format!("{before:.8} → {after:.8}")
        }
        (Some(before), Some(after)) if before != after => "to another version".into(),
        _ => joined(&pin.targets),
    };
    Row {
        name: pin.skill.to_string(),
        note,
    }
}

/// Prints the changes to copies and other files, under a heading for each target.
fn show_targets(ui: &Ui, plan: &Plan<'_>) {
    let mut by_target = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for change in plan.changes() {
        let (copy, noun) = match change {
            Change::Copy(copy) => (copy, "copy"),
            Change::File(copy) => (copy, "path"),
            _ => continue,
        };
        let groups = by_target.entry(&copy.target).or_default();
        groups
            .entry((copy.forced, copy.action, noun))
            .or_default()
            .push(copy);
    }
    for (target, groups) in &by_target {
        ui.out(target_heading(ui, Some(target), plan.targets_at(target)));
        for ((_, _, noun), changes) in groups {
            show_copies(ui, changes, noun);
        }
    }
}

/// Prints changes that have the same target and action, and are either all forced or all not.
fn show_copies(ui: &Ui, changes: &[&CopyChange], noun: &str) {
    let Some(first) = changes.first() else { return };
    let verb = match first.action {
        CopyAction::Record if !ui.verbose => "keep".into(),
        CopyAction::Forget if !ui.verbose => "release".into(),
        CopyAction::Install | CopyAction::Replace if noun != "copy" => "write".into(),
        action => action.to_string(),
    };
    if first.forced {
        // Whatever displaces a person's own files is named, however many there are.
        for change in changes {
            let note = "edited or foreign; kept for `undo`";
            ui.out(item(&DANGER, &verb, &change.path.to_string(), note));
        }
    } else {
        let (mark, note) = match first.action {
            CopyAction::Install => (GAIN, ""),
            CopyAction::Remove => (LOSS, ""),
            CopyAction::Replace => (CHANGE, ""),
            _ if ui.verbose => (METADATA, "receipt only"),
            CopyAction::Forget => (METADATA, "it stays, unmanaged"),
            _ => (METADATA, "as it is"),
        };
        let rows: Vec<_> = changes
            .iter()
            .map(|change| Row {
                name: change.path.to_string(),
                note: note.into(),
            })
            .collect();
        show_group(ui, &mark, &verb, &rows, noun, note);
    }

    for change in changes {
        if change.action == CopyAction::Remove && !change.local.is_empty() {
            let what_happens = match change.after {
                Some(_) => "stay where they are",
                None => "go with it, and are kept for `undo`",
            };
            let files = joined(&change.local);
            ui.out(format!(
                "    the local files of {} {what_happens}: {files}",
                change.path
            ));
        }
    }
}

/// Prints what the next `sync` would do at each target.
fn show_impact(ui: &Ui, plan: &Plan<'_>) {
    for (name, impact) in plan.impact() {
        let target = target_label(name, plan.after());
        ui.out_styled(
            DIM,
            format_args!("On the next sync, {target}: {}", describe_impact(impact)),
        );
        for (how, skills) in [
            ("edited", &impact.drifted),
            ("someone else's", &impact.foreign),
        ] {
            if !skills.is_empty() {
                let skills = joined(skills);
                ui.out_styled(
                    YELLOW,
                    format_args!("  {how}, and left unless --force: {skills}"),
                );
            }
        }
    }
}

fn describe_impact(impact: &Impact) -> String {
    let parts = [
        ("install", impact.install),
        ("replace", impact.replace),
        ("remove", impact.remove),
    ];
    parts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(verb, count)| format!("{verb} {count}"))
        .join(", ")
}

/// Prints the line that says that a plan was applied, if it was.
pub(in crate::cli) fn show_outcome(ui: &Ui, outcome: &Outcome<'_>, took: Duration) {
    if !outcome.applied {
        return;
    }
    let mut ids = Vec::new();
    if let Some(id) = outcome.snapshot {
        ids.push(format!("snapshot {id:.12}"));
    }
    if let Some(id) = outcome.operation {
        ids.push(format!("operation {id}"));
    }
    let results = if ids.is_empty() || !ui.verbose {
        String::new()
    } else {
        format!(" ({})", ids.join(", "))
    };
    let verdict = if outcome.needs.is_empty() {
        "Applied"
    } else {
        "Applied in part"
    };
    let took = if took.as_secs() == 0 {
        format!("{}ms", took.as_millis())
    } else {
        format!("{took:.2?}")
    };
    let line = Line::new()
        .styled(GREEN.bold(), verdict)
        .styled(DIM, format_args!(" in {took}{results}"));
    ui.out(line);
    if let Some(recording) = &ui.recording {
        ui.flush();
        let summary = recording.text.borrow().lines().last().map(String::from);
        recording.summary.replace(summary);
        recording.has_applied.set(true);
    }
}
