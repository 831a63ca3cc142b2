//! The pool folder: a catalog as plain files, for git, review and hand edits.
//!
//! A *unit* is one skill, one record, or one top-level file, under its path in the pool.

pub(crate) mod folder;
pub(crate) mod git;
mod omitted;
pub(crate) mod push;
mod rules;

use std::collections::BTreeSet;

use super::Offer;
use crate::catalog::layout::{CatalogDir, HEADER, POLICY};
use crate::catalog::merge::merge_revisions;
use crate::catalog::{Catalog, Difference, Draft};
use crate::folder::escape::{escape, unescape};
use crate::object::{BlobId, Node, ObjectId, Snapshot, SnapshotId, TreeId, TreePath};
use crate::store::{History, Store};
use crate::util::error::{Error, Result};
use crate::util::merge3::Side;

pub(crate) const SNAPSHOTS: &str = "snapshots";
const TOP_LEVEL: [&str; 2] = [HEADER, POLICY];
/// No snapshot or signer list comes near this.
const MAX_SNAPSHOT_FILE: u64 = 16 << 20;

/// Where a unit of the catalog is in a pool, if it has a place there.
fn pool_path(path: &TreePath) -> Option<TreePath> {
    match CatalogDir::locate(path) {
        Some((shelf, _)) => Some(shelf.folder().join(&path.split_last()?.1)),
        None => TOP_LEVEL
            .map(str::as_bytes)
            .contains(&path.as_bytes())
            .then(|| path.clone()),
    }
}

fn catalog_path(unit: &TreePath) -> Result<TreePath> {
    let Some((shelf, name)) = unit.split_last().and_then(|(parent, name)| {
        Some((
            CatalogDir::ALL
                .into_iter()
                .find(|shelf| shelf.folder() == parent)?,
            name,
        ))
    }) else {
        return Ok(unit.clone());
    };
    let key = shelf
        .key_of(&name)
        .filter(|key| shelf.is_key(key))
        .ok_or_else(|| {
            Error::invalid(
                format!(
                    "`{unit}` in the pool is not named as things in `{}/` are",
                    shelf.name()
                ),
                "rename it with lowercase letters, digits and hyphens, or remove it",
            )
        })?;
    Ok(shelf.path(key))
}

/// The units that differ, as they are in a pool.
pub(crate) fn changed_units(before: &Catalog<'_>, after: &Catalog<'_>) -> Result<Vec<Difference>> {
    let escaped = |node: Option<Node>| node.map(|node| escape(before.store, node)).transpose();
    let units = before
        .differences(after)?
        .into_iter()
        .filter_map(|difference| Some((pool_path(&difference.path)?, difference)));
    units
        .map(|(path, difference)| {
            Ok(Difference {
                path,
                before: escaped(difference.before)?,
                after: escaped(difference.after)?,
            })
        })
        .collect()
}

/// `base` with some units as they were found in a pool.
fn with_units<'a>(
    base: &Catalog<'a>,
    units: impl IntoIterator<Item = (TreePath, Option<Node>)>,
) -> Result<Catalog<'a>> {
    let mut draft = Draft::new(base.clone());
    for (unit, node) in units {
        draft.set(
            catalog_path(&unit)?,
            node.map(|node| unescape(base.store, node)).transpose()?,
        );
    }
    draft.finish()
}

/// The two files that stand for a snapshot. Their names are hashes, so they never conflict.
pub(crate) fn snapshot_files(store: &Store, id: SnapshotId) -> Result<[(TreePath, Vec<u8>); 2]> {
    let snapshot = store.snapshot(id)?;
    let signers = snapshot.body.signers;
    Ok([
        (
            TreePath::parse(format!("{SNAPSHOTS}/{id}.snapshot"))?,
            snapshot.encode(),
        ),
        (
            TreePath::parse(format!("{SNAPSHOTS}/{signers}.signers.toml"))?,
            store.blob(signers)?,
        ),
    ])
}

fn snapshot_id(name: &str) -> Option<SnapshotId> {
    name.strip_suffix(".snapshot")?.parse().ok()
}

/// Makes the snapshots among the files `names` readable, and returns their ids.
fn read_snapshots(
    store: &Store,
    names: &[String],
    read: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<Vec<SnapshotId>> {
    let altered = |name: &str| {
        Error::damaged(
            format_args!("`{SNAPSHOTS}/{name}` in the pool"),
            "it does not match its name",
        )
        .with_hint("restore that file from version control")
    };
    let mut ids = Vec::new();
    for name in names {
        if let Some(id) = snapshot_id(name) {
            let snapshot = Snapshot::decode(&read(name)?)
                .ok()
                .filter(|snapshot| store.draft_snapshot(snapshot) == id);
            ids.push(snapshot.map(|_| id).ok_or_else(|| altered(name))?);
        } else if let Some(id) = name
            .strip_suffix(".signers.toml")
            .and_then(|id| id.parse::<BlobId>().ok())
            && store.draft_blob(&read(name)?) != id
        {
            return Err(altered(name));
        }
    }
    Ok(ids)
}

/// A pool's signed history and its files, as far as they could be read.
pub(crate) struct Pool<'a> {
    pub(crate) history: History,
    /// What the files say.
    pub(crate) files: Catalog<'a>,
    /// Snapshots whose content is not all here, nor in any commit of the pool.
    incomplete: BTreeSet<SnapshotId>,
    /// What those lack: a whole catalog, or only the skills and records that a push left out.
    absent: BTreeSet<ObjectId>,
}

impl<'a> Pool<'a> {
    /// `recover` tries to make one snapshot's catalog readable, and returns what it was pushed
    /// without.
    fn assemble(
        history: History,
        files: Catalog<'a>,
        mut recover: impl FnMut(SnapshotId, TreeId) -> Result<Vec<ObjectId>>,
    ) -> Result<Self> {
        let mut stored = crate::store::Closure::new(files.store, BTreeSet::new());
        let mut incomplete = BTreeSet::new();
        let mut absent = BTreeSet::new();
        for (id, snapshot) in history.iter().rev() {
            let catalog = snapshot.body.catalog;
            if stored.add(Node::Folder(catalog)).is_err() {
                let omitted = recover(id, catalog)?;
                if stored.add(Node::Folder(catalog)).is_err() {
                    incomplete.insert(id);
                    if omitted.is_empty() {
                        absent.insert(catalog.0);
                    }
                    absent.extend(omitted);
                }
            }
        }
        Ok(Self {
            history,
            files,
            incomplete,
            absent,
        })
    }

    pub(crate) fn tips(&self) -> Vec<SnapshotId> {
        self.history.tips(self.history.order.iter().copied())
    }

    /// What the files would be without any hand edit.
    pub(crate) fn signed(&self) -> Result<Catalog<'a>> {
        signed_state(self.files.store, &self.history)
    }

    /// The newest snapshots whose content is there.
    pub(crate) fn offer(&self) -> Result<Offer> {
        let tips = self.history.tips(
            self.history
                .order
                .iter()
                .copied()
                .filter(|id| !self.incomplete.contains(id)),
        );
        Ok(Offer {
            tips,
            absent: self.absent.clone(),
            has_unsigned_edits: self.signed()?.root() != self.files.root(),
        })
    }
}

fn signed_state<'a>(store: &'a Store, history: &History) -> Result<Catalog<'a>> {
    let tips = history.tips(history.order.iter().copied());
    if tips.is_empty() {
        Ok(Catalog::blank(store))
    } else {
        Ok(merge_revisions(store, history, &tips, Side::Ours)?.catalog)
    }
}

fn load_history(store: &Store, ids: Vec<SnapshotId>) -> Result<History> {
    History::load(store, ids).map_err(|error| {
        error.if_damaged(
            "a file under `snapshots/` has been deleted; restore it from version control",
        )
    })
}
