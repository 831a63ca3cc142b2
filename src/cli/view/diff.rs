//! Prints unified diffs.

use super::joined;
use crate::cli::line::{BOLD, CYAN, DIM, GREEN, Line, RED, YELLOW};
use crate::cli::ui::{Ui, tilde};
use crate::folder::compare::{FileChange, FileChangeKind};
use crate::object::TreeId;
use crate::ops::inspect::skill_diff::SkillDiff;
use crate::skill::{Requests, SkillId};

/// Prints what a version of `skill` asks for that the last one did not. This goes before any diff,
/// in which it would be overlooked.
pub(in crate::cli) fn requests(ui: &Ui, skill: &SkillId, requests: &Requests) {
    for (kind, items) in requests.kinds() {
        let label = Line::new().styled(YELLOW.bold(), format_args!("{skill}: new {kind}: "));
        ui.out(label.text(joined(items.iter())));
    }
}

pub(in crate::cli) fn show(ui: &Ui, diffs: &[SkillDiff]) {
    for diff in diffs {
        requests(ui, &diff.skill, &diff.requests);
    }
    for diff in diffs {
        let subject = match &diff.target {
            Some(target) => format!("edited in {}", tilde(target)),
            None => format!("{} → {}", short_id(diff.before), short_id(diff.after)),
        };
        ui.out(
            Line::new()
                .styled(BOLD, &diff.skill)
                .styled(DIM, format_args!(" ({subject})")),
        );
        for file in &diff.files {
            show_file(ui, &diff.skill, file);
        }
    }
}

fn short_id(tree: Option<TreeId>) -> String {
    match tree {
        Some(tree) => format!("{tree:.12}"),
        None => "nothing".into(),
    }
}

fn show_file(ui: &Ui, skill: &SkillId, file: &FileChange) {
    let path = format!("{skill}/{}", file.path);
    let patch = file.patch.as_deref().unwrap_or_default();
    if patch.is_empty() {
        ui.out_styled(BOLD, format_args!("{}: {path}", file.change));
        return;
    }
    match file.change {
        FileChangeKind::Added => ui.out_styled(BOLD, "--- /dev/null"),
        _ => ui.out_styled(BOLD, format_args!("--- a/{path}")),
    }
    match file.change {
        FileChangeKind::Deleted => ui.out_styled(BOLD, "+++ /dev/null"),
        _ => ui.out_styled(BOLD, format_args!("+++ b/{path}")),
    }
    hunks(ui, patch);
}

/// Prints the changes to one file that is no part of a skill.
pub(in crate::cli) fn patch(ui: &Ui, path: &str, patch: &str) {
    ui.out_styled(BOLD, path);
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
