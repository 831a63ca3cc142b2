//! The catalog's rules for everyone who shares it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use toml_edit::{Array, DocumentMut};

use super::SetState;
use super::judgment::{Flag, JudgePolicy};
use crate::folder::intake::Limits;
use crate::skill::license::is_class_or_id;
use crate::skill::{LicenseClass, Rule};
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Policy {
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
        Self { min_body: 300, max_body: 50_000, min_description: 20 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SetPolicy {
    /// The state that a set starts in.
    pub(crate) new: SetState,
}

/// Classes and SPDX ids. Without a list, every licence will do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Licenses {
    pub(crate) deploy: Option<BTreeSet<String>>,
    pub(crate) export: Option<BTreeSet<String>>,
}

impl Licenses {
    /// A corpus is made to be passed on, so without a list it takes only what is known to allow that.
    pub(crate) fn for_a_corpus(&self) -> BTreeSet<String> {
        let free = [LicenseClass::Permissive, LicenseClass::Conditional];
        self.export.clone().unwrap_or_else(|| free.map(|class| class.name().into()).into())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ScanPolicy {
    /// Further rules that keep a skill out.
    pub(crate) block: BTreeSet<String>,
}

impl Policy {
    /// Each key, as `table.name`, with its value.
    pub(crate) fn entries(&self) -> Vec<(String, serde_json::Value)> {
        let tables = serde_json::to_value(self).unwrap_or_default();
        let keys = tables.as_object().into_iter().flatten().flat_map(|(table, keys)| {
            keys.as_object()
                .into_iter()
                .flatten()
                .map(move |(key, value)| (format!("{table}.{key}"), value.clone()))
        });
        keys.collect()
    }

    /// Refuses a word that means nothing, which would let everything or nothing pass.
    pub(crate) fn check(&self) -> Result<()> {
        self.scan.block.iter().try_for_each(|rule| Rule::find(rule).map(drop))?;
        self.judge.block.iter().try_for_each(|flag| Flag::find(flag).map(drop))?;
        let Licenses { deploy, export } = &self.licenses;
        deploy
            .iter()
            .chain(export)
            .flatten()
            .try_for_each(|word| known_license(word.trim()).map(drop))
    }

    /// Sets one key in the text of `policy.toml`, or without values unsets it.
    pub(crate) fn set(document: &mut DocumentMut, key: &str, values: &[String]) -> Result<()> {
        let keys: Vec<_> = Self::default().entries().into_iter().map(|(key, _)| key).collect();
        let Some((table, name)) =
            key.split_once('.').filter(|_| keys.iter().any(|known| known == key))
        else {
            let hint = suggest(key, keys.iter().map(String::as_str), "see `skillstow policy`");
            return Err(Error::not_found(format!("policy has no key `{key}`"), hint));
        };
        let words = values.iter().flat_map(|value| value.split(',')).map(str::trim);
        let number = |range: std::ops::RangeInclusive<i64>, hint: &str| {
            let number =
                values.join(" ").trim().parse().ok().filter(|number| range.contains(number));
            number
                .map(toml_edit::value::<i64>)
                .ok_or_else(|| Error::invalid(format!("`{key}` takes one whole number"), hint))
        };
        let value = match (table, values) {
            (_, []) => toml_edit::Item::None,
            ("limits", _) => number(1..=i64::MAX, "give sizes in bytes")?,
            ("corpus", _) => number(0..=i64::MAX, "give lengths in characters")?,
            ("judge", _) if name == "min-safety" => number(0..=10, "give one from 0 to 10")?,
            ("judge", _) => {
                let flags = words.filter(|word| !word.eq_ignore_ascii_case("none"));
                toml_edit::value(
                    flags.map(|word| Ok(Flag::find(word)?.name)).collect::<Result<Array>>()?,
                )
            }
            ("sets", _) => {
                let word = values.join(" ").trim().to_lowercase();
                word.parse::<SetState>().map(|_| toml_edit::value(word))?
            }
            ("scan", _) => toml_edit::value(
                words.map(|word| Ok(Rule::find(word)?.id)).collect::<Result<Array>>()?,
            ),
            _ => toml_edit::value(words.map(known_license).collect::<Result<Array>>()?),
        };
        if let Some(entries) =
            document.entry(table).or_insert_with(toml_edit::table).as_table_like_mut()
        {
            _ = if value.is_none() { entries.remove(name) } else { entries.insert(name, value) };
            if entries.is_empty() {
                document.remove(table);
            }
        }
        Ok(())
    }
}

fn known_license(word: &str) -> Result<&str> {
    is_class_or_id(word).then_some(word).ok_or_else(|| {
        Error::invalid(
            format!("`{word}` is neither a class of licence nor an SPDX id"),
            "the classes are `permissive`, `conditional`, `restricted` and `unknown`",
        )
    })
}
