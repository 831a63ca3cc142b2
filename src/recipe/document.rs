//! Setting and unsetting values in a project's JSON and TOML, which keep their comments, order and layout.

use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, TableLike};

use super::lines::Lines;
use crate::util::jsonc::{input, parse};
use crate::util::text::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Format {
    Json,
    Toml,
}

impl Format {
    pub(super) fn read(self, text: &str) -> Result<Value, String> {
        Document::read(self, text.as_bytes()).map(|document| document.value())
    }
}

pub(super) struct Document {
    original: Lines,
    syntax: Syntax,
    is_one_line: bool,
}

enum Syntax {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    /// The error says what is wrong with it.
    pub(super) fn read(format: Format, bytes: &[u8]) -> Result<Self, String> {
        let (text, original) = std::str::from_utf8(bytes)
            .ok()
            .zip(Lines::read(bytes))
            .ok_or("it is not UTF-8 text")?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let syntax = match format {
            Format::Json => Syntax::Json(parse(&text)?),
            Format::Toml => Syntax::Toml(text.parse().map_err(|error: toml_edit::TomlError| {
                let before =
                    text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
                format!(
                    "line {}: {}",
                    1 + before.matches('\n').count(),
                    one_line(error.message(), 200)
                )
            })?),
        };
        let is_one_line = original.len() == 1 && text.contains('"') && !text.contains("//");
        Ok(Self { original, syntax, is_one_line })
    }

    pub(super) fn into_bytes(mut self) -> Vec<u8> {
        let text = match &self.syntax {
            // The library gives each new value a line of its own.
            Syntax::Json(root) if self.is_one_line => {
                root.to_string().lines().map(str::trim).collect()
            }
            Syntax::Json(root) => root.to_string(),
            Syntax::Toml(document) => document.to_string(),
        };
        Lines::read(text.as_bytes())
            .iter()
            .for_each(|new| self.original.replace_preserving_bytes(new));
        self.original.into_bytes()
    }

    fn value(&self) -> Value {
        match &self.syntax {
            Syntax::Json(root) => {
                root.value().and_then(|node| node.to_serde_value()).unwrap_or_default()
            }
            Syntax::Toml(document) => {
                toml_edit::de::from_document(document.clone()).unwrap_or_default()
            }
        }
    }

    pub(super) fn get(&self, keys: &[String]) -> Option<Value> {
        keys.iter()
            .try_fold(self.value(), |mut value, key| value.get_mut(key).map(Value::take))
            .filter(|value| !keys.is_empty() || !value.is_null())
    }

    /// Unset if something on the way is no table, or the format has no such value.
    pub(super) fn set(&mut self, keys: &[String], value: &Value) -> Option<()> {
        let (last, above) = keys.split_last()?;
        match &mut self.syntax {
            Syntax::Json(root) => crate::util::jsonc::set(&object(root, above)?, last, value),
            Syntax::Toml(document) => {
                let (table, mut new) = (table(document, above)?, to_toml(value)?);
                match table.get_mut(last).and_then(Item::as_value_mut) {
                    Some(old) => {
                        new.decor_mut().clone_from(old.decor());
                        *old = new;
                    }
                    None => _ = table.insert(last, new.into()),
                }
            }
        }
        Some(())
    }

    /// Adds to the list under `keys`, which is made if need be.
    pub(super) fn push(&mut self, keys: &[String], value: &Value) -> Option<()> {
        match &mut self.syntax {
            Syntax::Json(root) => _ = array(root, keys)?.append(input(value)),
            Syntax::Toml(document) => {
                let ((last, above), new) = (keys.split_last()?, to_toml(value)?);
                match table(document, above)?
                    .entry(last)
                    .or_insert(toml_edit::value(toml_edit::Array::new()))
                {
                    Item::ArrayOfTables(tables) => tables.push(Item::from(new).into_table().ok()?),
                    item => {
                        let list = item.as_array_mut()?;
                        // Where each element has a line of its own, so does the new one.
                        let indent = list
                            .iter()
                            .last()
                            .and_then(|last| last.decor().prefix()?.as_str()?.rsplit_once('\n'));
                        match indent.map(|(_, indent)| format!("\n{indent}")) {
                            Some(prefix) => list.push_formatted(new.decorated(prefix, "")),
                            None => list.push(new),
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// Removes what is under `keys`, or with an `index` that element of it.
    pub(super) fn remove(&mut self, keys: &[String], index: Option<usize>) -> Option<()> {
        match (&mut self.syntax, index) {
            (Syntax::Json(root), Some(index)) => {
                array(root, keys)?.elements().into_iter().nth(index).map(CstNode::remove)
            }
            (Syntax::Json(root), None) => keys
                .split_last()
                .and_then(|(last, above)| object(root, above)?.get(last))
                .map(|property| property.remove()),
            (Syntax::Toml(document), _) => {
                let (last, above) = keys.split_last()?;
                let table = table(document, above)?;
                match (index, table.get_mut(last)?) {
                    (None, _) => _ = table.remove(last),
                    (Some(index), Item::ArrayOfTables(tables)) => _ = tables.remove(index),
                    (Some(index), item) => _ = item.as_array_mut()?.remove(index),
                }
                Some(())
            }
        }
    }

    /// How many of `keys` lead to a table or list that is there and empty, if any do.
    pub(super) fn empty_depth(&self, keys: &[String]) -> Option<usize> {
        (0..=keys.len())
            .find(|depth| self.get(&keys[..*depth]).is_some_and(|value| is_hollow(&value)))
    }

    /// Removes the empty tables and lists on the way to `keys`, but for the first `kept`. It says
    /// whether nothing at all is left.
    pub(super) fn prune(&mut self, keys: &[String], kept: Option<usize>) -> bool {
        for depth in (kept.unwrap_or(0) + 1..=keys.len()).rev() {
            if self.get(&keys[..depth]).is_some_and(|value| is_hollow(&value)) {
                self.remove(&keys[..depth], None);
            }
        }
        is_hollow(&self.value())
    }
}

fn is_hollow(value: &Value) -> bool {
    value.as_object().is_some_and(|keys| keys.is_empty())
        || value.as_array().is_some_and(Vec::is_empty)
}

fn object(root: &CstRootNode, keys: &[String]) -> Option<CstObject> {
    keys.iter()
        .try_fold(root.object_value_or_create()?, |object, key| object.object_value_or_create(key))
}

fn array(root: &CstRootNode, keys: &[String]) -> Option<CstArray> {
    match keys.split_last() {
        Some((last, above)) => object(root, above)?.array_value_or_create(last),
        None => root.array_value_or_create(),
    }
}

fn table<'a>(document: &'a mut DocumentMut, keys: &[String]) -> Option<&'a mut dyn TableLike> {
    let mut item = document.as_item_mut();
    for key in keys {
        let mut new = toml_edit::Table::new();
        new.set_implicit(true);
        let new = if item.is_inline_table() {
            toml_edit::value(toml_edit::InlineTable::new())
        } else {
            new.into()
        };
        item = item.as_table_like_mut()?.entry(key).or_insert(new);
    }
    item.as_table_like_mut()
}

fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    match value.as_object().and_then(|keys| keys.iter().next()) {
        // That is how serde carries a date.
        Some((key, Value::String(date))) if key.starts_with("$__toml") => date.parse().ok(),
        _ => value.serialize(toml_edit::ser::ValueSerializer::new()).ok(),
    }
}
