//! Carries out the steps that merge values into JSON and TOML files.

use serde_json::Value;

use super::{Outcome, Pass};
use crate::recipe::directive::Merge;
use crate::recipe::document::Document;
use crate::recipe::edit::{Change, Edit, digest_of};
use crate::recipe::error::clash;
use crate::recipe::file::File;
use crate::recipe::interpreter::ApplyMode;
use crate::util::error::{Error, Result};

/// One part of a merge that is made and recorded by itself.
struct Leaf<'v> {
    keys: Vec<String>,
    /// Whether it is added to the list at `keys`, as opposed to being the value there.
    is_element: bool,
    template: &'v Value,
}

/// The change that one leaf makes.
struct LeafChange {
    change: Change,
    /// Whether the document has the leaf already.
    is_present: bool,
}

impl Pass<'_, '_> {
    pub(super) fn merge(&mut self, merge: &Merge) -> Result<Outcome> {
        let mut leaves = Vec::new();
        match merge.key {
            Some(_) => leaves.push(Leaf {
                keys: merge.at.clone(),
                is_element: true,
                template: &merge.value,
            }),
            None => flatten(merge.at.clone(), &merge.value, &mut leaves),
        }
        let mut changes = 0;
        for leaf in leaves {
            let place = leaf.keys.join(".");
            let what = if leaf.is_element {
                format!(
                    "the element {} of `{place}`",
                    identity(merge, leaf.template)
                )
                .replace(" of ``", "")
            } else {
                format!("the value of `{place}`")
            };
            if self.is_settled(&merge.into, &what)? {
                continue;
            }
            let value = match self.filled(leaf.template) {
                Ok(value) => value,
                Err(name) => return Ok(Outcome::NeedsValue(name)),
            };
            if self.merge_leaf(merge, &leaf, &value, what)? {
                changes += 1;
            }
        }
        Ok(Outcome::of_changes(changes))
    }

    /// Puts `value` in the place of `leaf`, and returns whether that changed the file.
    fn merge_leaf(
        &mut self,
        merge: &Merge,
        leaf: &Leaf<'_>,
        value: &Value,
        what: String,
    ) -> Result<bool> {
        let path = &merge.into;
        let invalid = |cause: String| {
            Error::invalid(
                format!("`{path}` cannot be edited: {cause}"),
                "correct that file",
            )
        };
        let old = self.text_file(path)?;
        let mut document =
            Document::read(merge.format, old.as_ref().map_or(&[], |file| &file.bytes))
                .map_err(invalid)?;
        let LeafChange { change, is_present } = if leaf.is_element {
            element_change(merge, &leaf.keys, value, &document)
        } else {
            self.value_change(merge, &leaf.keys, value, &document, old.as_ref())?
        };

        let bytes = match &old {
            Some(file) if is_present => file.bytes.clone(),
            _ => {
                let done = if leaf.is_element {
                    document.push(&leaf.keys, value)
                } else {
                    document.set(&leaf.keys, value)
                };
                done.ok_or_else(|| invalid(format!("it has no place for {what}")))?;
                document.into_bytes()
            }
        };
        let private = self.values.is_private(&leaf.template.to_string());
        self.make_text(
            path,
            old,
            bytes,
            Edit {
                what,
                change,
                private,
            },
        )
    }

    /// Describes setting `keys` to `value` in `document`, which was read from `file`. Fails if
    /// another skill has set something else there.
    fn value_change(
        &self,
        merge: &Merge,
        keys: &[String],
        value: &Value,
        document: &Document,
        file: Option<&File>,
    ) -> Result<LeafChange> {
        let found = document.get(keys);
        let is_present = found.as_ref() == Some(value);
        let replaces = found.is_some() && !is_present;
        if replaces && self.mode != ApplyMode::Recognize {
            for (other, edit) in self.interpreter.records.others(&self.skill.id, &merge.into) {
                if let Change::Value { keys: theirs, .. } = &edit.change
                    && theirs.starts_with(keys)
                {
                    return Err(clash(&merge.into, other));
                }
            }
        }
        let old = match file {
            Some(file) if replaces => Some(file.keep(self.interpreter.store)),
            _ => None,
        };
        let change = Change::Value {
            format: merge.format,
            keys: keys.into(),
            value: digest_of(value),
            old,
            kept: document.empty_depth(keys),
        };
        Ok(LeafChange { change, is_present })
    }

    /// Fills in the strings of `template`. The block is parsed first, so a value always stays text.
    /// The error is the name of a missing value.
    fn filled(&self, template: &Value) -> Result<Value, String> {
        Ok(match template {
            Value::String(text) => self.values.fill(text)?.into(),
            Value::Array(items) => items
                .iter()
                .map(|item| self.filled(item))
                .collect::<Result<_, _>>()?,
            Value::Object(keys) => keys
                .iter()
                .map(|(key, item)| Ok((key.clone(), self.filled(item)?)))
                .collect::<Result<_, String>>()?,
            other => other.clone(),
        })
    }
}

/// Splits `value` into its leaves. Tables merge key by key and lists element by element, so that
/// each leaf can be taken back by itself.
fn flatten<'v>(keys: Vec<String>, value: &'v Value, leaves: &mut Vec<Leaf<'v>>) {
    match value {
        // The TOML parser gives a date as a table with such a key.
        Value::Object(table) if !table.keys().any(|key| key.starts_with("$__toml")) => {
            for (key, inner) in table {
                let mut inner_keys = keys.clone();
                inner_keys.push(key.clone());
                flatten(inner_keys, inner, leaves);
            }
        }
        Value::Array(items) => {
            for template in items {
                leaves.push(Leaf {
                    keys: keys.clone(),
                    is_element: true,
                    template,
                });
            }
        }
        _ => leaves.push(Leaf {
            keys,
            is_element: false,
            template: value,
        }),
    }
}

/// Returns what identifies a list's element: its field that `key:` names, or else all of it.
fn identity<'v>(merge: &Merge, element: &'v Value) -> &'v Value {
    match &merge.key {
        Some(key) => &element[key],
        None => element,
    }
}

/// Describes adding `value` to the list at `keys`. An element with the same identity counts as it.
fn element_change(
    merge: &Merge,
    keys: &[String],
    value: &Value,
    document: &Document,
) -> LeafChange {
    let wanted = identity(merge, value);
    let found = match document.get(keys) {
        Some(Value::Array(list)) => list
            .into_iter()
            .find(|element| identity(merge, element) == wanted),
        _ => None,
    };
    let change = Change::Element {
        format: merge.format,
        keys: keys.into(),
        value: digest_of(found.as_ref().unwrap_or(value)),
        key: merge.key.clone().map(|field| (field, digest_of(wanted))),
        kept: document.empty_depth(keys),
    };
    LeafChange {
        change,
        is_present: found.is_some(),
    }
}
