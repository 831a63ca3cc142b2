//! The steps that merge values into JSON and TOML.

use serde_json::Value;

use super::edits::{clash, state};
use super::{Outcome, Pass, Wait};
use crate::recipe::directive::Merge;
use crate::recipe::document::Document;
use crate::recipe::edit::{Change, Edit, digest_of};
use crate::recipe::session::ApplyMode;
use crate::util::error::{Error, Result};

impl Pass<'_, '_> {
    pub(super) fn merge(&mut self, merge: &Merge) -> Outcome {
        let mut leaves = Vec::new();
        match merge.key {
            Some(_) => leaves.push((merge.at.clone(), true, &merge.value)),
            None => flatten(merge.at.clone(), &merge.value, &mut leaves),
        }
        let mut states = Vec::new();
        for (keys, is_element, template) in leaves {
            let name = merge.key.as_ref().map_or(template, |key| &template[key]);
            let what = if is_element {
                format!("the element {name} of `{}`", keys.join(".")).replace(" of ``", "")
            } else {
                format!("the value of `{}`", keys.join("."))
            };
            if self.is_settled(&merge.into, &what)? {
                continue;
            }
            match self.filled(template) {
                Ok(value) => states.push(Ok(self.merge_one(
                    merge,
                    keys,
                    (is_element, value),
                    what,
                    self.values.is_private(&template.to_string()),
                )?)),
                Err(name) => return Ok(Err(Wait::For(name))),
            }
        }
        state(states).map(Ok)
    }

    /// Values go into strings after those are parsed, and so stay text.
    fn filled(&self, template: &Value) -> Result<Value, String> {
        Ok(match template {
            Value::String(text) => self.values.fill(text)?.into(),
            Value::Array(items) => {
                items.iter().map(|item| self.filled(item)).collect::<Result<_, _>>()?
            }
            Value::Object(keys) => keys
                .iter()
                .map(|(key, item)| Ok((key.clone(), self.filled(item)?)))
                .collect::<Result<_, String>>()?,
            other => other.clone(),
        })
    }

    fn merge_one(
        &mut self,
        merge: &Merge,
        keys: Vec<String>,
        (is_element, mut value): (bool, Value),
        what: String,
        private: bool,
    ) -> Result<bool> {
        let (path, format) = (&merge.into, merge.format);
        let old = self.text_file(path)?;
        let invalid = |cause: String| {
            Error::invalid(format!("`{path}` cannot be edited: {cause}"), "correct that file")
        };
        let mut document = Document::read(format, old.as_ref().map_or(&[], |file| &file.bytes))
            .map_err(invalid)?;
        let (found, kept) = (document.get(&keys), document.empty_depth(&keys));
        let others: Vec<_> = self.session.records.others(&self.skill.id, path).collect();
        let (change, is_there) = if is_element {
            let name =
                |element: &Value| merge.key.as_ref().map_or(element, |key| &element[key]).clone();
            let there = found
                .iter()
                .filter_map(Value::as_array)
                .flatten()
                .find(|element| name(element) == name(&value))
                .cloned();
            let key = merge.key.clone().map(|field| (field, digest_of(&name(&value))));
            let is_there = there.map(|element| value = element).is_some();
            (
                Change::Element { format, keys: keys.clone(), value: digest_of(&value), key, kept },
                is_there,
            )
        } else {
            let is_there = found.as_ref() == Some(&value);
            let owns_it = |(_, edit): &&(_, &Edit)| matches!(&edit.change, Change::Value { keys: theirs, .. } if theirs.starts_with(&keys));
            if let Some((other, _)) = others
                .iter()
                .find(owns_it)
                .filter(|_| !is_there && found.is_some() && self.occasion != ApplyMode::Recognize)
            {
                return Err(clash(path, other));
            }
            let replaced = old
                .as_ref()
                .filter(|_| found.is_some() && !is_there)
                .map(|file| file.keep(self.session.store));
            (
                Change::Value {
                    format,
                    keys: keys.clone(),
                    value: digest_of(&value),
                    old: replaced,
                    kept,
                },
                is_there,
            )
        };
        let bytes = match &old {
            Some(file) if is_there => file.bytes.clone(),
            _ => {
                let done = if is_element {
                    document.push(&keys, &value)
                } else {
                    document.set(&keys, &value)
                };
                done.ok_or_else(|| invalid(format!("it has no place for {what}")))?;
                document.into_bytes()
            }
        };
        self.make_text(path, old, bytes, Edit { what, change, private })
    }
}

/// Tables merge key by key and lists element by element, so that each is taken back by itself.
fn flatten<'v>(
    keys: Vec<String>,
    value: &'v Value,
    leaves: &mut Vec<(Vec<String>, bool, &'v Value)>,
) {
    match value {
        Value::Object(table) if !table.keys().any(|key| key.starts_with("$__toml")) => {
            table.iter().for_each(|(key, inner)| {
                flatten([&keys[..], std::slice::from_ref(key)].concat(), inner, leaves)
            })
        }
        Value::Array(items) => leaves.extend(items.iter().map(|item| (keys.clone(), true, item))),
        _ => leaves.push((keys, false, value)),
    }
}
