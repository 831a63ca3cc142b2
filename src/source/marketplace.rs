//! Reads the files in which Claude Code's marketplaces list plugins, and plugins list skills.

use std::io::Read as _;

use serde_json::Value;

use super::Source;
use super::web::MAX_JSON;
use crate::folder::{Item, Resolved};
use crate::object::TreePath;
use crate::skill::Finding;
use crate::skill::rules::RuleId;
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};

pub(super) const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const PLUGIN: &str = ".claude-plugin/plugin.json";

/// Returns the entries of a `marketplace.json`.
pub(super) fn plugins(marketplace: &Value) -> &[Value] {
    marketplace["plugins"].as_array().map_or(&[], Vec::as_slice)
}

/// Treats anything but an array as a list of one.
pub(super) fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

impl Source {
    /// Parses the JSON file at `path`. Returns `None` if there is no such file.
    pub(super) fn read_json(&self, path: &TreePath) -> Result<Option<Value>> {
        let Resolved::Inside(real, Item::File) =
            self.listing.resolve(&TreePath::default(), path.as_bytes())
        else {
            return Ok(None);
        };
        self.contents.prefetch(&mut std::iter::once(&real))?;
        let mut bytes = Vec::new();
        self.contents
            .open(&real)?
            .reader
            .take(MAX_JSON)
            .read_to_end(&mut bytes)?;
        serde_json::from_str(&Text::decode(&bytes).text).map_err(|error| {
            Error::invalid(
                format!("`{path}` in `{}` is not valid JSON: {error}", self.location),
                "tell its publisher",
            )
            .with_source(error)
        })
    }

    /// Returns the folders that hold the skills of the plugin at `plugin`. `entry` is the plugin's
    /// entry in its marketplace.
    pub(super) fn skill_folders(&self, plugin: &TreePath, entry: &Value) -> Result<Vec<TreePath>> {
        // With `"strict": false`, the entry replaces the plugin's own manifest.
        let manifest = if entry["strict"] == false {
            Value::Null
        } else {
            self.read_json(&plugin.join_path(&TreePath::parse(PLUGIN)?))?
                .unwrap_or_default()
        };
        let listed = one_or_many(&entry["skills"])
            .iter()
            .chain(one_or_many(&manifest["skills"]));
        let mut paths: Vec<_> = listed.filter_map(Value::as_str).collect();
        // Several plugins may share a marketplace's root, each with its own list.
        if paths.is_empty() || !plugin.is_root() || !entry["source"].is_string() {
            paths.push("skills");
        }

        let mut folders = Vec::new();
        for path in paths {
            if let Resolved::Inside(real, Item::Folder) =
                self.listing.resolve(plugin, path.as_bytes())
            {
                folders.push(real);
            }
        }
        if folders.is_empty() && self.manifest(plugin).is_some() {
            folders.push(plugin.clone());
        }
        Ok(folders)
    }

    /// Returns a warning for each plugin that this source lists as a marketplace, but does not
    /// hold.
    pub(super) fn external_plugins(&self) -> Result<Vec<Finding>> {
        let path = TreePath::parse(MARKETPLACE)?;
        let Ok(Some(list)) = self.read_json(&path) else {
            return Ok(Vec::new());
        };
        let mut findings = Vec::new();
        for entry in plugins(&list) {
            let Some(name) = entry["name"].as_str() else {
                continue;
            };
            let Some(kind) = entry["source"]["source"].as_str() else {
                continue;
            };
            let message = if kind == "command" {
                format!(
                    "not taken: `{name}` comes from running a command, which skillstow never does"
                )
            } else {
                format!("not searched: `{name}` is kept elsewhere; `--plugin {name}` takes it")
            };
            findings.push(Finding::warning(RuleId::ExternalPlugin, &path, message));
        }
        Ok(findings)
    }
}
