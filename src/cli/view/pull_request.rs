//! Writes what a branch changes in a project's skills as the Markdown text of a pull request.
//!
//! All that comes from a skill, a source or a lock is put into code spans and code blocks, where a forge
//! renders no markup, loads no image and notifies nobody.

use itertools::Itertools as _;

use super::branch::{lines, remarks, source, version};
use crate::catalog::short_version;
use crate::folder::compare::FileChange;
use crate::ops::project::review::{BranchReview, PinReview};
use crate::util::notice::pluralize;
use crate::util::printable;
use crate::util::text::{backticks, code, one_line};

/// GitHub takes 65,536 characters. This counts bytes, and leaves room for the closing note.
const MAX_SIZE: usize = 64_000;
/// The most that the table may take of that.
const MAX_TABLE: usize = 16_000;
const MAX_LISTED: usize = 10;
/// A diff with less room than this is left out rather than cut.
const MIN_DIFF: usize = 400;

/// Returns the text. The table comes first, then what needs attention, and the diffs get what room is left.
pub(in crate::cli) fn text(review: &BranchReview) -> String {
    let mut text = String::new();
    for need in review.needs.iter().take(MAX_LISTED) {
        text += &format!("**Incomplete:** {}\n\n", quote(&need.message));
    }
    if !review.changed_rules.is_empty() {
        text += &format!(
            "**This changes the project's rules:** {}\n\n",
            review.changed_rules.iter().map(|key| quote(key)).join(", ")
        );
    }
    if review.skills.is_empty() {
        return text + "No pin has changed.\n";
    }
    let mut is_whole = add_table(&mut text, &review.skills);

    let mut room = MAX_SIZE - text.len();
    let mut sections = vec![String::new(); review.skills.len()];
    // If not all fit, those that ask for something new must.
    let by_urgency = review
        .skills
        .iter()
        .zip(&mut sections)
        .sorted_by_key(|(skill, _)| concerns(skill).is_empty());
    for (skill, section) in by_urgency {
        let whole = section_of(skill);
        if whole.len() <= room {
            room -= whole.len();
            *section = whole;
        } else {
            is_whole = false;
        }
    }

    // The smallest diffs go first, so that what they do not use is shared among the larger ones.
    let mut diffs: Vec<_> = review
        .skills
        .iter()
        .map(patch_of)
        .zip(&mut sections)
        .collect();
    diffs.retain(|(patch, section)| !patch.is_empty() && !section.is_empty());
    diffs.sort_by_key(|(patch, _)| patch.len());
    let count = diffs.len();
    for (index, (patch, section)) in diffs.into_iter().enumerate() {
        let mut folded = folded(&patch, "Diff");
        let share = room / (count - index);
        if folded.len() > share {
            is_whole = false;
            folded = folded_start(&patch, share).unwrap_or_default();
        }
        room -= folded.len();
        *section += &folded;
    }

    text += &sections.concat();
    if !is_whole {
        let command = format!(
            "skillstow diff --project --base {}",
            short_version(&review.base)
        );
        text += &format!("\n**Not all fits here.** `{command}` shows the rest.\n");
    }
    text
}

/// Returns whether all rows have fitted.
fn add_table(text: &mut String, skills: &[PinReview]) -> bool {
    let urgent = skills
        .iter()
        .filter(|skill| !concerns(skill).is_empty())
        .count();
    *text += &format!("This changes {}", pluralize(skills.len(), "skill"));
    if urgent > 0 {
        *text += &format!(", with something new to look at in {urgent}");
    }
    *text += ".\n\n| Skill | Source | Version | Lines | Look at |\n|---|---|---|---|---|\n";
    for skill in skills
        .iter()
        .sorted_by_key(|skill| concerns(skill).is_empty())
    {
        let cells = [
            quote(skill.id.as_str()),
            source(skill, quote_in_table),
            version(skill, quote_in_table),
            lines(skill),
            concerns(skill).join(", "),
        ];
        let row = format!("| {} |\n", cells.join(" | "));
        if text.len() + row.len() > MAX_TABLE {
            return false;
        }
        *text += &row;
    }
    true
}

/// Names in a word each what is new about `skill`, besides its text.
fn concerns(skill: &PinReview) -> Vec<&'static str> {
    let mut concerns = Vec::new();
    if skill.has_new_source && skill.before.is_none() {
        concerns.push("source");
    }
    if let (Some(old), Some(new)) = (&skill.before, &skill.after) {
        if old.source != new.source {
            concerns.push("source");
        } else if skill.is_rewritten || (old.version == new.version && old.commit != new.commit) {
            concerns.push("history");
        }
        if old.license != new.license {
            concerns.push("licence");
        }
    }
    for (kind, _) in skill.diff.iter().flat_map(|diff| diff.requests.kinds()) {
        concerns.push(if kind == "executables" {
            "scripts"
        } else {
            kind
        });
    }
    if !skill.findings.is_empty() {
        concerns.push("findings");
    }
    concerns
}

/// Returns the heading, remarks, findings and commits of `skill`, or nothing if there is nothing to say.
fn section_of(skill: &PinReview) -> String {
    let mut items = remarks(skill, quote);
    for finding in skill
        .findings
        .iter()
        .sorted_by_key(|finding| std::cmp::Reverse(finding.severity))
        .take(MAX_LISTED)
    {
        items.push(format!(
            "New finding {}: {}",
            quote(finding.rule()),
            quote(&finding.to_string())
        ));
    }
    if skill.findings.len() > MAX_LISTED {
        items.push(format!(
            "… and {}",
            pluralize(skill.findings.len() - MAX_LISTED, "more finding")
        ));
    }
    if !skill.commits.is_empty() {
        let mut item = format!("{} upstream:", pluralize(skill.commits.len(), "commit"));
        for commit in skill.commits.iter().take(MAX_LISTED) {
            item += &format!(
                "\n  - {}",
                quote(&format!("{} {}", short_version(&commit.id), commit.subject))
            );
        }
        items.push(item);
    }
    if items.is_empty() && patch_of(skill).is_empty() {
        return String::new();
    }
    let list = items.iter().map(|item| format!("- {item}\n")).join("");
    format!("\n### {}\n\n{list}", quote(skill.id.as_str()))
}

fn patch_of(skill: &PinReview) -> String {
    if skill.after.is_none() {
        return String::new();
    }
    let files = skill.diff.iter().flat_map(|diff| &diff.files);
    let mut text = String::new();
    for FileChange {
        path,
        change,
        patch,
        ..
    } in files
    {
        text += &format!("=== {change}: {}\n", printable::escape(&path.to_string()));
        for line in patch.as_deref().unwrap_or_default().lines() {
            text += &printable::escape(line);
            text.push('\n');
        }
    }
    text
}

fn folded(patch: &str, summary: &str) -> String {
    let fence = backticks(patch, 3);
    format!(
        "\n<details><summary>{summary}</summary>\n\n{fence}diff\n{patch}{fence}\n\n</details>\n"
    )
}

/// Folds as many whole lines of `patch` as fit into `room`.
fn folded_start(patch: &str, room: usize) -> Option<String> {
    const SUMMARY: &str = "The start of the diff, which is too long";
    let frame = folded(patch, SUMMARY).len() - patch.len();
    let room = room.checked_sub(frame).filter(|room| *room >= MIN_DIFF)?;
    let end = patch.as_bytes()[..room.min(patch.len())]
        .iter()
        .rposition(|byte| *byte == b'\n')?;
    Some(folded(&patch[..=end], SUMMARY))
}

fn quote(text: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    code(&printable::escape(&one_line(text, MAX_CHARACTERS)))
}

/// A table's row is split at each bar before its code spans are read.
fn quote_in_table(text: &str) -> String {
    quote(&text.replace('|', "%7C"))
}
