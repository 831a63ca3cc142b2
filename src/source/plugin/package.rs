//! Reads packages in the Agent Plugins format, version 1.0.0 (<https://agent-plugins.org>). Such a
//! package has a `plugin.json` that names the format, and its skills directly in `skills`.

use itertools::Itertools as _;
use serde_json::{Map, Value};

use super::SearchArea;
use super::layout::SKILLS;
use crate::object::TreePath;
use crate::skill::Finding;
use crate::skill::rules::RuleId;
use crate::source::Source;
use crate::source::web::MAX_JSON;
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};

const MANIFEST: &str = "plugin.json";
const SCHEMA_PREFIX: &str = "https://agent-plugins.org/schemas/";
const SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";

impl Source {
    /// If `folder` is a package, adds its skills to `area` and returns true. Fails if its manifest
    /// is invalid. Many other programs have a `plugin.json`, and theirs count for nothing.
    pub(super) fn add_package_skills(
        &self,
        folder: &TreePath,
        area: &mut SearchArea,
    ) -> Result<bool> {
        let Some(file) = self.file_in(folder, MANIFEST) else {
            return Ok(false);
        };
        self.contents.prefetch(&mut std::iter::once(&file))?;
        let Ok(bytes) = self.head_of(&file, MAX_JSON) else {
            return Ok(false);
        };
        let text = Text::decode(&bytes).text;
        let names_format = |manifest: &Map<String, Value>| {
            let schema = manifest.get("$schema").and_then(Value::as_str);
            schema.is_some_and(|schema| schema.starts_with(SCHEMA_PREFIX))
        };
        let warnings = match serde_json::from_str(&text) {
            Ok(manifest) if !names_format(&manifest) => return Ok(false),
            Ok(_) if !folder.contains(&file) => Err("it is a link out of the package".into()),
            Ok(manifest) => check_manifest(&manifest),
            Err(error) if text.contains(SCHEMA_PREFIX) => Err(error.to_string()),
            Err(_) => return Ok(false),
        };
        let warnings = warnings.map_err(|problem| {
            Error::invalid(
                format!(
                    "`{file}` in `{}` is no valid Agent Plugins manifest: {problem}",
                    self.location
                ),
                "tell its publisher; to take its skills anyway, name its `skills` folder as the \
                 source",
            )
        })?;
        for message in warnings {
            area.findings
                .push(Finding::warning(RuleId::PluginManifest, &file, message));
        }

        let Some(skills) = self.folder_in(folder, SKILLS) else {
            let message = "an Agent Plugins package keeps its skills in the folder `skills`";
            area.findings
                .push(Finding::warning(RuleId::PluginManifest, &file, message));
            return Ok(true);
        };
        for skill in self.subfolders(&skills, &mut area.findings) {
            let Some(manifest) = self.file_in(&skill, "SKILL.md") else {
                continue;
            };
            if [&skills, &skill, &manifest]
                .iter()
                .all(|path| folder.contains(path))
            {
                area.roots.push(skill);
            } else {
                let message = format!("left out: a link to `{manifest}` leads out of the package");
                area.findings
                    .push(Finding::warning(RuleId::LinkLeavesSource, &file, message));
            }
        }
        Ok(true)
    }
}

/// Checks a manifest against the format. Returns the faults that a reader must only report, or as
/// the error the first one that makes the package invalid.
fn check_manifest(manifest: &Map<String, Value>) -> Result<Vec<String>, String> {
    if manifest
        .get("$schema")
        .is_none_or(|schema| schema != SCHEMA)
    {
        return Err("its `$schema` is not that of version 1.0.0, the only one known here".into());
    }
    if !manifest.contains_key("name") {
        return Err("it has no `name`".into());
    }
    let mut ignored = Vec::new();
    for (key, value) in manifest {
        let is_valid = match key.as_str() {
            "name" => value.as_str().is_some_and(is_plugin_name),
            "$schema" | "version" | "description" | "homepage" | "repository" | "license" => {
                value.is_string()
            }
            "keywords" => value
                .as_array()
                .is_some_and(|words| words.iter().all(Value::is_string)),
            "author" => value.as_object().is_some_and(|author| {
                author.iter().all(|(key, value)| {
                    matches!(key.as_str(), "name" | "email" | "url") && value.is_string()
                })
            }),
            "extensions" if value.is_object() => true,
            _ => {
                ignored.push(format!("`{key}`"));
                true
            }
        };
        if !is_valid {
            return Err(format!("the format does not allow this value of `{key}`"));
        }
    }
    let mut warnings = Vec::new();
    if !ignored.is_empty() {
        let keys = ignored.iter().join(", ");
        warnings.push(format!("ignored, as the Agent Plugins format asks: {keys}"));
    }
    Ok(warnings)
}

fn is_plugin_name(name: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 64
        && name.starts_with(is_alphanumeric)
        && name.ends_with(is_alphanumeric)
        && name
            .chars()
            .all(|c| is_alphanumeric(c) || c == '-' || c == '.')
        && !name.contains("--")
        && !name.contains("..")
}
