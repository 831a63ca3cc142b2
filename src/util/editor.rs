//! Gets, sets and removes values by their path of keys, in JSON and TOML alike.
//!
//! Comments, order and layout stay. The parts that are special to one format are in `jsonc` and
//! `toml`.

use serde::Serialize as _;
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item};

use super::jsonc::{JsonPath, JsonText};
use super::toml;

/// A parsed document. Each edit returns `None` if something on the way to its keys is not a table,
/// or if the format cannot hold the value.
pub(crate) enum Editor {
    Json(JsonText),
    Toml(DocumentMut),
}

impl Editor {
    /// Returns the whole document as a value, which is null if the document is empty.
    pub(crate) fn value(&self) -> Value {
        match self {
            Self::Json(json) => json.get(&JsonPath::default()).unwrap_or_default(),
            Self::Toml(document) => {
                toml_edit::de::from_document(document.clone()).unwrap_or_default()
            }
        }
    }

    pub(crate) fn get(&self, keys: &[String]) -> Option<Value> {
        let mut value = self.value();
        if value.is_null() {
            return None;
        }
        for key in keys {
            value = value.get_mut(key)?.take();
        }
        Some(value)
    }

    pub(crate) fn set(&mut self, keys: &[String], value: &Value) -> Option<()> {
        let (last, parents) = keys.split_last()?;
        match self {
            Self::Json(json) => json.set(&JsonPath::of(keys), value).ok()?,
            Self::Toml(document) => {
                toml::set(toml::table_at(document, parents)?, last, to_toml(value)?);
            }
        }
        Some(())
    }

    /// Appends to the list under `keys`, which is created if need be.
    pub(crate) fn push(&mut self, keys: &[String], value: &Value) -> Option<()> {
        match self {
            Self::Json(json) => json.push(&JsonPath::of(keys), value).ok()?,
            Self::Toml(document) => {
                let (last, parents) = keys.split_last()?;
                let new = to_toml(value)?;
                let table = toml::table_at(document, parents)?;
                match table.entry(last).or_insert(toml_edit::value(Array::new())) {
                    Item::ArrayOfTables(tables) => tables.push(Item::from(new).into_table().ok()?),
                    item => push_with_indent(item.as_array_mut()?, new),
                }
            }
        }
        Some(())
    }

    /// Removes the value under `keys` or, given an `index`, that element of it.
    pub(crate) fn remove(&mut self, keys: &[String], index: Option<usize>) -> Option<()> {
        match (self, index) {
            (Self::Json(json), Some(index)) => {
                json.remove(&JsonPath::of(keys).index(index))
                    .then_some(())?;
            }
            (Self::Json(json), None) => json.remove(&JsonPath::of(keys)).then_some(())?,
            (Self::Toml(document), None) => {
                let (last, parents) = keys.split_last()?;
                toml::table_at(document, parents)?.remove(last)?;
            }
            (Self::Toml(document), Some(index)) => {
                let (last, parents) = keys.split_last()?;
                let list = toml::table_at(document, parents)?.get_mut(last)?;
                if let Item::ArrayOfTables(tables) = list {
                    tables.remove(index);
                } else {
                    list.as_array_mut()?.remove(index);
                }
            }
        }
        Some(())
    }

    /// Returns how many of `keys` lead to an empty table or list, or `None` if there is none on the
    /// way. Pass it to [`Self::prune`] later, to keep what was empty before an edit.
    pub(crate) fn empty_depth(&self, keys: &[String]) -> Option<usize> {
        (0..=keys.len()).find(|depth| self.is_empty_at(&keys[..*depth]))
    }

    /// Removes the empty tables and lists on the way to `keys`, except the first `kept`. Returns
    /// whether the whole document is now empty.
    pub(crate) fn prune(&mut self, keys: &[String], kept: Option<usize>) -> bool {
        for depth in (kept.unwrap_or(0) + 1..=keys.len()).rev() {
            if self.is_empty_at(&keys[..depth]) {
                self.remove(&keys[..depth], None);
            }
        }
        self.is_empty_at(&[])
    }

    fn is_empty_at(&self, keys: &[String]) -> bool {
        match self.get(keys) {
            Some(Value::Object(table)) => table.is_empty(),
            Some(Value::Array(list)) => list.is_empty(),
            _ => false,
        }
    }
}

/// Appends to a TOML array. If its last element has a line of its own, so does the new one.
fn push_with_indent(list: &mut Array, new: toml_edit::Value) {
    let prefix = list
        .iter()
        .last()
        .and_then(|last| last.decor().prefix()?.as_str());
    match prefix.and_then(|prefix| prefix.rsplit_once('\n')) {
        Some((_, indent)) => {
            let new = new.decorated(format!("\n{indent}"), "");
            list.push_formatted(new);
        }
        None => list.push(new),
    }
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    match value.as_object().and_then(|keys| keys.iter().next()) {
        // Serde carries a TOML date as an object with one key that has this prefix.
        Some((key, Value::String(date))) if key.starts_with("$__toml") => date.parse().ok(),
        _ => value.serialize(toml_edit::ser::ValueSerializer::new()).ok(),
    }
}
