//! Writes one pin into a lock that is in memory.

use std::collections::{BTreeMap, BTreeSet};

use super::edit::Pinnable;
use super::obtain::reachable_origin;
use crate::catalog::Catalog;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::plan::parts::CatalogUpdate;
use crate::plan::planner::Planner;
use crate::project::{Pin, PinOrigin, Placement, Project, Rendering};
use crate::render;
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::error::Result;

/// Pins `new` for the folders that the skill has already, and for `more`. Without a `rendering`,
/// the pin keeps the one that it has.
pub(super) fn set_pin<'p>(
    store: &Store,
    project: &'p mut Project,
    new: &Pinnable,
    rendering: Option<Rendering>,
    more: impl IntoIterator<Item = &'p TreePath>,
) -> Result<&'p mut Pin> {
    let pin = project
        .lock
        .pins
        .entry(new.id.clone())
        .or_insert_with(|| Pin {
            tree: new.tree,
            origin: new.origin.clone(),
            base: new.base.clone(),
            repository_license: None,
            snapshot: None,
            targets: BTreeMap::new(),
            categories: BTreeSet::new(),
            requires: BTreeSet::new(),
            skill_role: None,
        });

    // The same tree at a later commit is no reason to touch the entry.
    let base_tree = |base: &Option<(TreeId, PinOrigin)>| base.as_ref().map(|(tree, _)| *tree);
    let is_equivalent = pin.tree == new.tree
        && base_tree(&pin.base) == base_tree(&new.base)
        && (pin.origin.without_commit() == new.origin.without_commit()
            || new.origin == PinOrigin::Vendored);
    if !is_equivalent {
        pin.tree = new.tree;
        pin.origin = new.origin.clone();
        pin.base.clone_from(&new.base);
        pin.snapshot = None;
    }
    if !is_equivalent || pin.repository_license.is_none() {
        pin.repository_license.clone_from(&new.repository_license);
    }

    let current = pin
        .targets
        .values()
        .next()
        .map(|placement| placement.rendering);
    let rendering = rendering.or(current).unwrap_or(Rendering::Copy);
    let tree = match rendering {
        Rendering::Alias => render::alias(store, new.tree, &new.id)?,
        Rendering::Copy => new.tree,
    };
    let placement = Placement { rendering, tree };
    for old in pin.targets.values_mut() {
        *old = placement;
    }
    for folder in more {
        pin.targets.insert(folder.clone(), placement);
    }
    Ok(pin)
}

/// Pins the accepted version of `id`, as the catalog or its revision `at` has it, and adds `folder`
/// to the pin. Returns false if there is no such version.
pub(super) fn pin_from_catalog(
    planner: &Planner<'_>,
    project: &mut Project,
    id: &SkillId,
    folder: Option<TreePath>,
    at: Option<SnapshotId>,
) -> Result<bool> {
    let home = planner.home;
    let CatalogUpdate { before, after, .. } = &planner.catalog;
    let catalog = if at.is_some() {
        &Catalog::at(&home.store, at)?
    } else {
        &after.catalog
    };
    let Some(skill) = catalog.skill(id)? else {
        return Ok(false);
    };
    let Some(tree) = catalog.deployable(&skill)? else {
        return Ok(false);
    };
    let original = skill.overlay().map_or(tree, |overlay| overlay.before);
    if folder.is_none()
        && let Some(pin) = project.lock.pins.get(id)
        && pin.tree == tree
        && pin.without_overlay().tree == original
    {
        return Ok(true);
    }

    let base = Pinnable {
        id: id.clone(),
        tree: original,
        origin: reachable_origin(home, catalog, &after.settings, project, &skill, original)?,
        base: None,
        repository_license: skill.repository_license(original).map(String::from),
    };
    let rendering = if skill.record.alias {
        Rendering::Alias
    } else {
        Rendering::Copy
    };
    let new = Pinnable::with_overlay(base, tree);
    let pin = set_pin(&home.store, project, &new, Some(rendering), &folder)?;
    // A catalog that this very command changes has no snapshot to name yet.
    let is_signed = before.catalog.root() == catalog.root();
    pin.snapshot = if at.is_none() && is_signed {
        before.head
    } else {
        at
    };
    Ok(true)
}
