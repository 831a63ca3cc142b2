//! Unified diffs of skills.

use crate::cli::line::{BOLD, CYAN, DIM, GREEN, Line, RED, YELLOW};
use crate::cli::ui::{Ui, tilde};
use crate::folder::compare::FileChangeKind;
use crate::object::TreeId;
use crate::ops::inspect::diff::SkillDiff;
use crate::skill::{Requests, SkillId};

/// What a version asks for that the last did not. It goes before any diff, where it would drown.
pub(in crate::cli) fn requests(ui: &Ui, skill: &SkillId, requests: &Requests) {
    for (kind, items) in requests.kinds() {
        let items = items.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        ui.out(
            Line::new().styled(YELLOW.bold(), format_args!("{skill}: new {kind}: ")).text(items),
        );
    }
}

pub(in crate::cli) fn show(ui: &Ui, diffs: &[SkillDiff]) {
    diffs.iter().for_each(|diff| requests(ui, &diff.skill, &diff.requests));
    for diff in diffs {
        let tree = |tree: Option<_>| {
            tree.map_or_else(|| "nothing".into(), |tree: TreeId| format!("{tree:.12}"))
        };
        let subject = match &diff.target {
            Some(target) => format!("edited in {}", tilde(target)),
            None => format!("{} → {}", tree(diff.before), tree(diff.after)),
        };
        ui.out(Line::new().styled(BOLD, &diff.skill).styled(DIM, format_args!(" ({subject})")));
        for file in &diff.files {
            let path = format!("{}/{}", diff.skill, file.path);
            let Some(patch) = file.patch.as_ref().filter(|patch| !patch.is_empty()) else {
                ui.out(Line::new().styled(BOLD, format_args!("{}: {path}", file.change)));
                continue;
            };
            let side = |prefix, absent_if| {
                if file.change == absent_if {
                    "/dev/null".into()
                } else {
                    format!("{prefix}/{path}")
                }
            };
            ui.out(
                Line::new().styled(BOLD, format_args!("--- {}", side("a", FileChangeKind::Added))),
            );
            ui.out(
                Line::new()
                    .styled(BOLD, format_args!("+++ {}", side("b", FileChangeKind::Deleted))),
            );
            hunks(ui, patch);
        }
    }
}

/// The changes to one file that is no part of a skill.
pub(in crate::cli) fn patch(ui: &Ui, path: &str, patch: &str) {
    ui.out(Line::new().styled(BOLD, path));
    hunks(ui, patch);
}

fn hunks(ui: &Ui, patch: &str) {
    for line in patch.lines() {
        ui.out(match line.as_bytes().first() {
            Some(b'+') => Line::new().styled(GREEN, line),
            Some(b'-') => Line::new().styled(RED, line),
            Some(b'@') => Line::new().styled(CYAN, line),
            _ => line.into(),
        });
    }
}
