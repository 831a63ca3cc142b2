//! The skills that a command is about: all, or those named.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Skill};
use crate::skill::SkillId;
use crate::util::error::Result;

/// Which skills a command is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// Every one that the command can act on.
    All,
    /// These, each of which must exist.
    Named(Vec<SkillId>),
}

impl Selection {
    pub(crate) fn all_unless_named(skills: Vec<SkillId>) -> Self {
        if skills.is_empty() {
            Self::All
        } else {
            Self::Named(skills)
        }
    }

    pub(crate) fn includes(&self, id: &SkillId) -> bool {
        match self {
            Self::All => true,
            Self::Named(ids) => ids.contains(id),
        }
    }

    /// Reads the selected skills from `catalog`, in order of id and each once.
    pub(crate) fn skills(&self, catalog: &Catalog<'_>) -> Result<Vec<Skill>> {
        match self {
            Self::All => catalog.skills(),
            Self::Named(ids) => BTreeSet::from_iter(ids)
                .into_iter()
                .map(|id| catalog.known_skill(id))
                .collect(),
        }
    }
}
