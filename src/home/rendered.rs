//! The rendered contents of a target that gets a router or stubs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::copies::HomeCopy;
use crate::deploy::CopyKind;
use crate::object::TreeId;
use crate::render::stub::Listed;
use crate::skill::SkillId;
use crate::util::error::Error;

/// What a commission comes to.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RenderedTarget {
    pub(crate) items: Vec<Item>,
    /// The skills that lie within the router.
    pub(crate) beneath: Vec<SkillId>,
    /// What the stubs point at.
    pub(crate) copies: Vec<HomeCopy>,
    pub(crate) stubs: Vec<Listed>,
    pub(crate) warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) failures: BTreeMap<SkillId, Error>,
}

impl RenderedTarget {
    pub(crate) fn router(&self) -> Option<&SkillId> {
        self.items
            .iter()
            .find(|item| item.kind == CopyKind::Router)
            .map(|item| &item.folder)
    }

    pub(crate) fn has(&self, skill: &SkillId) -> bool {
        self.beneath.contains(skill)
            || self
                .items
                .iter()
                .any(|item| item.skill.as_ref() == Some(skill))
    }

    /// The skill whose copy is in `folder`.
    pub(crate) fn skill_in<'a>(&'a self, folder: &'a SkillId) -> &'a SkillId {
        self.items
            .iter()
            .find(|item| item.folder == *folder)
            .and_then(|item| item.skill.as_ref())
            .unwrap_or(folder)
    }

    /// Whether every member could be rendered.
    pub(crate) fn is_whole(&self) -> bool {
        self.failures.is_empty()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) folder: SkillId,
    /// The member that it is made from, unless it is made from all.
    pub(crate) skill: Option<SkillId>,
    pub(crate) canonical: TreeId,
    pub(crate) deployed: TreeId,
    pub(crate) kind: CopyKind,
}
