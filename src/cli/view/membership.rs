//! Describes how a plan changes the keys of records, and the members of sets, roles and targets.

use std::collections::BTreeMap;

use serde_json::Value;

use super::joined;
use crate::catalog::Membership;
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED, YELLOW, shorten};
use crate::cli::ui::{FEW, Ui};
use crate::curate::KeyChange;
use crate::curate::effects::{Effect, MemberChange};
use crate::object::TreeId;
use crate::util::notice::pluralize;

/// Describes a changed key: for a list, the items that it gains and loses, and for any other value,
/// what it becomes.
pub(super) fn describe_key(change: &KeyChange) -> String {
    let KeyChange {
        key, before, after, ..
    } = change;
    if before.is_array() || after.is_array() {
        let gained = items_only_in(after, before).map(|item| format!("+{}", short_value(item)));
        let lost = items_only_in(before, after).map(|item| format!("-{}", short_value(item)));
        format!("{key}: {}", joined(gained.chain(lost)))
    } else if before.is_null() {
        format!("{key}: {}", short_value(after))
    } else if after.is_null() {
        format!("{key}: unset")
    } else {
        format!("{key}: {} → {}", short_value(before), short_value(after))
    }
}

/// Returns the items of `list` that `other` lacks. A value that is no array has no items.
fn items_only_in<'a>(list: &'a Value, other: &'a Value) -> impl Iterator<Item = &'a Value> {
    let items = |value: &'a Value| value.as_array().map(Vec::as_slice).unwrap_or_default();
    let other = items(other);
    items(list).iter().filter(move |item| !other.contains(item))
}

fn short_value(value: &Value) -> String {
    const WIDTH: usize = 72;
    match value {
        Value::String(text) => shorten(text, WIDTH),
        _ => shorten(&value.to_string(), WIDTH),
    }
}

/// Returns the skill's tree, if the skill is a member.
fn member_tree(membership: Option<&Membership>) -> Option<TreeId> {
    membership.filter(|membership| membership.member)?.tree
}

/// Returns the sign of a change (`+`, `-`, `~` or `=`), and a note with its trees and reasons.
pub(super) fn describe_member(change: &MemberChange) -> (&'static str, String) {
    let why = match (&change.before, &change.after) {
        (_, Some(after)) => after.reasons.join("; "),
        (Some(before), None) => format!("no longer {}", before.reasons.join("; ")),
        (None, None) => "no longer ".into(),
    };
    match (
        member_tree(change.before.as_ref()),
        member_tree(change.after.as_ref()),
    ) {
        (None, Some(after)) => ("+", format!("{after:.8}; {why}")),
        (Some(before), None) => ("-", format!("{before:.8}; {why}")),
        (Some(before), Some(after)) if before != after => {
            ("~", format!("{before:.8} → {after:.8}; {why}"))
        }
        (Some(_), Some(_)) => ("=", format!("stays; {why}")),
        (None, None) => ("=", format!("stays out; {why}")),
    }
}

pub(super) fn show(ui: &Ui, effects: &[Effect]) {
    for effect in effects {
        ui.out(
            Line::new()
                .text("Members of the ")
                .styled(BOLD, &effect.subject),
        );
        let mut by_sign = BTreeMap::<_, Vec<_>>::new();
        for change in &effect.skills {
            let (sign, note) = describe_member(change);
            by_sign.entry(sign).or_default().push((&change.id, note));
        }

        for (sign, style) in [("+", GREEN), ("~", YELLOW), ("-", RED), ("=", DIM)] {
            let Some(rows) = by_sign.get(sign) else {
                continue;
            };
            let start = Line::new().styled(style, format_args!("  {sign} "));
            let (shown, hidden) = rows.split_at(ui.at_most(rows.len(), FEW));
            for (id, note) in shown {
                ui.out(
                    start
                        .clone()
                        .text(id)
                        .styled(DIM, format_args!(" ({note})")),
                );
            }
            if !hidden.is_empty() {
                let rest = pluralize(hidden.len(), "more skill");
                ui.out(start.styled(DIM, format_args!("{rest}; `--verbose` lists them all")));
            }
        }
    }
}
