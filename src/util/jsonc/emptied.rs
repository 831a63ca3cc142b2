//! Clears away the objects and lists that were made only to hold an entry of ours.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{JsonPath, JsonText};
use crate::util::diff::Diff;
use crate::util::encoding::split_bom;

/// The keys that lead to an object or a list. With no key, it is the whole file.
pub(crate) type Keys = Vec<String>;

/// Brings `made`, the objects and lists that were made for our entries, up to date with `edit`.
pub(crate) fn note_made(edit: Diff<&str>, made: &mut BTreeSet<Keys>) {
    fn collect(before: Option<&Value>, after: &Value, keys: &Keys, made: &mut BTreeSet<Keys>) {
        for (key, new) in after.as_object().into_iter().flatten() {
            let inner = with_key(keys, key);
            let old = before.and_then(|before| before.get(key));
            collect(old, new, &inner, made);
            if old.is_none() && (new.is_object() || new.is_array()) {
                made.insert(inner);
            }
        }
    }

    let Some(json) = parse_both(edit) else {
        return;
    };
    // One that was there, empty, is the user's, even if we once made another in its place.
    for keys in changed_keys(&json) {
        let place = JsonPath::of(&keys);
        if json.before.is_bare(&place) || json.before.get(&place).is_none() {
            made.remove(&keys);
        }
    }
    let roots = roots_of(&json);
    collect(Some(&roots.before), &roots.after, &Keys::new(), made);
}

/// Returns the text after an edit without those of the objects and lists `made` that the edit has
/// left with nothing. It is empty if that goes for the whole file. Text that is not JSON stays as it is.
pub(crate) fn without_emptied(edit: Diff<&str>, made: &BTreeSet<Keys>) -> String {
    let Some(json) = parse_both(edit) else {
        return edit.after.into();
    };
    let changed = changed_keys(&json);
    let mut json = json.after;
    for keys in changed.iter().filter(|keys| made.contains(*keys)) {
        let place = JsonPath::of(keys);
        if !json.is_bare(&place) {
            continue;
        }
        if keys.is_empty() && json.as_str().replace(char::is_whitespace, "") == "{}" {
            return String::new();
        }
        json.remove(&place);
    }
    let (bom, _) = split_bom(edit.after);
    format!("{bom}{}", json.as_str())
}

fn with_key(keys: &Keys, key: &str) -> Keys {
    let mut inner = keys.clone();
    inner.push(key.into());
    inner
}

fn roots_of(json: &Diff<JsonText>) -> Diff<Value> {
    json.as_ref()
        .map(|json| json.get(&JsonPath::default()).unwrap_or_default())
}

fn parse_both(edit: Diff<&str>) -> Option<Diff<JsonText>> {
    edit.try_map(|text| JsonText::parse_json5(split_bom(text).1))
        .ok()
}

/// Lists the values that both sides have, and that differ. Each comes before the object that holds it.
fn changed_keys(json: &Diff<JsonText>) -> Vec<Keys> {
    fn collect(before: &Value, after: &Value, keys: Keys, changed: &mut Vec<Keys>) {
        if before == after {
            return;
        }
        for (key, new) in after.as_object().into_iter().flatten() {
            if let Some(old) = before.get(key) {
                collect(old, new, with_key(&keys, key), changed);
            }
        }
        changed.push(keys);
    }

    let roots = roots_of(json);
    let mut changed = Vec::new();
    collect(&roots.before, &roots.after, Keys::new(), &mut changed);
    changed
}
