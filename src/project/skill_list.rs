//! Edits a TOML array of skill ids, keeping each comment with the line that it is on.
//!
//! `toml_edit` stores the white space and comments between two items as the prefix of the second.
//! This file calls that text a gap. A comment at the end of a line thus begins the next gap.

use toml_edit::{Array, Value};

use crate::skill::SkillId;

/// Inserts `skill` in sorted order. It gets a line of its own, so that branches merge cleanly,
/// unless the user has written the list on one line.
pub(super) fn insert(list: &mut Array, skill: &SkillId) {
    let at = list
        .iter()
        .position(|other| other.as_str() > Some(skill.as_str()))
        .unwrap_or(list.len());
    if !list.is_empty() && !list.to_string().contains('\n') {
        list.insert(at, skill.as_str());
        list.fmt();
        return;
    }
    let gap = gap_before(list, at);
    let (comment, rest) = split_at_line_end(&gap);
    set_gap_before(list, at, if rest.is_empty() { "\n" } else { rest });
    let item = Value::from(skill.as_str()).decorated(format!("{comment}\n    "), "");
    list.insert_formatted(at, item);
    list.set_trailing_comma(true);
}

/// Removes every occurrence of `skill`, with the comment at the end of its line.
pub(super) fn remove(list: &mut Array, skill: &SkillId) {
    while let Some(at) = position(list, skill) {
        let before = gap_before(list, at);
        let after = gap_before(list, at + 1);
        list.remove(at);
        if let Some((above, _indent)) = before.rsplit_once('\n') {
            let (_comment, below) = split_at_line_end(&after);
            set_gap_before(list, at, &format!("{above}{below}"));
        } else if at < list.len() {
            set_gap_before(list, at, &before);
        }
    }
}

fn position(list: &Array, skill: &SkillId) -> Option<usize> {
    list.iter()
        .position(|value| value.as_str() == Some(skill.as_str()))
}

/// Returns the gap before the item `at` or, past the last item, before the closing bracket.
fn gap_before(list: &Array, at: usize) -> String {
    let gap = match list.get(at) {
        Some(value) => value.decor().prefix(),
        None => Some(list.trailing()),
    };
    gap.and_then(|gap| gap.as_str()).unwrap_or_default().into()
}

fn set_gap_before(list: &mut Array, at: usize, gap: &str) {
    match list.get_mut(at) {
        Some(value) => value.decor_mut().set_prefix(gap),
        None => list.set_trailing(gap),
    }
}

/// Splits a gap into the comment that ends the previous item's line, and the rest.
fn split_at_line_end(gap: &str) -> (&str, &str) {
    let (comment, rest) = gap.split_at(gap.find(['\r', '\n']).unwrap_or(gap.len()));
    (comment.trim_end(), rest)
}
