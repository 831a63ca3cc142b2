//! Maps the entries of a catalog to the units of a pool, and back.
//!
//! A *unit* is one skill, one record, or one top-level file, under its path in the pool. That path
//! lacks the shard folder that the entry has in the catalog.

use crate::catalog::layout::{CatalogDir, HEADER, POLICY};
use crate::catalog::{Catalog, Difference, Draft};
use crate::folder::escape::{escape, unescape};
use crate::object::{Node, TreePath};
use crate::util::error::{Error, Result};

/// The files of a catalog that are in no folder.
pub(super) const TOP_LEVEL: [&str; 2] = [HEADER, POLICY];

pub(super) fn is_top_level(path: &TreePath) -> bool {
    TOP_LEVEL
        .iter()
        .any(|name| name.as_bytes() == path.as_bytes())
}

/// Returns the catalog's folder that `path` names in a pool, if it names one.
pub(super) fn catalog_dir_at(path: &TreePath) -> Option<CatalogDir> {
    CatalogDir::ALL
        .into_iter()
        .find(|dir| dir.folder() == *path)
}

/// Converts a path in the catalog to a path in a pool. Returns `None` for what pools do not hold.
pub(super) fn pool_path(path: &TreePath) -> Option<TreePath> {
    if let Some((dir, _)) = CatalogDir::locate(path) {
        let (_, name) = path.split_last()?;
        Some(dir.folder().join(&name))
    } else if is_top_level(path) {
        Some(path.clone())
    } else {
        None
    }
}

/// Converts a path in a pool to a path in the catalog. Fails if the unit's name is not allowed.
pub(super) fn catalog_path(unit: &TreePath) -> Result<TreePath> {
    let Some((parent, name)) = unit.split_last() else {
        return Ok(unit.clone());
    };
    let Some(dir) = catalog_dir_at(&parent) else {
        return Ok(unit.clone());
    };
    match dir.key_of(&name) {
        Some(key) if dir.is_key(key) => Ok(dir.path(key)),
        _ => Err(Error::invalid(
            format!(
                "`{unit}` in the pool is not named as things in `{}/` are",
                dir.name()
            ),
            "rename it with lowercase letters, digits and hyphens, or remove it",
        )),
    }
}

/// Returns the units that differ between two catalogs, with the paths and the escaped file names
/// that they have in a pool.
pub(super) fn changed_units(before: &Catalog<'_>, after: &Catalog<'_>) -> Result<Vec<Difference>> {
    let escaped = |node: Option<Node>| node.map(|node| escape(before.store, node)).transpose();
    let mut units = Vec::new();
    for difference in before.differences(after)? {
        if let Some(path) = pool_path(&difference.path) {
            units.push(Difference {
                path,
                before: escaped(difference.before)?,
                after: escaped(difference.after)?,
            });
        }
    }
    Ok(units)
}

/// Returns `base` with `units` as they were found in a pool. A unit without a node is removed.
pub(super) fn with_units<'a>(
    base: &Catalog<'a>,
    units: impl IntoIterator<Item = (TreePath, Option<Node>)>,
) -> Result<Catalog<'a>> {
    let mut draft = Draft::new(base.clone());
    for (unit, node) in units {
        let path = catalog_path(&unit)?;
        let node = node.map(|node| unescape(base.store, node)).transpose()?;
        draft.set(path, node);
    }
    draft.finish()
}
