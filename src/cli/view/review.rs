//! Prints a pool's changes as Markdown, for a pull request. All text that comes from a skill is put
//! in code spans or blocks, where it cannot be markup.

use super::membership::{describe_key, describe_member};
use super::skill_change::describe_skill;
use crate::cli::ui::Ui;
use crate::folder::compare::FileChange;
use crate::ops::share::pool::PoolReview;
use crate::plan::change::Change;
use crate::skill::SkillId;
use crate::util::text::{backticks, code};

pub(in crate::cli) fn show(ui: &Ui, review: &PoolReview) {
    ui.out("## Catalog changes");
    ui.out("");
    for problem in &review.problems {
        ui.out(format!("- **Cannot be committed:** {}", code(problem)));
    }
    for change in &review.changes {
        show_change(ui, change);
    }
    if review.problems.is_empty() && review.changes.is_empty() {
        ui.out("None.");
    }

    for effect in &review.membership {
        ui.out("");
        ui.out(format!("### Members of the {}", effect.subject));
        ui.out("");
        for change in &effect.skills {
            let (sign, note) = describe_member(change);
            ui.out(format!(
                "- {}",
                code(&format!("{sign} {} ({note})", change.id))
            ));
        }
    }
    for diff in &review.diffs {
        for file in &diff.files {
            show_file(ui, &diff.skill, file);
        }
    }
}

fn show_change(ui: &Ui, change: &Change) {
    match change {
        Change::Skill(change) => {
            let mut line = format!("- {} {}", change.action, code(change.skill.as_str()));
            let description = describe_skill(change);
            if !description.is_empty() {
                line += &format!(" {}", code(&description));
            }
            ui.out(line);
        }
        Change::Record(change) => {
            ui.out(format!(
                "- {} {}",
                change.action,
                code(&change.path.to_string())
            ));
            for key in &change.keys {
                ui.out(format!("  - {}", code(&describe_key(key))));
            }
        }
        _ => {}
    }
}

fn show_file(ui: &Ui, skill: &SkillId, file: &FileChange) {
    ui.out("");
    ui.out(format!(
        "### {} ({})",
        code(&format!("{skill}/{}", file.path)),
        file.change
    ));
    if let Some(patch) = &file.patch
        && !patch.is_empty()
    {
        let fence = backticks(patch, 3);
        ui.out("");
        ui.out(format!("{fence}diff"));
        for line in patch.lines() {
            ui.out(line);
        }
        ui.out(fence);
    }
}
