//! Writes bundles of the catalog's history.

use std::io::Write;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::Home;
use super::export_guard::{Outbound, check_export};
use crate::exchange::manifest::Manifest;
use crate::exchange::{bundle, objects_since};
use crate::object::{SnapshotId, TreeId};
use crate::store::{History, durable};
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;
use crate::util::path::RealPath;

/// What a bundle holds.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct BundleInfo {
    pub(crate) head: Option<SnapshotId>,
    pub(crate) objects: usize,
    /// The size of the bundle's objects, compressed.
    pub(crate) bytes: u64,
    /// What it was written without, and why.
    pub(crate) warnings: Vec<Warning>,
}

/// Which existing file a new bundle may replace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overwrite {
    /// Only an empty file, or a bundle that this home could write again.
    RedundantBundle,
    AnyFile,
}

/// Returns whether this home has every revision and tree that `bundle` carries.
fn has_all_of(home: &Home, bundle: &Manifest) -> Result<bool> {
    let store = &home.store;
    let absent = store.absent()?;
    let history = History::load(store, store.load_head()?)?;
    let mut named = bundle.head.iter().chain(&bundle.requires);
    if !named.all(|id| history.contains(*id)) {
        return Ok(false);
    }
    let required = history.ancestors(bundle.requires.iter().copied());
    let carried = &history.ancestors(bundle.head) - &required;
    let refused = home.current()?.catalog.refused_trees()?;
    for (id, snapshot) in history.iter() {
        let catalog = &snapshot.body.catalog.0;
        if carried.contains(&id) && absent.contains(catalog) && !bundle.absent.contains(catalog) {
            return Ok(false);
        }
    }
    let is_dispensable = |tree: &TreeId| refused.contains(tree) || store.has_tree(*tree);
    Ok(bundle.trees.iter().all(is_dispensable))
}

/// Writes a bundle of head and the revisions before it, without `known` and its ancestors.
pub(crate) fn export_history(
    home: &Home,
    known: Option<SnapshotId>,
    out: &mut dyn Write,
) -> Result<BundleInfo> {
    let store = &home.store;
    let Some(head) = store.load_head()? else {
        return Err(Error::not_found(
            "the catalog is empty",
            "run `skillstow add SOURCE` first",
        ));
    };
    let history = History::load(store, [head].into_iter().chain(known))?;
    let old = history.ancestors(known);
    let revisions: Vec<_> = history
        .order
        .iter()
        .copied()
        .filter(|id| !old.contains(id))
        .collect();
    let outbound = Outbound {
        tip: head,
        known,
        revisions: &revisions,
    };
    let clearance = check_export(home, &outbound)?;
    let objects = objects_since(store, head, known, &clearance.withheld)?;
    let mut manifest = Manifest {
        head: Some(head),
        ..Manifest::default()
    };
    manifest.requires = known.into_iter().collect();
    manifest.absent.clone_from(&objects.absent);
    Ok(BundleInfo {
        head: Some(head),
        objects: objects.len(),
        bytes: bundle::write(store, manifest, &objects, out)?,
        warnings: clearance.warnings,
    })
}

/// Calls `write` to write a bundle to the file at `path`, which is replaced whole or not at all.
pub(crate) fn write_bundle_file(
    home: &Home,
    path: &Path,
    overwrite: Overwrite,
    write: impl Fn(&mut dyn Write) -> Result<BundleInfo>,
) -> Result<BundleInfo> {
    let path = home.environment.real_path(path)?;
    let mut replaced = None;
    if let Ok(metadata) = fs_err::metadata(&path) {
        if !metadata.is_file() {
            return Err(Error::invalid(
                format!("`{path}` is not a regular file"),
                "name a file, or `-` for standard output",
            ));
        }
        if metadata.len() > 0 && overwrite == Overwrite::RedundantBundle {
            let Some(manifest) = read_manifest(&path) else {
                return Err(file_exists(&path, "is not a bundle"));
            };
            replaced = Some(manifest);
        }
    }
    let export = |out: &mut dyn Write| {
        // Writing comes before the check, since it obtains the trees that a lock pins.
        let info = write(out)?;
        if let Some(replaced) = &replaced
            && !has_all_of(home, replaced)?
        {
            return Err(file_exists(&path, "holds what this home does not have"));
        }
        Ok(info)
    };
    if home.options.dry_run {
        return export(&mut std::io::sink());
    }
    durable::write_shared(&path, |file| export(file))
}

/// Reads a bundle's manifest. Returns `None` if the file is unreadable or is no bundle.
fn read_manifest(path: &Path) -> Option<Manifest> {
    let mut file = fs_err::File::open(path).ok()?;
    let reader = bundle::Reader::open(&mut file).ok()?;
    Some(reader.manifest)
}

fn file_exists(path: &RealPath, why: &str) -> Error {
    Error::invalid(
        format!("`{path}` exists, and {why}"),
        "name another file, or replace it with `--force`",
    )
}
