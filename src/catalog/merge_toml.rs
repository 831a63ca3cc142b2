//! Merges two versions of a catalog record, key by key.

use std::collections::BTreeSet;

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use crate::util::document::without_position;
use crate::util::merge3::{Merge3, Side};

/// Keys that hold notes for people. A difference in these never counts as a conflict.
const REMARKS: [&str; 3] = ["reason", "rejected", "investigating"];

/// Merges into `ours`, and returns the keys that both sides changed differently. Those get the
/// value of `prefer`.
pub(crate) fn merge_toml(
    base: &DocumentMut,
    ours: &mut DocumentMut,
    theirs: &DocumentMut,
    prefer: Side,
) -> Vec<String> {
    let mut conflicts = Vec::new();
    merge_table(
        base.as_table(),
        ours.as_table_mut(),
        theirs.as_table(),
        prefer,
        "",
        &mut conflicts,
    );
    conflicts
}

/// Merges one table into `ours`. `prefix` is the table's dotted path, for naming conflicts.
fn merge_table(
    base: &dyn TableLike,
    ours: &mut dyn TableLike,
    theirs: &dyn TableLike,
    prefer: Side,
    prefix: &str,
    conflicts: &mut Vec<String>,
) {
    let keys: BTreeSet<_> = base
        .iter()
        .chain(theirs.iter())
        .map(|(key, _)| key)
        .collect();
    for key in keys {
        let items = Merge3::new(base.get(key), ours.get(key), theirs.get(key));
        let forms = items.map(canonical_form);
        let all_are = |test: fn(&Item) -> bool| items.iter().all(|item| item.is_none_or(test));

        let winner = if let Some(side) = forms.trivial_winner() {
            side
        } else if all_are(is_mergeable_table) {
            let empty = Table::new();
            let base = base
                .get(key)
                .and_then(Item::as_table_like)
                .unwrap_or(&empty);
            let theirs = theirs
                .get(key)
                .and_then(Item::as_table_like)
                .unwrap_or(&empty);
            let child = ours.entry(key).or_insert_with(toml_edit::table);
            if let Some(child) = child.as_table_like_mut() {
                merge_table(
                    base,
                    child,
                    theirs,
                    prefer,
                    &format!("{prefix}{key}."),
                    conflicts,
                );
            }
            drop_if_empty(ours, key);
            continue;
        } else if all_are(is_string_array) {
            let merged = Array::from_iter(items.map(members).merge_sets());
            ours.insert(key, toml_edit::value(merged));
            drop_if_empty(ours, key);
            continue;
        } else if REMARKS.contains(&key) && all_are(Item::is_str) {
            // The greater text wins, so that every machine makes the same choice.
            if forms.theirs > forms.ours {
                Side::Theirs
            } else {
                Side::Ours
            }
        } else {
            conflicts.push(format!("{prefix}{key}"));
            prefer
        };

        if winner == Side::Theirs {
            match theirs.get(key) {
                Some(item) => ours.insert(key, without_position(item.clone())),
                None => ours.remove(key),
            };
        }
    }
}

fn is_mergeable_table(item: &Item) -> bool {
    item.as_table_like()
        .is_some_and(|table| !is_observation(table))
}

fn is_string_array(item: &Item) -> bool {
    item.as_array()
        .is_some_and(|array| array.iter().all(Value::is_str))
}

/// Whether a table states a fact about one tree. Such a table is merged whole, since half of it
/// from each side would be false.
fn is_observation(table: &dyn TableLike) -> bool {
    table.contains_key("tree")
}

fn drop_if_empty(table: &mut dyn TableLike, key: &str) {
    if matches!(canonical_form(table.get(key)).as_deref(), Some("{}" | "[]")) {
        table.remove(key);
    }
}

fn members(item: Option<&Item>) -> BTreeSet<String> {
    let Some(array) = item.and_then(Item::as_array) else {
        return BTreeSet::new();
    };
    array
        .iter()
        .filter_map(Value::as_str)
        .map(String::from)
        .collect()
}

/// Renders an item without its layout, for comparing. An observation's `commit` is left out: it
/// does not matter in which commit a tree was first seen.
fn canonical_form(item: Option<&Item>) -> Option<String> {
    let item = item?;
    let form = if let Some(table) = item.as_table_like() {
        let entries: BTreeSet<_> = table
            .iter()
            .filter(|(key, _)| !(is_observation(table) && *key == "commit"))
            .map(|(key, item)| (key, canonical_form(Some(item))))
            .collect();
        format!("{entries:?}")
    } else if let Some(text) = item.as_str() {
        format!("{text:?}")
    } else if let Some(array) = item.as_array() {
        let elements: Vec<_> = array
            .iter()
            .map(|value| canonical_form(Some(&Item::Value(value.clone()))))
            .collect();
        format!("{elements:?}")
    } else if let Some(value) = item.as_value() {
        value.clone().decorated("", "").to_string()
    } else {
        item.to_string()
    };
    Some(form)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, ours: &str, theirs: &str) -> (Option<String>, Vec<String>) {
        let Merge3 {
            base,
            mut ours,
            theirs,
        } = Merge3::new(base, ours, theirs).map(|text| text.parse::<DocumentMut>().unwrap());
        let conflicts = merge_toml(&base, &mut ours, &theirs, Side::Theirs);
        (canonical_form(Some(ours.as_item())), conflicts)
    }

    #[test]
    fn different_keys_and_members_merge() {
        let outcome = merged(
            "a = 1\n[r]\nx = ['p', 'q']",
            "a = 2\n[r]\nx = ['p', 'q', 'r']",
            "a = 1\nb = 1\n[r]\nx = ['q']\ny = ['s']",
        );
        assert_eq!(
            outcome,
            merged("", "", "a = 2\nb = 1\n[r]\nx = ['q', 'r']\ny = ['s']")
        );
        assert_eq!(
            merged("[r]\nx = ['p']", "", "[r]\nx = ['p', 'q']"),
            merged("", "", "[r]\nx = ['q']")
        );
    }

    #[test]
    fn an_observation_is_never_mixed() {
        let base = "[o]\ntree = 'a'\npath = 'p'";
        assert_eq!(
            merged(
                base,
                "[o]\ntree = 'b'\npath = 'p'",
                "[o]\ntree = 'a'\npath = 'q'"
            )
            .1,
            ["o"]
        );
        assert!(
            merged(
                base,
                "[o]\ntree = 'b'\ncommit = '1'",
                "[o]\ntree = 'b'\ncommit = '2'"
            )
            .1
            .is_empty()
        );
    }
}
