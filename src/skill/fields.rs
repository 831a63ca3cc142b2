//! The frontmatter's keys beyond name and description, in the shapes that people give them.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::{Map, Value};

use super::frontmatter::read_yaml;
use super::{key_span, lenient};

pub(super) struct Fields<'a> {
    text: &'a str,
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
        Self { text, span: span.unwrap_or_default() }
    }

    pub(super) fn yaml(&self) -> &'a str {
        &self.text[self.span.clone()]
    }

    /// Each key is read alone, so that a fault in another costs nothing.
    pub(super) fn get(&self, key: &str) -> Option<Value> {
        let entry = &self.yaml()[key_span(self.yaml(), key)?];
        let parsed =
            read_yaml::<Map<String, Value>>(entry).ok().and_then(|map| map.into_values().next());
        parsed.or_else(|| lenient::value(entry, key).map(Value::from))
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.as_str()?.trim().into())
    }

    pub(super) fn line(&self, key: &str) -> usize {
        key_span(self.yaml(), key)
            .map_or(1, |key| 1 + self.text[..self.span.start + key.start].matches('\n').count())
    }

    /// `allowed-tools`, as a list or as words with spaces or commas between them.
    pub(super) fn tools(&self) -> BTreeSet<String> {
        let value = self.get("allowed-tools").unwrap_or_default();
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let mut depth = 0_usize;
        let mut separates = |c: char| {
            depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
            depth == 0 && (c == ',' || c.is_whitespace())
        };
        let mut tools = BTreeSet::new();
        for item in items.iter().filter_map(Value::as_str) {
            tools.extend(
                item.split(&mut separates).filter(|tool| !tool.is_empty()).map(String::from),
            );
        }
        tools
    }

    /// Each hook, as its event and what it runs.
    pub(super) fn hooks(&self) -> BTreeSet<String> {
        fn actions(value: &Value) -> Vec<String> {
            match value {
                Value::Array(items) => items.iter().flat_map(actions).collect(),
                Value::Object(hook) => match ["command", "url", "prompt", "hooks"]
                    .iter()
                    .find_map(|key| hook.get(*key))
                {
                    Some(action) => actions(action),
                    None => vec![value.to_string()],
                },
                Value::Null => Vec::new(),
                other => vec![other.as_str().map_or_else(|| other.to_string(), String::from)],
            }
        }
        match self.get("hooks").unwrap_or_default() {
            Value::Object(events) => events
                .iter()
                .flat_map(|(event, hooks)| {
                    actions(hooks).into_iter().map(move |action| format!("{event}: {action}"))
                })
                .collect(),
            other => actions(&other).into_iter().collect(),
        }
    }

    /// From `requires`, at the top or under an agent's name in `metadata`. The error is the key
    /// that cannot be read.
    pub(super) fn requirements(&self) -> Result<Requirements, &'static str> {
        let metadata = match self.get("metadata").unwrap_or_default() {
            Value::String(json) => serde_json::from_str(&json).unwrap_or_default(),
            other => other,
        };
        let top = self.get("requires").unwrap_or_default();
        let nested =
            metadata.as_object().into_iter().flat_map(Map::values).map(|app| &app["requires"]);
        let mut found = Requirements::default();
        for requires in nested.chain([&top, &metadata["requires"]]) {
            for (key, names) in [("bins", &mut found.programs), ("env", &mut found.variables)] {
                let items = match &requires[key] {
                    Value::Null => &[][..],
                    Value::Array(items) => items,
                    one => std::slice::from_ref(one),
                };
                for item in items {
                    let name = item.as_str().or(item["name"].as_str());
                    names.insert(
                        name.filter(|name| !name.is_empty() && !name.contains([' ', '/']))
                            .ok_or(key)?
                            .into(),
                    );
                }
            }
        }
        Ok(found)
    }
}
