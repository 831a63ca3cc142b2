//! What people have said about a skill, as opposed to where it came from.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layout::CatalogDir;
use super::{Capability, Catalog, Category};
use crate::skill::SkillId;
use crate::util::error::Result;

/// A skill's labels, constraints and notes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Curation {
    /// The domains that the skill belongs to.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) categories: BTreeSet<Category>,
    /// What it does.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) capabilities: BTreeSet<Capability>,
    /// What a target must offer.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) needs: BTreeSet<Capability>,
    /// Ids of the only agents that it works with. Any will do, if empty.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) supports: BTreeSet<String>,
    /// Ids of agents that it does not work with.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) incompatible: BTreeSet<String>,
    /// Rules no longer choose it.
    #[serde(skip_serializing_if = "Not::not")]
    pub(crate) deprecated: bool,
    /// References to reviews and results.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) evidence: BTreeSet<String>,
    /// Names of the evaluation suites that apply to it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) suites: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) notes: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) attribution: Option<String>,
}

impl Curation {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the skill works with any of `agents`. An empty set stands for an unknown agent,
    /// which suits only a skill that names no agent in `supports`.
    pub(crate) fn suits(&self, agents: &BTreeSet<String>) -> bool {
        let works_with = |agent| {
            !self.incompatible.contains(agent)
                && (self.supports.is_empty() || self.supports.contains(agent))
        };
        agents.iter().any(works_with) || (agents.is_empty() && self.supports.is_empty())
    }
}

/// A skill's links to others. Only `requires` and `conflicts_with` affect deployment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Relations {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) requires: BTreeSet<SkillId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) conflicts_with: BTreeSet<SkillId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) complements: BTreeSet<SkillId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) overlaps: BTreeSet<SkillId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) supersedes: BTreeSet<SkillId>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) derives_from: BTreeSet<SkillId>,
    /// The skills that the author of the accepted version says it needs. They are put into `requires`,
    /// and leave it when the author drops them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) declared: BTreeSet<SkillId>,
    /// The skills that the files of the accepted version refer to.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) links_to: BTreeSet<SkillId>,
}

impl Relations {
    /// Iterates over all links, each with the name of its kind.
    pub(crate) fn links(&self) -> impl Iterator<Item = (&'static str, &SkillId)> {
        let kinds = [
            ("requires", &self.requires),
            ("conflicts-with", &self.conflicts_with),
            ("complements", &self.complements),
            ("overlaps", &self.overlaps),
            ("supersedes", &self.supersedes),
            ("derives-from", &self.derives_from),
        ];
        kinds
            .into_iter()
            .flat_map(|(kind, ids)| ids.iter().map(move |id| (kind, id)))
    }
}

impl Catalog<'_> {
    pub(crate) fn relations(&self, id: &SkillId) -> Result<Relations> {
        Ok(self
            .document(&CatalogDir::Relations.path(id))?
            .unwrap_or_default())
    }

    /// Reads the relations of every skill. This is cheap, since few skills have any and they are
    /// stored apart from the records.
    pub(crate) fn all_relations(&self) -> Result<BTreeMap<SkillId, Relations>> {
        self.documents(CatalogDir::Relations)
    }
}
