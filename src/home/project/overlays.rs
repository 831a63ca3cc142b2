//! The overlays that a project's lock has, which need no catalog.

use super::{PinEdit, Pinnable};
use crate::catalog::{Catalog, Derivation, DerivationKind};
use crate::curate::overlay::merge::merge_trees;
use crate::curate::overlay::report_carried;
use crate::curate::source::source_at;
use crate::curate::triage::Selection;
use crate::home::adoptions::Adoptions;
use crate::home::overlays::patch_to_share;
use crate::home::update::Followed;
use crate::home::{DerivedSkill, Divergence, Home, HomeState, Plan, SyncOptions};
use crate::object::TreeId;
use crate::project::{Pin, PinOrigin, Project, Sides};
use crate::skill::SkillId;
use crate::source::trace::without_rewrites;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};

/// What comes of putting a new base beneath a pin. Unless it moves, a need says why.
pub(super) enum Carried {
    To(Box<Pinnable>),
    /// Base, ours and theirs.
    Conflict([TreeId; 3]),
    Unknown,
}

fn derivation(id: &SkillId, pin: &Pin) -> Derivation {
    Derivation {
        kind: DerivationKind::Overlay,
        skill: id.clone(),
        base: pin.without_overlay().tree,
        tree: pin.tree,
        source: None,
        path: None,
    }
}

impl Project {
    fn overlays(&self) -> impl Iterator<Item = (&SkillId, &Pin)> {
        self.lock.pins.iter().filter(|(_, pin)| pin.base.is_some())
    }
}

impl Home {
    /// Like [`Self::derived_skills`], for the nearest project. A lock knows of no update that waits.
    pub(crate) fn project_derived_skills(&self) -> Result<Vec<DerivedSkill>> {
        let info = |(id, pin): (&SkillId, &Pin)| DerivedSkill {
            id: id.clone(),
            derived_from: derivation(id, pin),
            upstream: None,
            conflicts: Vec::new(),
        };
        Ok(Project::load(&self.project_root()?, Sides::Refuse)?.overlays().map(info).collect())
    }

    /// Like [`Self::divergences`], for the nearest project.
    pub(crate) fn project_divergences(&self, skills: &Selection) -> Result<Vec<Divergence>> {
        let (current, project) =
            (self.current()?, Project::load(&self.project_root()?, Sides::Refuse)?);
        let ids = match skills {
            Selection::All => project.overlays().map(|(id, _)| id.clone()).collect(),
            Selection::Named(_) => project.selected(skills)?,
        };
        let compare = |id: &SkillId| {
            let pin = self.obtain_overlay(&current, &project, id)?;
            let fetched = self.upstream_of_pin(&current, &project, id, &pin.without_overlay());
            self.divergence(id.clone(), derivation(id, pin), fetched, None)
        };
        ids.iter().map(compare).collect()
    }

    /// Like [`Self::export_overlay`], for a pin of the nearest project.
    pub(crate) fn export_project_overlay(&self, id: &SkillId) -> Result<Vec<u8>> {
        let project = Project::load(&self.project_root()?, Sides::Refuse)?;
        let pin = self.obtain_overlay(&self.current()?, &project, id)?;
        patch_to_share(self, id, [pin.without_overlay().tree, pin.tree])
    }

    /// Plans moving a pin of the nearest project back to its base.
    pub(crate) fn plan_project_overlay_drop(
        &self,
        id: SkillId,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        let project = Project::load(&self.project_root()?, Sides::Refuse)?;
        let base = self.obtain_overlay(&self.current()?, &project, &id)?.without_overlay();
        let base = Pinnable::of(id, base);
        self.plan_pins(PinEdit::Move(vec![base]), sync, Notices::default())
    }

    /// The pin of `id`, once both of its trees can be read.
    fn obtain_overlay<'p>(
        &self,
        current: &HomeState<'_>,
        project: &'p Project,
        id: &SkillId,
    ) -> Result<&'p Pin> {
        let pin = project.lock.pins.get(id).filter(|pin| pin.base.is_some()).ok_or_else(|| {
            Error::not_found(
                format!("the project pins no overlay of `{id}`"),
                "`skillstow overlay list --project` shows the customized pins",
            )
        })?;
        match self.obtain(current, project, vec![(id, pin), (id, &pin.without_overlay())])?.pop() {
            Some(need) => Err(Error::refused(need, "get that tree first")),
            None => Ok(pin),
        }
    }

    fn upstream_of_pin(
        &self,
        current: &HomeState<'_>,
        project: &Project,
        id: &SkillId,
        base: &Pin,
    ) -> Result<TreeId> {
        let (location, path) = self.upstream_of(current, project, id, base)?.ok_or_else(|| {
            Error::not_found(
                "it has no origin that this machine could follow",
                "add its source with `skillstow add`",
            )
        })?;
        let (_, source) =
            source_at(&current.catalog, &current.settings, &self.environment, &location)?;
        self.tree_upstream(
            current,
            &location,
            &source.signers,
            Followed { id, path: &path, tree: base.tree, is_untraced: false },
        )
    }

    /// The move to `upstream`, with the pin's overlay if it has one. `traced` is the base that has been
    /// found for a pin of an adopted tree.
    pub(super) fn carry_pin(
        &self,
        current: &HomeState<'_>,
        project: &Project,
        upstream: &Pinnable,
        traced: Option<TreeId>,
        notices: &mut Notices,
    ) -> Result<Carried> {
        let id = &upstream.id;
        let Some(pin) = project.lock.pins.get(id) else {
            return Ok(Carried::To(upstream.clone().into()));
        };
        let base = pin.without_overlay();
        let adoptions = Adoptions::new(&self.store, current.head);
        if traced.is_none()
            && base.tree != upstream.tree
            && base.origin == PinOrigin::Vendored
            && adoptions.of(id, base.tree).is_some()
        {
            let message = format!(
                "`{id}` keeps its pin, since it was adopted and may hold edits of yours; bring it up to date in the catalog, and then move the pin with `skillstow lock --upgrade {id}`"
            );
            notices.needs.push(Need::run("base-unknown", message, &["update", id.as_str()]));
            return Ok(Carried::Unknown);
        }
        if pin.base.is_none() && traced.is_none() {
            return Ok(Carried::To(upstream.clone().into()));
        }
        if let Some(need) = self.obtain(current, project, vec![(id, pin), (id, &base)])?.pop() {
            notices.could_not_check(format!(
                "the local changes to `{id}` cannot be carried: {}",
                need.message
            ));
            return Ok(Carried::Unknown);
        }
        let mut edited = pin.tree;
        if let Some(traced) = traced
            && let Some(adopted) = adoptions.of(id, base.tree)
        {
            edited = without_rewrites(&self.store, adopted.tool.as_deref(), traced, edited)?;
        }
        let sides = [traced.unwrap_or(base.tree), edited, upstream.tree];
        let merged = merge_trees(&self.store, sides, None)?;
        let Some(tree) = merged.clean() else {
            let message = format!(
                "`{id}` stays as it is, since its local changes conflict with upstream's: {}",
                merged.told()
            );
            notices.needs.push(Need::run(
                "conflict",
                message,
                &["resolve", id.as_str(), "--project"],
            ));
            return Ok(Carried::Conflict(sides));
        };
        if sides[0] != edited {
            report_carried(&self.store, id, [upstream.tree, tree], notices)?;
        }
        Ok(Carried::To(Pinnable::with_overlay(upstream.clone(), tree).into()))
    }

    /// Whether the pin of `id` has local changes that the catalog's accepted tree lacks, or may lack.
    /// Without a base to tell them by, that is a vendored tree which the catalog has never had.
    pub(super) fn has_own_changes(
        &self,
        current: &HomeState<'_>,
        project: &Project,
        id: &SkillId,
    ) -> Result<bool> {
        let pin = project
            .lock
            .pins
            .get(id)
            .filter(|pin| pin.base.is_some() || pin.origin == PinOrigin::Vendored);
        let accepted = current.catalog.skill(id)?.and_then(|skill| skill.accepted);
        let Some((pin, accepted)) = pin.zip(accepted) else { return Ok(false) };
        // What was pinned from this catalog's history has only been superseded there.
        if pin.tree == accepted
            || pin.snapshot.is_some_and(|at| self.revision(&at.to_string()).is_ok())
        {
            return Ok(false);
        }
        if pin.base.is_none() {
            return Ok(!self.has_had(current, id, pin.tree)?);
        }
        let base = pin.without_overlay();
        if !self.obtain(current, project, vec![(id, pin), (id, &base)])?.is_empty() {
            return Ok(true);
        }
        Ok(merge_trees(&self.store, [base.tree, pin.tree, accepted], None)?.clean()
            != Some(accepted))
    }

    /// Whether any revision has `tree` as a version of `id`. One that cannot be read proves nothing.
    fn has_had(&self, current: &HomeState<'_>, id: &SkillId, tree: TreeId) -> Result<bool> {
        for found in self.store.ancestry(current.head) {
            let skill = Catalog::at(&self.store, Some(found?.0)).and_then(|then| then.skill(id));
            if let Ok(Some(skill)) = skill
                && [skill.accepted, skill.pending, skill.base, skill.upstream].contains(&Some(tree))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
