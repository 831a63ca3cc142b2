//! Finds the revisions, trees, keys and projects that a command names.

use std::collections::BTreeSet;

use super::skill_names::with_id_for_name;
use super::{Home, HomeState};
use crate::catalog::Catalog;
use crate::curate::sign::existing_signer;
use crate::object::{Node, SnapshotId, TreeId};
use crate::project::{FILE, Project, Sides};
use crate::trust::Fingerprint;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// The fewest digits that may stand for a tree's id.
const MIN_TREE_PREFIX: usize = 4;

/// Resolves a tree's id, a skill's id or name, or a unique prefix of a known tree's id.
pub(crate) fn find_tree(home: &Home, typed: &str) -> Result<TreeId> {
    let typed = &with_id_for_name(home, typed)?;
    let current = home.current()?;
    let skill = match typed.parse() {
        Ok(id) => current.catalog.skill(&id)?,
        Err(_) => None,
    };
    if let Ok(tree) = typed.parse() {
        return Ok(tree);
    }
    if let Some(tree) = skill.and_then(|skill| skill.shown_tree()) {
        return Ok(tree);
    }
    let prefix = typed.to_ascii_lowercase();
    let mut trees = known_trees(home, current.head)?;
    trees.retain(|tree| tree.to_string().starts_with(&prefix));
    match Vec::from_iter(trees)[..] {
        [tree] if prefix.len() >= MIN_TREE_PREFIX => Ok(tree),
        _ => Err(Error::not_found(
            format!("`{typed}` is neither a skill nor the start of one known tree's id"),
            "`skillstow show SKILL --verbose` prints the whole id",
        )),
    }
}

/// Returns the trees that the nearest project pins, and those of every readable revision.
fn known_trees(home: &Home, head: Option<SnapshotId>) -> Result<BTreeSet<TreeId>> {
    let mut trees = BTreeSet::new();
    if let Some(project) = nearest_project(home)? {
        trees.extend(project.lock.pins.values().map(|pin| pin.tree));
    }
    let mut newer = Catalog::blank(&home.store);
    for (id, _) in home.store.ancestry(head).flatten() {
        let Ok(catalog) = Catalog::at(&home.store, Some(id)) else {
            continue;
        };
        for difference in newer.differences(&catalog)? {
            if let Some(Node::Folder(tree)) = difference.after {
                trees.insert(tree);
            }
        }
        newer = catalog;
    }
    Ok(trees)
}

/// Returns the fingerprint of the key that this home signs with, without creating one.
pub(crate) fn existing_key(home: &Home, current: &HomeState<'_>) -> Result<Option<Fingerprint>> {
    let signer = existing_signer(
        &home.store,
        &current.catalog.trust,
        &current.settings,
        &home.environment,
    )?;
    Ok(signer.map(|signer| signer.fingerprint))
}

/// Resolves `HEAD` or a unique prefix of an id, either with `~N` for the Nth first parent.
pub(crate) fn find_revision(home: &Home, typed: &str) -> Result<SnapshotId> {
    let unknown = || {
        Error::not_found(
            format!("there is no revision `{typed}`"),
            "`skillstow log` lists them",
        )
    };
    let (name, steps) = match typed.split_once('~') {
        Some((name, "")) => (name, 1),
        Some((name, steps)) => (name, steps.parse::<u64>().map_err(|_| unknown())?),
        None => (typed, 0),
    };
    let head = home.store.load_head()?;
    let found = if name.eq_ignore_ascii_case("head") {
        head
    } else {
        revision_with_prefix(home, head, name)?
    };
    let mut id = found.ok_or_else(unknown)?;
    for _ in 0..steps {
        let parents = home.store.snapshot(id)?.body.parents;
        id = *parents.first().ok_or_else(unknown)?;
    }
    Ok(id)
}

/// Finds the ancestor of `head` whose id begins with `typed`. Fails if there are several.
fn revision_with_prefix(
    home: &Home,
    head: Option<SnapshotId>,
    typed: &str,
) -> Result<Option<SnapshotId>> {
    let prefix = typed.to_ascii_lowercase();
    let mut matches = Vec::new();
    for found in home.store.ancestry(head) {
        let (id, _) = found?;
        if !prefix.is_empty() && id.to_string().starts_with(&prefix) {
            matches.push(id);
        }
    }
    if matches.len() > 1 {
        return Err(Error::invalid(
            format!("{} revisions begin with `{typed}`", matches.len()),
            "give more digits",
        ));
    }
    Ok(matches.pop())
}

/// Loads the project in or above the current folder, if there is one.
pub(crate) fn nearest_project(home: &Home) -> Result<Option<Project>> {
    Project::nearest(&home.environment)?
        .map(|root| Project::load(&root, Sides::Refuse))
        .transpose()
}

/// Returns the root of the project in or above the current folder. Fails if there is none.
pub(crate) fn project_root(home: &Home) -> Result<RealPath> {
    Project::nearest(&home.environment)?.ok_or_else(|| {
        Error::not_found(
            format!("there is no `{FILE}` here or above"),
            "`skillstow add SOURCE --project --to AGENT` starts one",
        )
    })
}
