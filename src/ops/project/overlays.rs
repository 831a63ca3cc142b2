//! Commands for the overlays in a project's lock, which need no catalog.

use super::commands::{plan_pins, upstream_of};
use crate::catalog::{Derivation, DerivationKind};
use crate::curate::source::source_at;
use crate::curate::triage::Selection;
use crate::home::lookup::project_root;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::ops::overlay::derived::{
    DerivedSkill, Divergence, divergence_of, patch_to_share, tree_upstream,
};
use crate::ops::skills::update::Followed;
use crate::plan::Plan;
use crate::plan::project::edit::{PinEdit, Pinnable, selected_pins};
use crate::plan::project::obtain::obtain_pins;
use crate::plan::request::SyncOptions;
use crate::project::{Pin, Project, Sides};
use crate::skill::SkillId;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::notice::Notices;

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

/// Like `derived_skills`, for the nearest project. A lock knows of no update that waits.
pub(crate) fn project_derived_skills(home: &Home) -> Result<Vec<DerivedSkill>> {
    let info = |(id, pin): (&SkillId, &Pin)| DerivedSkill {
        id: id.clone(),
        derived_from: derivation(id, pin),
        upstream: None,
        conflicts: Vec::new(),
    };
    Ok(Project::load(&project_root(home)?, Sides::Refuse)?.overlays().map(info).collect())
}

/// Like `list_divergences`, for the nearest project.
pub(crate) fn project_divergences(home: &Home, skills: &Selection) -> Result<Vec<Divergence>> {
    let (current, project) = (home.current()?, Project::load(&project_root(home)?, Sides::Refuse)?);
    let ids = match skills {
        Selection::All => project.overlays().map(|(id, _)| id.clone()).collect(),
        Selection::Named(_) => selected_pins(&project, skills)?,
    };
    let compare = |id: &SkillId| {
        let pin = obtain_overlay(home, &current, &project, id)?;
        let fetched = upstream_of_pin(home, &current, &project, id, &pin.without_overlay());
        divergence_of(home, id.clone(), derivation(id, pin), fetched, None)
    };
    ids.iter().map(compare).collect()
}

/// Like `export_overlay`, for a pin of the nearest project.
pub(crate) fn export_project_overlay(home: &Home, id: &SkillId) -> Result<Vec<u8>> {
    let project = Project::load(&project_root(home)?, Sides::Refuse)?;
    let pin = obtain_overlay(home, &home.current()?, &project, id)?;
    patch_to_share(home, id, Diff::new(pin.without_overlay().tree, pin.tree))
}

/// Plans moving a pin of the nearest project back to its base.
pub(crate) fn plan_project_overlay_drop(
    home: &Home,
    id: SkillId,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    let project = Project::load(&project_root(home)?, Sides::Refuse)?;
    let base = obtain_overlay(home, &home.current()?, &project, &id)?.without_overlay();
    let base = Pinnable::of(id, base);
    plan_pins(home, PinEdit::Move(vec![base]), sync, Notices::default())
}

/// The pin of `id`, once both of its trees can be read.
fn obtain_overlay<'p>(
    home: &Home,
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
    match obtain_pins(home, current, project, vec![(id, pin), (id, &pin.without_overlay())])?.pop()
    {
        Some(need) => Err(Error::refused(need, "get that tree first")),
        None => Ok(pin),
    }
}

fn upstream_of_pin(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    id: &SkillId,
    base: &Pin,
) -> Result<TreeId> {
    let (location, path) = upstream_of(home, current, project, id, base)?.ok_or_else(|| {
        Error::not_found(
            "it has no origin that this machine could follow",
            "add its source with `skillstow add`",
        )
    })?;
    let (_, source) = source_at(&current.catalog, &current.settings, &home.environment, &location)?;
    tree_upstream(
        home,
        current,
        &location,
        &source.signers,
        Followed { id, path: &path, tree: base.tree, is_untraced: false },
    )
}
