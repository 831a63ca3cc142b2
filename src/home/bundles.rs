//! Writes bundles of the catalog's history.

use std::io::Write;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::Home;
use crate::exchange::manifest::Manifest;
use crate::exchange::{bundle, objects_since};
use crate::home::export_guard::{Outbound, clear};
use crate::object::SnapshotId;
use crate::store::{History, durable};
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;

/// What a bundle holds.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct BundleInfo {
    pub(crate) head: Option<SnapshotId>,
    pub(crate) objects: usize,
    /// Of its objects, compressed.
    pub(crate) bytes: u64,
    /// What it was written without, and why.
    pub(crate) warnings: Vec<Warning>,
}

pub(crate) fn has_all_of(home: &Home, bundle: &Manifest) -> Result<bool> {
    let (store, absent) = (&home.store, home.store.absent()?);
    let history = History::load(store, store.load_head()?)?;
    if !bundle
        .head
        .iter()
        .chain(&bundle.requires)
        .all(|id| history.contains(*id))
    {
        return Ok(false);
    }
    let carried =
        &history.ancestors(bundle.head) - &history.ancestors(bundle.requires.iter().copied());
    let is_given_up = |tree| absent.contains(tree) && !bundle.absent.contains(tree);
    let mut revisions = history.iter().filter(|(id, _)| carried.contains(id));
    let refused = home.current()?.catalog.refused_trees()?;
    Ok(
        !revisions.any(|(_, snapshot)| is_given_up(&snapshot.body.catalog.0))
            && bundle
                .trees
                .iter()
                .all(|tree| refused.contains(tree) || store.has_tree(*tree)),
    )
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
    let clearance = clear(
        home,
        &Outbound {
            tip: head,
            known,
            revisions: &revisions,
        },
    )?;
    let objects = objects_since(store, head, known, &clearance.withheld)?;
    let mut manifest = Manifest::default();
    manifest.head = Some(head);
    manifest.requires = known.into_iter().collect();
    manifest.absent.clone_from(&objects.absent);
    Ok(BundleInfo {
        head: Some(head),
        objects: objects.len(),
        bytes: bundle::write(store, manifest, &objects, out)?,
        warnings: clearance.warnings,
    })
}

/// Has `write` write a bundle to a file, whole or not at all. Unless `force`, it replaces only a
/// bundle that this home could write again.
pub(crate) fn write_bundle_file(
    home: &Home,
    path: &Path,
    force: bool,
    write: impl Fn(&mut dyn Write) -> Result<BundleInfo>,
) -> Result<BundleInfo> {
    let path = home.environment.real_path(path)?;
    let manifest = || {
        let mut file = fs_err::File::open(&*path).ok()?;
        bundle::Reader::open(&mut file)
            .ok()
            .map(|reader| reader.manifest)
    };
    let in_the_way = |why: &str| {
        Error::invalid(
            format!("`{path}` exists, and {why}"),
            "name another file, or replace it with `--force`",
        )
    };
    let old = match fs_err::metadata(&path) {
        Ok(found) if !found.is_file() => Err(Error::invalid(
            format!("`{path}` is not a regular file"),
            "name a file, or `-` for standard output",
        )),
        Ok(found) if found.len() > 0 && !force => manifest()
            .map(Some)
            .ok_or_else(|| in_the_way("is not a bundle")),
        _ => Ok(None),
    }?;
    let export = |out: &mut dyn Write| {
        // First, since it obtains the trees that a lock pins.
        let info = write(out)?;
        match &old {
            Some(old) if !has_all_of(home, old)? => {
                Err(in_the_way("holds what this home does not have"))
            }
            _ => Ok(info),
        }
    };
    if home.options.dry_run {
        return export(&mut std::io::sink());
    }
    durable::write_shared(&path, |file| export(file))
}
