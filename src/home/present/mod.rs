//! From the skills that a folder gets to what is put there, where that is not plain copies.
//!
//! Rendering reads every skill, so its outcome is cached under a hash of all that decides it.

mod labels;
mod modes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::copies::HomeCopy;
use super::{Home, HomeState};
use crate::catalog::{Mode, Presentation};
use crate::deploy::Owner;
use crate::deploy::survey::{CopyKind, DesiredState, Wanted};
use crate::object::TreeId;
use crate::project::Project;
use crate::render::stub::Listed;
use crate::skill::SkillId;
use crate::util::checksum::{verify_checksum, with_checksum};
use crate::util::error::{Error, Result};

/// One folder to fill, for one owner.
pub(super) struct RenderRequest<'a> {
    pub(super) current: &'a HomeState<'a>,
    pub(super) presentation: &'a Presentation,
    /// Its lock then says all that the catalog otherwise would.
    pub(super) project: Option<&'a Project>,
    pub(super) owner: Owner,
}

/// A skill that the folder gets.
#[derive(Clone, Debug, Serialize)]
struct Member {
    id: SkillId,
    canonical: TreeId,
    /// What a plain copy would be.
    tree: TreeId,
}

#[derive(Clone, Serialize, Deserialize)]
struct Item {
    folder: SkillId,
    /// The member that it is made from, unless it is made from all.
    skill: Option<SkillId>,
    canonical: TreeId,
    deployed: TreeId,
    form: CopyKind,
}

/// What a commission comes to.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RenderedTarget {
    items: Vec<Item>,
    /// The skills that lie within the router.
    pub(super) beneath: Vec<SkillId>,
    /// What the stubs point at.
    pub(super) copies: Vec<HomeCopy>,
    pub(super) stubs: Vec<Listed>,
    pub(super) warnings: Vec<String>,
    #[serde(skip)]
    failures: BTreeMap<SkillId, Error>,
}

impl RenderedTarget {
    pub(super) fn router(&self) -> Option<&SkillId> {
        self.items.iter().find(|item| item.form == CopyKind::Router).map(|item| &item.folder)
    }

    pub(super) fn has(&self, skill: &SkillId) -> bool {
        self.beneath.contains(skill)
            || self.items.iter().any(|item| item.skill.as_ref() == Some(skill))
    }

    /// The skill whose copy is in `folder`.
    pub(super) fn skill_in<'a>(&'a self, folder: &'a SkillId) -> &'a SkillId {
        self.items
            .iter()
            .find(|item| item.folder == *folder)
            .and_then(|item| item.skill.as_ref())
            .unwrap_or(folder)
    }

    /// Whether every member could be rendered.
    pub(super) fn is_whole(&self) -> bool {
        self.failures.is_empty()
    }
}

impl RenderRequest<'_> {
    /// Committed files must be the same on every machine.
    fn hides_router(&self) -> bool {
        self.current.settings.disabled.router
            && self
                .project
                .is_none_or(|project| project.file.copies != crate::project::Copies::Committed)
    }
}

impl Home {
    /// Replaces the owner's plain copies in `goal`, which must have all of them. It then narrows the
    /// goal to what `only` those skills concern.
    pub(super) fn present(
        &self,
        commission: &RenderRequest<'_>,
        goal: &mut DesiredState,
        only: Option<&BTreeSet<SkillId>>,
    ) -> Result<Arc<RenderedTarget>> {
        let (owned, others) = std::mem::take(&mut goal.wanted)
            .into_iter()
            .partition::<BTreeMap<_, _>, _>(|(_, wanted)| wanted.owner == commission.owner);
        let members: Vec<_> = owned
            .into_iter()
            .map(|(id, wanted)| Member { id, canonical: wanted.canonical, tree: wanted.deployed })
            .collect();
        if let Some(error) =
            goal.unknown.values().next().filter(|_| commission.presentation.mode == Mode::Router)
        {
            // Its pages would lose that skill, and so might its folder.
            return Err(error.clone());
        }
        let presented = self.presented(commission, goal, members)?;
        let wanted = |item: &Item| Wanted {
            canonical: item.canonical,
            deployed: item.deployed,
            owner: commission.owner.clone(),
            form: item.form,
        };
        goal.wanted =
            presented.items.iter().map(|item| (item.folder.clone(), wanted(item))).collect();
        for (id, error) in &presented.failures {
            // Wanted, so that it is reported; unknown, so that whatever is there stays.
            let tree = TreeId::of(b"");
            goal.wanted.insert(
                id.clone(),
                Wanted {
                    canonical: tree,
                    deployed: tree,
                    owner: commission.owner.clone(),
                    form: CopyKind::Copy,
                },
            );
            goal.unknown.insert(id.clone(), error.clone());
        }
        goal.wanted.extend(others);
        // Without receipts, nothing would tell a router that is no longer wanted from a stranger.
        goal.is_committed = false;
        // A router links to every skill, so none may lag behind it.
        goal.only = only.filter(|_| commission.presentation.mode != Mode::Router).map(|only| {
            let concerned = presented
                .items
                .iter()
                .filter(|item| item.skill.as_ref().is_some_and(|skill| only.contains(skill)));
            concerned.map(|item| item.folder.clone()).chain(only.iter().cloned()).collect()
        });
        Ok(presented)
    }

    fn presented(
        &self,
        commission: &RenderRequest<'_>,
        goal: &DesiredState,
        members: Vec<Member>,
    ) -> Result<Arc<RenderedTarget>> {
        let (layout, catalog) = (self.store.layout(), &commission.current.catalog);
        let mut presentation = commission.presentation.clone();
        // Only a router depends on who reads it, so other targets share their renderings.
        presentation.agents.retain(|_| presentation.mode == Mode::Router);
        let pins = commission.project.map(|project| &project.lock.pins);
        let inputs = (
            env!("CARGO_PKG_VERSION"),
            layout.root(),
            &presentation,
            commission.hides_router(),
            pins,
        );
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(format!("{inputs:?}").as_bytes())
            .update(&encode(&(catalog.root(), &members))?);
        let key = hasher.finalize();
        let path = layout.cache(&format!(
            "rendered-v1-{:.16}",
            blake3::hash(format!("{} {}", goal.root, commission.owner).as_bytes()).to_hex()
        ));
        let stored = fs_err::read(&path).unwrap_or_default();
        let stored = verify_checksum(key.as_bytes(), &stored);
        let known = self.renderings.lock().get(&key).cloned();
        let presented = known.or_else(|| {
            // Its trees were stored only if some plan was applied with them.
            let is_usable = |presented: &RenderedTarget| {
                presented
                    .items
                    .iter()
                    .map(|item| item.deployed)
                    .chain(presented.copies.iter().map(|(_, tree)| *tree))
                    .all(|tree| self.store.lists_tree(tree))
            };
            postcard::from_bytes(stored?).ok().filter(is_usable).map(Arc::new)
        });
        let presented =
            presented.map_or_else(|| modes::render(self, commission, members).map(Arc::new), Ok)?;
        if presented.is_whole() {
            self.renderings.lock().insert(key, Arc::clone(&presented));
            if stored.is_none() && !layout.is_read_only() && layout.id()?.is_some() {
                let bytes = encode(&*presented)?;
                let _ = layout
                    .create_cache()
                    .map(|()| fs_err::write(&path, with_checksum(key.as_bytes(), &bytes)));
            }
        }
        Ok(presented)
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(value).map_err(std::io::Error::other)?)
}
