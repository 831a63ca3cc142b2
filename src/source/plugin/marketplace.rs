//! Reads a `marketplace.json`, in which Claude Code or Codex finds a list of plugins.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::util::error::{Error, Result};
use crate::util::name::suggest;

/// The agent that a marketplace is written for. Each has its own rules for finding skills.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::source) enum Client {
    ClaudeCode,
    Codex,
}

pub(super) const CLAUDE_LIST: &str = ".claude-plugin/marketplace.json";

/// The places of a marketplace's list within its repository, in the order in which they are tried.
pub(in crate::source) const LIST_FILES: [(&str, Client); 3] = [
    (CLAUDE_LIST, Client::ClaudeCode),
    (".agents/plugins/marketplace.json", Client::Codex),
    (".agents/plugins/api_marketplace.json", Client::Codex),
];

/// A marketplace's list of plugins.
pub(in crate::source) struct Marketplace {
    pub(in crate::source) client: Client,
    pub(in crate::source) list: Value,
}

/// What a plugin's name leads to, once the marketplace's `renames` have been followed.
pub(super) enum Lookup<'a> {
    /// The plugin's entry, which has its present name.
    Listed(&'a Value),
    /// The marketplace says that it has removed the plugin.
    Removed,
    /// The renames lead in a circle.
    Circular,
    /// No plugin has this name, which is the one asked for or the last that it was renamed to.
    Unknown(String),
}

impl Marketplace {
    pub(super) fn entries(&self) -> &[Value] {
        self.list["plugins"].as_array().map_or(&[], Vec::as_slice)
    }

    /// Finds the plugin that has or had `name`. A listed plugin wins over a rename of its name.
    pub(super) fn look_up(&self, name: &str) -> Lookup<'_> {
        let mut name = name;
        let mut visited = BTreeSet::new();
        while visited.insert(name) {
            if let Some(entry) = self.entries().iter().find(|entry| entry["name"] == name) {
                return Lookup::Listed(entry);
            }
            match self.list["renames"].get(name) {
                Some(Value::String(next)) => name = next,
                Some(Value::Null) => return Lookup::Removed,
                _ => return Lookup::Unknown(name.into()),
            }
        }
        Lookup::Circular
    }

    /// Returns the entry of the plugin that has or had `name`. Errors call the marketplace `shown`.
    pub(in crate::source) fn entry(&self, name: &str, shown: &str) -> Result<&Value> {
        let names = self
            .entries()
            .iter()
            .filter_map(|entry| entry["name"].as_str());
        Err(match self.look_up(name) {
            Lookup::Listed(entry) => return Ok(entry),
            Lookup::Removed => Error::not_found(
                format!("`{shown}` has removed the plugin `{name}`"),
                "skills that were taken from it stay; `skillstow source remove` stops following it",
            ),
            Lookup::Circular => Error::invalid(
                format!("the renames of the plugin `{name}` in `{shown}` lead in a circle"),
                "give the plugin's present name, and tell its publisher",
            ),
            Lookup::Unknown(last) => {
                let mut message = format!("`{shown}` has no plugin `{last}`");
                if last != name {
                    message += &format!(", to which `{name}` was renamed");
                }
                Error::not_found(message, suggest(&last, names, "see its `marketplace.json`"))
            }
        })
    }

    /// Whether the list has a plugin that has or had `name`.
    pub(in crate::source) fn lists(&self, name: &str) -> bool {
        matches!(self.look_up(name), Lookup::Listed(_))
    }

    /// Whether the list says anything about `name`, if only that it has been removed.
    pub(in crate::source) fn mentions(&self, name: &str) -> bool {
        !matches!(self.look_up(name), Lookup::Unknown(last) if last == name)
    }

    /// Returns the present name of the plugin `entry`, and then all that it has had before.
    pub(in crate::source) fn names_of(&self, entry: &Value) -> Vec<String> {
        let present = entry["name"].as_str().unwrap_or_default();
        let mut names = vec![present.to_owned()];
        if let Some(renames) = self.list["renames"].as_object() {
            for old in renames.keys().filter(|old| *old != present) {
                if matches!(self.look_up(old), Lookup::Listed(found) if found == entry) {
                    names.push(old.clone());
                }
            }
        }
        names
    }

    /// Returns the plugin's path from the marketplace's root, or `None` if it is kept elsewhere.
    pub(in crate::source) fn local_path(&self, entry: &Value) -> Option<String> {
        let path = match &entry["source"] {
            Value::String(path) => path,
            source if source["source"] == "local" => source["path"].as_str()?,
            _ => return None,
        };
        Some(match self.list["metadata"]["pluginRoot"].as_str() {
            Some(root) if !path.starts_with('.') => format!("{root}/{path}"),
            _ => path.into(),
        })
    }
}

/// Treats anything but an array as a list of one.
pub(super) fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}
