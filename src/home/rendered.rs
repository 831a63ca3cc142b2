//! The rendered contents of a target that gets a router or stubs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::deploy::CopyKind;
use crate::object::TreeId;
use crate::render::stub::Listed;
use crate::skill::SkillId;
use crate::util::error::Error;

/// The rendered contents of one target. `plan::render` builds it, and the home caches it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RenderedTarget {
    /// The folders to put into the target.
    pub(crate) items: Vec<RenderedFolder>,
    /// The skills that lie within the router.
    pub(crate) beneath: Vec<SkillId>,
    /// The home's copies that the stubs point at.
    pub(crate) copies: Vec<HomeCopy>,
    /// The entries for the project's index of stubs.
    pub(crate) stubs: Vec<Listed>,
    pub(crate) warnings: Vec<String>,
    /// The skills that could not be rendered, each with the reason.
    #[serde(skip)]
    pub(crate) failures: BTreeMap<SkillId, Error>,
}

impl RenderedTarget {
    /// Returns the name of the router's folder, if there is a router.
    pub(crate) fn router(&self) -> Option<&SkillId> {
        self.items
            .iter()
            .find(|item| item.kind == CopyKind::Router)
            .map(|item| &item.folder)
    }

    /// Returns whether the target gets `skill`, in a folder of its own or within the router.
    pub(crate) fn has(&self, skill: &SkillId) -> bool {
        self.beneath.contains(skill)
            || self
                .items
                .iter()
                .any(|item| item.skill.as_ref() == Some(skill))
    }

    /// Returns the id of the skill whose copy is in `folder`.
    pub(crate) fn skill_in<'a>(&'a self, folder: &'a SkillId) -> &'a SkillId {
        self.items
            .iter()
            .find(|item| item.folder == *folder)
            .and_then(|item| item.skill.as_ref())
            .unwrap_or(folder)
    }

    /// Returns whether every skill could be rendered.
    pub(crate) fn is_whole(&self) -> bool {
        self.failures.is_empty()
    }
}

/// One folder of a rendered target.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RenderedFolder {
    pub(crate) folder: SkillId,
    /// The skill that the folder is made from. A router is made from all of them, and has `None`.
    pub(crate) skill: Option<SkillId>,
    pub(crate) canonical: TreeId,
    pub(crate) deployed: TreeId,
    pub(crate) kind: CopyKind,
}

/// Names one of the home's own copies: the version `tree`, in a folder called `id`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct HomeCopy {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
}
