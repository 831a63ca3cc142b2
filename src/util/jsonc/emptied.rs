//! Clears away the objects and lists that were made only to hold an entry of ours.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{JsonPath, JsonText};
use crate::util::diff::Diff;
use crate::util::encoding::split_bom;

/// The keys that lead to an object or a list. With no key, it is the whole file.
pub(crate) type Keys = Vec<String>;

/// Returns the objects and lists that are empty before an edit, and that the edit fills.
pub(crate) fn filled_by(edit: Diff<&str>) -> Vec<Keys> {
    let Some(json) = parse_both(edit) else {
        return Vec::new();
    };
    let mut changed = changed_keys(&json);
    changed.retain(|keys| {
        let place = JsonPath::of(keys);
        json.before.is_bare(&place) || json.before.get(&place).is_none()
    });
    changed
}

/// Returns the text after an edit without the objects and lists that the edit has left with nothing,
/// except those that are `kept`. It is empty if that goes for the whole file. Text that is not JSON
/// stays as it is.
pub(crate) fn without_emptied(edit: Diff<&str>, kept: &BTreeSet<Keys>) -> String {
    let Some(json) = parse_both(edit) else {
        return edit.after.into();
    };
    let changed = changed_keys(&json);
    let mut json = json.after;
    for keys in changed.iter().filter(|keys| !kept.contains(*keys)) {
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
                let inner = [&keys[..], std::slice::from_ref(key)].concat();
                collect(old, new, inner, changed);
            }
        }
        changed.push(keys);
    }

    let roots = json
        .as_ref()
        .map(|json| json.get(&JsonPath::default()).unwrap_or_default());
    let mut changed = Vec::new();
    collect(&roots.before, &roots.after, Keys::new(), &mut changed);
    changed
}
