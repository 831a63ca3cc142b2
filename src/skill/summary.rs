//! A stored skill as an agent first meets it.

use super::fields::Fields;
use super::{Frontmatter, Text, manifest_bytes};
use crate::base::error::Result;
use crate::object::TreeId;
use crate::store::Store;

pub(crate) struct Summary {
    pub(crate) description: String,
    /// All of `SKILL.md` after its frontmatter.
    pub(crate) body: String,
    yaml: String,
}

impl Summary {
    pub(crate) fn of(store: &Store, tree: TreeId) -> Result<Self> {
        let bytes = manifest_bytes(store, tree)?;
        let text = Text::decode(&bytes);
        let Frontmatter { description, span, .. } = Frontmatter::parse(&text);
        let span = span.unwrap_or_default();
        Ok(Self {
            description: description.unwrap_or_default(),
            body: text.text[span.end..].into(),
            yaml: text.text[span].into(),
        })
    }

    /// The characters that listing it as `id` takes in the context of `agent`.
    pub(crate) fn listing_cost(&self, id: &str, agent: Option<&str>) -> usize {
        /// Where Claude Code cuts one entry.
        const CLAUDE_ENTRY: usize = 1536;

        let (fields, length) =
            (Fields::new(&self.yaml, Some(0..self.yaml.len())), self.description.chars().count());
        match agent {
            Some("claude-code")
                if fields
                    .get("disable-model-invocation")
                    .is_some_and(|value| value == true || value == "true") =>
            {
                0
            }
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
