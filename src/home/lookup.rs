//! Finds the revisions, trees, keys and projects that a command names.

use std::collections::BTreeSet;

use super::{Home, HomeState};
use crate::catalog::Catalog;
use crate::curate::sign::existing_signer;
use crate::object::{SnapshotId, TreeId};
use crate::project::{FILE, Project, Sides};
use crate::trust::Fingerprint;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

pub(crate) fn find_tree(home: &Home, typed: &str) -> Result<TreeId> {
    let current = home.current()?;
    let skill = typed
        .parse()
        .ok()
        .map(|id| current.catalog.skill(&id))
        .transpose()?
        .flatten();
    if let Some(tree) = typed
        .parse()
        .ok()
        .or(skill.and_then(|skill| skill.shown_tree()))
    {
        return Ok(tree);
    }
    let mut trees: BTreeSet<_> = nearest_project(home)?
        .iter()
        .flat_map(|project| project.lock.pins.values().map(|pin| pin.tree))
        .collect();
    let mut newer = Catalog::blank(&home.store);
    for catalog in home
        .store
        .ancestry(current.head)
        .filter_map(|found| Catalog::at(&home.store, Some(found.ok()?.0)).ok())
    {
        trees.extend(
            newer
                .differences(&catalog)?
                .into_iter()
                .filter_map(|unit| unit.after?.as_folder()),
        );
        newer = catalog;
    }
    trees.retain(|tree| {
        typed.len() >= 4 && tree.to_string().starts_with(&typed.to_ascii_lowercase())
    });
    match Vec::from_iter(trees)[..] {
        [tree] => Ok(tree),
        _ => Err(Error::not_found(
            format!("`{typed}` is neither a skill nor the start of one known tree's id"),
            "`skillstow show SKILL` prints the whole id",
        )),
    }
}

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
    let (head, prefix) = (home.store.load_head()?, name.to_ascii_lowercase());
    let mut id = if prefix == "head" {
        head.ok_or_else(unknown)?
    } else {
        let mut ids = home
            .store
            .ancestry(head)
            .map(|found| found.map(|(id, _)| id))
            .collect::<Result<Vec<_>>>()?;
        ids.retain(|id| !prefix.is_empty() && id.to_string().starts_with(&prefix));
        match ids[..] {
            [] => return Err(unknown()),
            [id] => id,
            _ => {
                return Err(Error::invalid(
                    format!("{} revisions begin with `{name}`", ids.len()),
                    "give more digits",
                ));
            }
        }
    };
    for _ in 0..steps {
        id = *home
            .store
            .snapshot(id)?
            .body
            .parents
            .first()
            .ok_or_else(unknown)?;
    }
    Ok(id)
}

pub(crate) fn nearest_project(home: &Home) -> Result<Option<Project>> {
    Project::nearest(&home.environment)?
        .map(|root| Project::load(&root, Sides::Refuse))
        .transpose()
}

pub(crate) fn project_root(home: &Home) -> Result<RealPath> {
    Project::nearest(&home.environment)?.ok_or_else(|| {
        Error::not_found(
            format!("there is no `{FILE}` here or above"),
            "`skillstow add SOURCE --project --to AGENT` starts one",
        )
    })
}
