//! A skill on its way from a source into the catalog.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::object::TreeId;
use crate::skill::{Siblings, SkillId, SourceContext};
use crate::source::Found;

/// A skill that has been read into the store.
#[derive(Clone)]
pub(crate) struct IncomingSkill {
    pub(crate) found: Found,
    pub(crate) tree: TreeId,
    /// The licence of the repository around the skill.
    pub(crate) license: Option<String>,
    /// Whether its registry has flagged it as suspicious.
    pub(crate) flagged: bool,
    /// The other skills of the source that it leads into.
    pub(crate) siblings: Siblings,
    pub(crate) ties: Ties,
}

/// How an incoming skill stands to other skills.
#[derive(Clone, Default)]
pub(crate) struct Ties {
    /// The skills that its author says it needs.
    pub(crate) needs: BTreeSet<SkillId>,
    /// The other skills that it refers to.
    pub(crate) links: BTreeSet<SkillId>,
    /// Why it comes, if the user has not chosen it.
    pub(crate) brought: Option<Tie>,
}

/// Why one skill brings another along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Tie {
    Needs,
    Links,
}

impl IncomingSkill {
    pub(super) fn names_other_skills(&self) -> bool {
        !self.siblings.is_empty() || !self.ties.needs.is_empty() || !self.ties.links.is_empty()
    }

    /// `tag` is the one that the source is at.
    pub(crate) fn source_context(&self, tag: Option<&String>) -> SourceContext {
        SourceContext {
            via: self.found.via.clone(),
            variants: self.found.variants.clone(),
            siblings: self.siblings.clone(),
            tag: tag.cloned(),
            needs: self.ties.needs.clone(),
            links: self.ties.links.clone(),
            claims: self.found.claims.clone(),
        }
    }
}
