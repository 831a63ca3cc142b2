//! A pool's changes as Markdown, for a pull request. All that a skill says stays in code.

use super::membership::{describe_key, describe_member};
use super::plan::describe_skill;
use crate::cli::ui::Ui;
use crate::ops::share::pool::PoolReview;
use crate::plan::change::Change;
use crate::util::text::{backticks, code};

pub(in crate::cli) fn show(ui: &Ui, review: &PoolReview) {
    ui.out("## Catalog changes");
    ui.out("");
    for problem in &review.problems {
        ui.out(format!("- **Cannot be committed:** {}", code(problem)));
    }
    for change in &review.changes {
        match change {
            Change::Skill(change) => ui.out(
                format!(
                    "- {} {} {}",
                    change.action.to_string(),
                    code(change.skill.as_str()),
                    Some(describe_skill(change))
                        .filter(|text| !text.is_empty())
                        .map(|text| code(&text))
                        .unwrap_or_default()
                )
                .trim_end(),
            ),
            Change::Record(change) => {
                ui.out(format!("- {} {}", change.action, code(&change.path.to_string())));
                change
                    .keys
                    .iter()
                    .for_each(|key| ui.out(format!("  - {}", code(&describe_key(key)))));
            }
            _ => {}
        }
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
            ui.out(format!("- {}", code(&format!("{sign} {} ({note})", change.id))));
        }
    }
    for (diff, file) in
        review.diffs.iter().flat_map(|diff| diff.files.iter().map(move |file| (diff, file)))
    {
        ui.out("");
        ui.out(format!(
            "### {} ({})",
            code(&format!("{}/{}", diff.skill, file.path)),
            file.change.to_string()
        ));
        if let Some(patch) = file.patch.as_ref().filter(|patch| !patch.is_empty()) {
            let fence = backticks(patch, 3);
            ui.out("");
            ui.out(format!("{fence}diff"));
            patch.lines().for_each(|line| ui.out(line));
            ui.out(fence);
        }
    }
}
