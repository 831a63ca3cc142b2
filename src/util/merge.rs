//! Three-way merging of TOML records, key by key.

use std::collections::BTreeSet;

use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use super::document::unplaced;

/// One side of a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What was here.
    Ours,
    /// What comes in.
    Theirs,
}

/// Notes for people, over which no merge should stop.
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

fn merge_table(
    base: &dyn TableLike,
    ours: &mut dyn TableLike,
    theirs: &dyn TableLike,
    prefer: Side,
    prefix: &str,
    conflicts: &mut Vec<String>,
) {
    let keys: BTreeSet<_> = base.iter().chain(theirs.iter()).map(|(key, _)| key).collect();
    for key in keys {
        let (old, mine, new) = (base.get(key), ours.get(key), theirs.get(key));
        let all = |test: fn(&Item) -> bool| [old, mine, new].into_iter().flatten().all(test);
        let takes_theirs = if meaning(old) == meaning(new) || meaning(mine) == meaning(new) {
            false
        } else if meaning(old) == meaning(mine) {
            true
        } else if all(|item| item.as_table_like().is_some_and(|table| !is_observation(table))) {
            let empty = Table::new();
            let [old, new] =
                [old, new].map(|item| item.and_then(Item::as_table_like).unwrap_or(&empty));
            if let Some(mine) = ours.entry(key).or_insert_with(toml_edit::table).as_table_like_mut()
            {
                merge_table(old, mine, new, prefer, &format!("{prefix}{key}."), conflicts);
            }
            drop_if_empty(ours, key);
            continue;
        } else if all(|item| {
            item.as_array().is_some_and(|array| array.iter().all(|value| value.is_str()))
        }) {
            let merged = merge_sets([old, mine, new].map(members));
            ours.insert(key, toml_edit::value(merged));
            drop_if_empty(ours, key);
            continue;
        } else if REMARKS.contains(&key) && all(Item::is_str) {
            // The same choice on every machine.
            meaning(new) > meaning(mine)
        } else {
            conflicts.push(format!("{prefix}{key}"));
            prefer == Side::Theirs
        };
        match new {
            Some(new) if takes_theirs => _ = ours.insert(key, unplaced(new.clone())),
            None if takes_theirs => _ = ours.remove(key),
            _ => {}
        }
    }
}

/// A table about one tree is one fact, and half of it from each side would be false.
fn is_observation(table: &dyn TableLike) -> bool {
    table.contains_key("tree")
}

fn drop_if_empty(table: &mut dyn TableLike, key: &str) {
    if matches!(meaning(table.get(key)).as_deref(), Some("{}" | "[]")) {
        table.remove(key);
    }
}

fn members(item: Option<&Item>) -> BTreeSet<String> {
    item.and_then(Item::as_array)
        .into_iter()
        .flatten()
        .filter_map(|value| value.as_str().map(String::from))
        .collect()
}

fn merge_sets([base, ours, theirs]: [BTreeSet<String>; 3]) -> Array {
    ours.union(&theirs)
        .filter(|member| {
            !base.contains(*member) || (ours.contains(*member) && theirs.contains(*member))
        })
        .collect()
}

/// An item without its layout. Which commit a tree was first seen in makes no difference.
fn meaning(item: Option<&Item>) -> Option<String> {
    let item = item?;
    if let Some(table) = item.as_table_like() {
        let facts = table.iter().filter(|(key, _)| !(is_observation(table) && *key == "commit"));
        return Some(format!(
            "{:?}",
            facts.map(|(key, item)| (key, meaning(Some(item)))).collect::<BTreeSet<_>>()
        ));
    }
    Some(match (item.as_str(), item.as_array()) {
        (Some(text), _) => format!("{text:?}"),
        (_, Some(array)) => format!(
            "{:?}",
            array
                .iter()
                .map(|value| meaning(Some(&Item::Value(value.clone()))))
                .collect::<Vec<_>>()
        ),
        _ => item
            .as_value()
            .map_or_else(|| item.to_string(), |value| value.clone().decorated("", "").to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, ours: &str, theirs: &str) -> (Option<String>, Vec<String>) {
        let [base, mut ours, theirs] =
            [base, ours, theirs].map(|text| text.parse::<DocumentMut>().unwrap());
        let conflicts = merge_toml(&base, &mut ours, &theirs, Side::Theirs);
        (meaning(Some(ours.as_item())), conflicts)
    }

    #[test]
    fn different_keys_and_members_merge() {
        let outcome = merged(
            "a = 1\n[r]\nx = ['p', 'q']",
            "a = 2\n[r]\nx = ['p', 'q', 'r']",
            "a = 1\nb = 1\n[r]\nx = ['q']\ny = ['s']",
        );
        assert_eq!(outcome, merged("", "", "a = 2\nb = 1\n[r]\nx = ['q', 'r']\ny = ['s']"));
        assert_eq!(
            merged("[r]\nx = ['p']", "", "[r]\nx = ['p', 'q']"),
            merged("", "", "[r]\nx = ['q']")
        );
    }

    #[test]
    fn an_observation_is_never_mixed() {
        let base = "[o]\ntree = 'a'\npath = 'p'";
        assert_eq!(
            merged(base, "[o]\ntree = 'b'\npath = 'p'", "[o]\ntree = 'a'\npath = 'q'").1,
            ["o"]
        );
        assert!(
            merged(base, "[o]\ntree = 'b'\ncommit = '1'", "[o]\ntree = 'b'\ncommit = '2'")
                .1
                .is_empty()
        );
    }
}
