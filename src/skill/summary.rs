//! A stored skill as an agent first meets it.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::fields::Fields;
use super::{Frontmatter, Requirements, SkillRole, manifest_bytes, read_yaml};
use crate::object::TreeId;
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;

pub(crate) struct Summary {
    pub(crate) name: Option<String>,
    pub(crate) description: String,
    /// All of `SKILL.md` after its frontmatter.
    pub(crate) body: String,
    /// Its frontmatter as it was written.
    pub(crate) yaml: String,
}

impl Summary {
    pub(crate) fn of(store: &Store, tree: TreeId) -> Result<Self> {
        Ok(Self::of_manifest(&manifest_bytes(store, tree)?))
    }

    pub(crate) fn of_manifest(bytes: &[u8]) -> Self {
        let text = Text::decode(bytes);
        let Frontmatter { name, description, span, .. } = Frontmatter::parse(&text);
        let span = span.unwrap_or_default();
        let rest = &text.text[span.end..];
        Self {
            name,
            description: description.unwrap_or_default(),
            body: rest.strip_prefix("---").filter(|_| span.end > 0).unwrap_or(rest).into(),
            yaml: text.text[span].into(),
        }
    }

    fn fields(&self) -> Fields<'_> {
        Fields::new(&self.yaml, Some(0..self.yaml.len()))
    }

    /// Every key, if it is valid YAML.
    pub(crate) fn frontmatter(&self) -> Option<Map<String, Value>> {
        read_yaml(&self.yaml).ok()
    }

    /// Whether its author lets only people invoke it.
    pub(crate) fn is_hidden(&self) -> bool {
        let is_true = |word: &str| {
            ["true", "yes", "on", "1"].contains(&word.to_lowercase().trim_matches('"'))
        };
        self.fields()
            .get("disable-model-invocation")
            .is_some_and(|value| is_true(&value.to_string()))
    }

    /// The names in `allowed-tools`, without their patterns.
    pub(crate) fn tools(&self) -> BTreeSet<String> {
        self.fields()
            .tools()
            .iter()
            .filter_map(|tool| tool.split('(').next())
            .map(String::from)
            .collect()
    }

    /// Unset if it declares an invalid one.
    pub(crate) fn role(&self) -> Option<SkillRole> {
        SkillRole::declared(&self.fields().get("metadata").unwrap_or_default())
    }

    /// Set if it is the root of a library, with the paths of its entry points.
    pub(crate) fn library(&self) -> Option<Vec<String>> {
        let metadata = self.yaml.contains("library").then(|| self.fields().get("metadata"))??;
        let entry_points = metadata["entry-points"].as_str().unwrap_or_default().split_whitespace();
        (metadata["library"] == "root").then(|| entry_points.map(String::from).collect())
    }

    pub(crate) fn requirements(&self) -> Requirements {
        self.fields().requirements().unwrap_or_default()
    }

    /// The characters that listing it as `id` takes in the context of `agent`.
    pub(crate) fn listing_cost(&self, id: &str, agent: Option<&str>) -> usize {
        /// Where Claude Code cuts one entry.
        const CLAUDE_ENTRY: usize = 1536;

        let (fields, length) = (self.fields(), self.description.chars().count());
        match agent {
            Some("claude-code") if self.is_hidden() => 0,
            Some("claude-code") => {
                id.len()
                    + CLAUDE_ENTRY.min(
                        length + fields.text("when_to_use").unwrap_or_default().chars().count(),
                    )
            }
            _ => id.len() + length,
        }
    }
}
