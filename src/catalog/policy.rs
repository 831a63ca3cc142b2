//! The catalog's rules for everyone who shares it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item};

use super::judgment::{Flag, JudgePolicy};
use super::layout::{self, DisplayPath};
use super::reader::read_bytes;
use super::{Catalog, SetState};
use crate::folder::intake::Limits;
use crate::object::TreePath;
use crate::skill::license::is_class_or_id;
use crate::skill::{LicenseClass, Rule};
use crate::source::MinimumAge;
use crate::source::allowed::is_allowed;
use crate::util::document::read_toml_in_any_case;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

/// The contents of `policy.toml`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Policy {
    /// Patterns for the sources that skills may be taken from. `None` allows all.
    pub(crate) allowed_sources: Option<BTreeSet<String>>,
    pub(crate) minimum_age: Option<MinimumAge>,
    pub(crate) limits: Limits,
    pub(crate) licenses: Licenses,
    pub(crate) scan: ScanPolicy,
    pub(crate) sets: SetPolicy,
    pub(crate) judge: JudgePolicy,
    pub(crate) corpus: Thresholds,
}

/// Lengths in characters, outside which `corpus build` takes no skill.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Thresholds {
    pub(crate) min_body: usize,
    pub(crate) max_body: usize,
    pub(crate) min_description: usize,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            min_body: 300,
            max_body: 50_000,
            min_description: 20,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SetPolicy {
    /// The state that a set starts in.
    pub(crate) new: SetState,
}

/// The licences that may be deployed and exported, as classes and SPDX ids. `None` allows all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Licenses {
    pub(crate) deploy: Option<BTreeSet<String>>,
    pub(crate) export: Option<BTreeSet<String>>,
}

impl Licenses {
    /// Returns the licences that a corpus may hold. A corpus is made to be passed on, so without a
    /// list it takes only what is known to allow that.
    pub(crate) fn for_a_corpus(&self) -> BTreeSet<String> {
        let free = [LicenseClass::Permissive, LicenseClass::Conditional];
        self.export
            .clone()
            .unwrap_or_else(|| free.map(|class| class.name().into()).into())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ScanPolicy {
    /// Further rules that keep a skill out.
    pub(crate) block: BTreeSet<String>,
}

impl Policy {
    /// Lists each key, as `name` or `table.name`, with its value.
    pub(crate) fn entries(&self) -> Vec<(String, Value)> {
        let mut entries = Vec::new();
        let Ok(Value::Object(tables)) = serde_json::to_value(self) else {
            return entries;
        };
        for (table, keys) in tables {
            let Value::Object(keys) = keys else {
                entries.push((table, keys));
                continue;
            };
            for (key, value) in keys {
                entries.push((format!("{table}.{key}"), value));
            }
        }
        entries
    }

    /// Refuses an unknown rule, flag or licence, which would let everything or nothing pass.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(patterns) = &self.allowed_sources {
            is_allowed(patterns, "")?;
        }
        for rule in &self.scan.block {
            Rule::find(rule)?;
        }
        for flag in &self.judge.block {
            Flag::find(flag)?;
        }
        for list in [&self.licenses.deploy, &self.licenses.export] {
            let Some(list) = list else { continue };
            for license in list {
                known_license(license.trim())?;
            }
        }
        Ok(())
    }

    /// Sets one key in the document of `policy.toml`. Empty `values` remove the key.
    pub(crate) fn set(document: &mut DocumentMut, key: &str, values: &[String]) -> Result<()> {
        let key = match key {
            "allowed-sources" | "minimum-age" => return set_top_level(document, key, values),
            "licenses" => "licenses.deploy",
            _ => key,
        };
        let keys: Vec<_> = Self::default()
            .entries()
            .into_iter()
            .map(|(key, _)| key)
            .collect();
        let (table, name) = match key.split_once('.') {
            Some(parts) if keys.iter().any(|known| known == key) => parts,
            _ => {
                let hint = suggest(
                    key,
                    keys.iter().map(String::as_str),
                    "see `skillstow policy`",
                );
                return Err(Error::not_found(format!("policy has no key `{key}`"), hint));
            }
        };
        let value = if values.is_empty() {
            None
        } else {
            Some(parse_value(table, name, values)?)
        };

        let item = document.entry(table).or_insert_with(toml_edit::table);
        if let Some(entries) = item.as_table_like_mut() {
            match value {
                Some(value) => entries.insert(name, value),
                None => entries.remove(name),
            };
            if entries.is_empty() {
                document.remove(table);
            }
        }
        Ok(())
    }
}

/// Sets a key that is in no table.
fn set_top_level(document: &mut DocumentMut, key: &str, values: &[String]) -> Result<()> {
    if values.is_empty() {
        document.remove(key);
    } else if key == "minimum-age" {
        let age: MinimumAge = values.join(" ").parse()?;
        document.insert(key, toml_edit::value(age.to_string()));
    } else {
        // A comma within braces belongs to its pattern.
        let patterns = values
            .iter()
            .flat_map(|value| value.split(|c| c == ',' && !value.contains('{')));
        let patterns: BTreeSet<String> = patterns.map(|pattern| pattern.trim().into()).collect();
        is_allowed(&patterns, "")?;
        document.insert(key, toml_edit::value(Array::from_iter(patterns)));
    }
    Ok(())
}

/// Checks what a user typed for the key `table.name`, and converts it to TOML.
fn parse_value(table: &str, name: &str, values: &[String]) -> Result<Item> {
    let number =
        |range: RangeInclusive<i64>, hint: &str| match values.join(" ").trim().parse::<i64>() {
            Ok(number) if range.contains(&number) => Ok(toml_edit::value(number)),
            _ => Err(Error::invalid(
                format!("`{table}.{name}` takes one whole number"),
                hint,
            )),
        };
    let words = values
        .iter()
        .flat_map(|value| value.split(','))
        .map(str::trim);
    let list: Result<Array> = match table {
        "limits" => return number(1..=i64::MAX, "give sizes in bytes"),
        "corpus" => return number(0..=i64::MAX, "give lengths in characters"),
        "judge" if name == "min-safety" => return number(0..=10, "give one from 0 to 10"),
        "sets" => {
            let state = values.join(" ").trim().to_lowercase();
            state.parse::<SetState>()?;
            return Ok(toml_edit::value(state));
        }
        "judge" => words
            .filter(|word| !word.eq_ignore_ascii_case("none"))
            .map(|word| Ok(Flag::find(word)?.name))
            .collect(),
        "scan" => words
            .map(|word| Ok(Rule::find(word)?.id.as_str()))
            .collect(),
        _ => words.map(known_license).collect(),
    };
    Ok(toml_edit::value(list?))
}

pub(crate) fn known_license(word: &str) -> Result<&str> {
    if is_class_or_id(word) {
        return Ok(word);
    }
    Err(Error::invalid(
        format!("`{word}` is neither a class of licence nor an SPDX id"),
        "the classes are `permissive`, `conditional`, `restricted` and `unknown`",
    ))
}

impl Catalog<'_> {
    pub(crate) fn policy(&self) -> Result<Policy> {
        let path = TreePath::parse(layout::POLICY)?;
        let bytes = read_bytes(self.store, self.node(&path)?)?.unwrap_or_default();
        read_toml_in_any_case(DisplayPath(&path), &bytes)
    }
}
