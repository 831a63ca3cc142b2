//! Splits a `SKILL.md` into the parts that listings, search and rendering need.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::caveat::CLAUDE_LISTING_LIMIT;
use super::dependency::{self, Dependency};
use super::fields::Fields;
use super::{Frontmatter, Requirements, SkillRole, manifest_bytes, read_yaml};
use crate::object::TreeId;
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;

/// A parsed `SKILL.md`. Keys other than the name and the description are read on demand.
pub(crate) struct Summary {
    pub(crate) name: Option<String>,
    pub(crate) description: String,
    /// All of `SKILL.md` after its frontmatter.
    pub(crate) body: String,
    /// The frontmatter as it was written, without its fences.
    pub(crate) yaml: String,
}

impl Summary {
    pub(crate) fn of(store: &Store, tree: TreeId) -> Result<Self> {
        Ok(Self::of_manifest(&manifest_bytes(store, tree)?))
    }

    pub(crate) fn of_manifest(bytes: &[u8]) -> Self {
        let text = Text::decode(bytes);
        let Frontmatter {
            name,
            description,
            span,
            ..
        } = Frontmatter::parse(&text);
        let span = span.unwrap_or_default();
        let mut body = &text.text[span.end..];
        if span.end > 0 {
            body = body.strip_prefix("---").unwrap_or(body);
        }
        Self {
            name,
            description: description.unwrap_or_default(),
            body: body.into(),
            yaml: text.text[span].into(),
        }
    }

    fn fields(&self) -> Fields<'_> {
        Fields::new(&self.yaml, Some(0..self.yaml.len()))
    }

    /// Returns every key of the frontmatter, or `None` if it is not valid YAML.
    pub(crate) fn frontmatter(&self) -> Option<Map<String, Value>> {
        read_yaml(&self.yaml).ok()
    }

    /// Whether the skill's author lets only people invoke it.
    pub(crate) fn is_hidden(&self) -> bool {
        let is_true = |word: &str| {
            ["true", "yes", "on", "1"].contains(&word.to_lowercase().trim_matches('"'))
        };
        self.fields()
            .get("disable-model-invocation")
            .is_some_and(|value| is_true(&value.to_string()))
    }

    /// Whether the skill is meant only for those who work on its repository.
    pub(crate) fn is_internal(&self) -> bool {
        // This saves parsing the metadata of nearly every skill.
        if !self.yaml.contains("internal") {
            return false;
        }
        let metadata = self.fields().get("metadata").unwrap_or_default();
        metadata["internal"] == true || metadata["internal"] == "true"
    }

    /// Returns the names in `allowed-tools`, without their patterns.
    pub(crate) fn tools(&self) -> BTreeSet<String> {
        self.fields()
            .tools()
            .iter()
            .filter_map(|tool| tool.split('(').next())
            .map(String::from)
            .collect()
    }

    /// Returns the skill's role, or `None` if it declares an invalid one.
    pub(crate) fn role(&self) -> Option<SkillRole> {
        SkillRole::declared(&self.fields().get("metadata").unwrap_or_default())
    }

    /// If the skill is the root of a library of skills, returns the paths of its entry points.
    pub(crate) fn library(&self) -> Option<Vec<String>> {
        // This saves parsing the metadata of nearly every skill.
        if !self.yaml.contains("library") {
            return None;
        }
        let metadata = self.fields().get("metadata")?;
        if metadata["library"] != "root" {
            return None;
        }
        let entry_points = metadata["entry-points"].as_str().unwrap_or_default();
        Some(entry_points.split_whitespace().map(String::from).collect())
    }

    /// Returns the skills that its author says it needs.
    pub(crate) fn dependencies(&self) -> Vec<Dependency> {
        dependency::declared(&self.fields())
    }

    pub(crate) fn requirements(&self) -> Requirements {
        self.fields().requirements().unwrap_or_default()
    }

    /// Returns how many characters of `agent`'s context it takes to list the skill as `id`.
    pub(crate) fn listing_cost(&self, id: &str, agent: Option<&str>) -> usize {
        let description = self.description.chars().count();
        // Codex lists only names, unless its feature `omit_skill_descriptions` is switched off.
        if agent == Some("codex") {
            return id.len();
        }
        if agent != Some("claude-code") {
            return id.len() + description;
        }
        if self.is_hidden() {
            return 0;
        }
        let when_to_use = self
            .fields()
            .text("when_to_use")
            .unwrap_or_default()
            .chars()
            .count();
        id.len() + CLAUDE_LISTING_LIMIT.min(description + when_to_use)
    }
}
