//! How a plan changes records and members.

use serde_json::Value;

use super::joined;
use crate::catalog::Membership;
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED, YELLOW, shorten};
use crate::cli::ui::{FEW, Ui};
use crate::curate::KeyChange;
use crate::curate::effects::{Effect, MemberChange};
use crate::util::notice::pluralize;

/// A list tells what it gains and loses, and any other value what it becomes.
pub(super) fn describe_key(KeyChange { key, before, after, .. }: &KeyChange) -> String {
    let plain = |value: &Value| {
        shorten(&value.as_str().map_or_else(|| value.to_string(), String::from), 72)
    };
    let only = |sign: &str, side: &Value, other: &Value| -> Vec<String> {
        let is_shared = |item: &&Value| other.as_array().is_some_and(|other| other.contains(item));
        side.as_array()
            .into_iter()
            .flatten()
            .filter(|item| !is_shared(item))
            .map(|item| format!("{sign}{}", plain(item)))
            .collect()
    };
    match (before, after) {
        (Value::Array(_), _) | (_, Value::Array(_)) => format!(
            "{key}: {}",
            joined([only("+", after, before), only("-", before, after)].concat())
        ),
        (Value::Null, _) => format!("{key}: {}", plain(after)),
        (_, Value::Null) => format!("{key}: unset"),
        _ => format!("{key}: {} → {}", plain(before), plain(after)),
    }
}

/// Its sign, and its trees and reasons.
pub(super) fn describe_member(change: &MemberChange) -> (&'static str, String) {
    let tree = |side: &Option<Membership>| {
        side.as_ref().filter(|side| side.member).and_then(|side| side.tree)
    };
    let reasons = |side: &Option<Membership>| side.as_ref().map(|side| side.reasons.join("; "));
    let now = reasons(&change.after)
        .unwrap_or_else(|| format!("no longer {}", reasons(&change.before).unwrap_or_default()));
    match (tree(&change.before), tree(&change.after)) {
        (None, Some(after)) => ("+", format!("{after:.8}; {now}")),
        (Some(before), None) => ("-", format!("{before:.8}; {now}")),
        (Some(before), Some(after)) if before != after => {
            ("~", format!("{before:.8} → {after:.8}; {now}"))
        }
        (Some(_), Some(_)) => ("=", format!("stays; {now}")),
        (None, None) => ("=", format!("stays out; {now}")),
    }
}

pub(super) fn show(ui: &Ui, effects: &[Effect]) {
    for effect in effects {
        ui.out(Line::new().text("Members of the ").styled(BOLD, &effect.subject));
        let rows: Vec<_> =
            effect.skills.iter().map(|change| (&change.id, describe_member(change))).collect();
        for (sign, style) in [("+", GREEN), ("~", YELLOW), ("-", RED), ("=", DIM)] {
            let rows: Vec<_> = rows.iter().filter(|(_, (own, _))| *own == sign).collect();
            let shown = ui.at_most(rows.len(), FEW);
            for (id, (_, note)) in &rows[..shown] {
                ui.out(
                    Line::new()
                        .styled(style, format_args!("  {sign} "))
                        .text(id)
                        .styled(DIM, format_args!(" ({note})")),
                );
            }
            if shown < rows.len() {
                let rest = pluralize(rows.len() - shown, "more skill");
                ui.out(
                    Line::new()
                        .styled(style, format_args!("  {sign} "))
                        .styled(DIM, format_args!("{rest}; `--verbose` lists them all")),
                );
            }
        }
    }
}
