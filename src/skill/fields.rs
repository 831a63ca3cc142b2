//! Reads the frontmatter's keys other than name and description, in all the shapes that people give
//! them.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::{Map, Value};

use super::{key_span, lenient, read_yaml};

/// The frontmatter of a `SKILL.md`, whose keys are parsed on demand.
pub(super) struct Fields<'a> {
    /// The whole file.
    text: &'a str,
    /// The range of the YAML in `text`.
    span: Range<usize>,
}

/// What a skill says that it needs on a machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Requirements {
    pub(crate) programs: BTreeSet<String>,
    pub(crate) variables: BTreeSet<String>,
}

impl<'a> Fields<'a> {
    pub(super) fn new(text: &'a str, span: Option<Range<usize>>) -> Self {
        Self {
            text,
            span: span.unwrap_or_default(),
        }
    }

    pub(super) fn yaml(&self) -> &'a str {
        &self.text[self.span.clone()]
    }

    /// Returns the value of `key`. Each key is parsed alone, so that a fault in another does no
    /// harm.
    pub(super) fn get(&self, key: &str) -> Option<Value> {
        let entry = &self.yaml()[key_span(self.yaml(), key)?];
        let parsed = read_yaml::<Map<String, Value>>(entry)
            .ok()
            .and_then(|map| map.into_values().next());
        parsed.or_else(|| lenient::value(entry, key).map(Value::from))
    }

    /// Returns the trimmed value of `key`, if it is a string.
    pub(super) fn text(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.as_str()?.trim().into())
    }

    /// Returns the number of the line that `key` is on, or 1 if it is missing.
    pub(super) fn line(&self, key: &str) -> usize {
        key_span(self.yaml(), key).map_or(1, |key| {
            1 + self.text[..self.span.start + key.start]
                .matches('\n')
                .count()
        })
    }

    /// Returns `allowed-tools`, which is a list or has words separated by spaces or commas.
    pub(super) fn tools(&self) -> BTreeSet<String> {
        let value = self.get("allowed-tools").unwrap_or_default();
        // Nothing separates inside parentheses, as in `Bash(git add, git commit)`.
        let mut depth = 0_usize;
        let mut is_separator = |c: char| {
            match c {
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            depth == 0 && (c == ',' || c.is_whitespace())
        };
        let mut tools = BTreeSet::new();
        for item in as_list(&value).iter().filter_map(Value::as_str) {
            let words = item
                .split(&mut is_separator)
                .filter(|word| !word.is_empty());
            tools.extend(words.map(String::from));
        }
        tools
    }

    /// Describes each hook by its event and what it runs.
    pub(super) fn hooks(&self) -> BTreeSet<String> {
        let value = self.get("hooks").unwrap_or_default();
        let Value::Object(events) = &value else {
            return hook_actions(&value).into_iter().collect();
        };
        let mut hooks = BTreeSet::new();
        for (event, handlers) in events {
            for action in hook_actions(handlers) {
                hooks.insert(format!("{event}: {action}"));
            }
        }
        hooks
    }

    /// Reads `requires`, which may be at the top, in `metadata`, or under an agent's name there.
    /// The error is the key of `requires` that is invalid.
    pub(super) fn requirements(&self) -> Result<Requirements, &'static str> {
        let metadata = match self.get("metadata").unwrap_or_default() {
            Value::String(json) => serde_json::from_str(&json).unwrap_or_default(),
            other => other,
        };
        let mut requirements = Requirements::default();
        if let Some(agents) = metadata.as_object() {
            for settings in agents.values() {
                requirements.add(&settings["requires"])?;
            }
        }
        requirements.add(&self.get("requires").unwrap_or_default())?;
        requirements.add(&metadata["requires"])?;
        Ok(requirements)
    }
}

impl Requirements {
    /// Adds the names in one `requires` mapping. The error is the key that is invalid.
    fn add(&mut self, requires: &Value) -> Result<(), &'static str> {
        for (key, names) in [("bins", &mut self.programs), ("env", &mut self.variables)] {
            for item in as_list(&requires[key]) {
                let name = item.as_str().or(item["name"].as_str()).ok_or(key)?;
                if name.is_empty() || name.contains([' ', '/']) {
                    return Err(key);
                }
                names.insert(name.into());
            }
        }
        Ok(())
    }
}

/// Treats a single value as a list of one, and null as an empty list.
pub(super) fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// Collects the commands, URLs and prompts in a hook's definition, at any depth.
fn hook_actions(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(action) => vec![action.clone()],
        Value::Array(items) => items.iter().flat_map(hook_actions).collect(),
        other => {
            match ["command", "url", "prompt", "hooks"]
                .iter()
                .find_map(|key| other.get(key))
            {
                Some(action) => hook_actions(action),
                None => vec![other.to_string()],
            }
        }
    }
}
