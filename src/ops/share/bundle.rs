//! Writes and reads bundles, which carry a catalog or a project's trees in one file.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::path::Path;

use crate::catalog::Catalog;
use crate::exchange::manifest::Manifest;
use crate::exchange::{Offer, bundle};
use crate::home::bundles::{BundleInfo, Overwrite, export_history, write_bundle_file};
use crate::home::export_guard::{Outbound, check_export, check_pin};
use crate::home::lookup::{find_revision, project_root};
use crate::home::{Home, HomeState};
use crate::object::{Node, SnapshotId, TreeId};
use crate::plan::merge::Incoming;
use crate::plan::project::obtain::obtain_pins;
use crate::project::{LOCK, Project, Sides};
use crate::recipe::commands::context::recipe_root;
use crate::store::{Closure, History};
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;

/// What goes into a bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum BundleScope {
    /// Head, with every revision before it.
    History,
    /// The content of this one revision and of those that it is frozen at, and its ancestors'
    /// signatures.
    Revision(String),
    /// What came after this revision, for someone who has it.
    Since(String),
    /// The trees that the nearest project's lock pins, and no snapshot.
    Project,
}

/// Writes a bundle. Nothing private is in it: no rescued file, setting, operation or secret.
pub(crate) fn export_bundle(
    home: &Home,
    scope: &BundleScope,
    out: &mut dyn Write,
) -> Result<BundleInfo> {
    let current = home.current()?;
    let mut objects = Closure::new(&home.store, home.store.absent()?);
    let (manifest, warnings) = match scope {
        BundleScope::History => return export_history(home, None, out),
        BundleScope::Since(typed) => {
            return export_history(home, Some(find_revision(home, typed)?), out);
        }
        BundleScope::Revision(typed) => {
            collect_revision(home, find_revision(home, typed)?, &mut objects)?
        }
        BundleScope::Project => collect_pins(home, &current, &mut objects)?,
    };
    let head = manifest.head;
    let bytes = bundle::write(&home.store, manifest, &objects, out)?;
    Ok(BundleInfo {
        head,
        objects: objects.len(),
        bytes,
        warnings,
    })
}

/// Adds to `objects` the content of `revision` and of those that it is frozen at, and the headers
/// of its ancestors.
fn collect_revision(
    home: &Home,
    revision: SnapshotId,
    objects: &mut Closure<'_>,
) -> Result<(Manifest, Vec<Warning>)> {
    let store = &home.store;
    let frozen = Catalog::at(store, Some(revision))?.frozen_revisions()?;
    let revisions: Vec<_> = frozen.into_iter().chain([revision]).collect();
    let clearance = check_export(
        home,
        &Outbound {
            tip: revision,
            known: None,
            revisions: &revisions,
        },
    )?;
    objects.withhold(clearance.withheld);

    let mut roots = BTreeSet::new();
    for id in revisions {
        roots.insert(Catalog::at(store, Some(id))?.root());
    }
    for root in &roots {
        objects.add(Node::Folder(*root))?;
    }
    let mut manifest = Manifest {
        head: Some(revision),
        ..Manifest::default()
    };
    for (id, snapshot) in History::load(store, [revision])?.iter() {
        objects.add_header(id, snapshot)?;
        if !roots.contains(&snapshot.body.catalog) {
            manifest.absent.insert(snapshot.body.catalog.0);
        }
    }
    manifest.absent.extend(&objects.absent);
    Ok((manifest, clearance.warnings))
}

/// Adds to `objects` the trees of the skills and recipes that the nearest project pins.
fn collect_pins(
    home: &Home,
    current: &HomeState<'_>,
    objects: &mut Closure<'_>,
) -> Result<(Manifest, Vec<Warning>)> {
    let root = match recipe_root(home)? {
        Some(root) if root.join(LOCK).exists() => root,
        _ => project_root(home)?,
    };
    let project = Project::load(&root, Sides::Refuse)?;
    let recipes: Vec<_> = project
        .lock
        .recipes
        .iter()
        .map(|(id, entry)| (id, entry.pin()))
        .collect();
    let recipe_pins = recipes.iter().map(|(id, pin)| (*id, pin));

    let mut pins = Vec::new();
    let mut warnings = Vec::new();
    for (id, pin) in project.lock.pins.iter().chain(recipe_pins) {
        match current.catalog.refused(id, pin.tree, &[])? {
            Some(need) => warnings.push(Warning {
                code: need.code,
                message: need.message,
            }),
            None => pins.push((id, pin)),
        }
    }
    if let Some(need) = obtain_pins(home, current, &project, pins.clone())?.pop() {
        return Err(Error::not_found(
            need.message,
            "export it on a machine where `skillstow sync --locked` works",
        ));
    }
    for (id, pin) in &pins {
        check_pin(home, &current.catalog, id, pin)?;
    }

    let manifest = Manifest {
        trees: pins.iter().map(|(_, pin)| pin.tree).collect(),
        ..Manifest::default()
    };
    for tree in &manifest.trees {
        objects.add(Node::Folder(*tree))?;
    }
    Ok((manifest, warnings))
}

/// Writes a bundle to a file, whole or not at all. Unless `force`, it replaces only a bundle
/// that this home could write again.
pub(crate) fn export_bundle_to(
    home: &Home,
    scope: &BundleScope,
    path: &Path,
    force: bool,
) -> Result<BundleInfo> {
    let overwrite = if force {
        Overwrite::AnyFile
    } else {
        Overwrite::RedundantBundle
    };
    write_bundle_file(home, path, overwrite, |out| export_bundle(home, scope, out))
}

/// Reads a bundle and checks every hash in it. Signatures are checked by `plan_merge`.
pub(crate) fn read_bundle(home: &Home, input: &mut dyn Read) -> Result<Incoming> {
    let store = &home.store;
    let current = home.current()?;
    let again =
        |error: Error| error.if_damaged("nothing was taken from it; copy or export it again");
    let reader = bundle::Reader::open(input).map_err(again)?;
    if let Some(id) = reader
        .manifest
        .requires
        .iter()
        .find(|id| Catalog::at(store, Some(**id)).is_err())
    {
        return Err(Error::not_found(
            format!("the bundle holds only what came after revision {id:.12}, which is not here"),
            "import a bundle that has that revision first",
        ));
    }
    // These are the trees that the store lacks, and that the bundle may bring.
    let absent = store.absent()?;
    let purged = store.purged()?;
    let mut trees: Vec<_> = absent.difference(&purged).copied().map(TreeId).collect();
    trees.retain(|tree| !store.lists_tree(*tree));
    trees.extend(&reader.manifest.trees);
    trees.sort_unstable();
    trees.dedup();
    trees.retain(|tree| !store.has_tree(*tree));
    let manifest = reader
        .absorb(store, current.catalog.policy()?.limits.file_size)
        .map_err(again)?;
    if manifest.head.is_none() && manifest.trees.is_empty() {
        return Err(again(Error::damaged(
            "the bundle",
            "it has no signed snapshot, and no tree for a lock",
        )));
    }
    if let Some(tree) = manifest.trees.iter().find(|tree| !store.has_tree(**tree)) {
        return Err(again(Error::damaged(
            "the bundle",
            format_args!("tree {tree:.12} is not whole in it"),
        )));
    }
    // An old revision is of use again even without the skills that have been withheld or purged.
    trees.retain(|tree| store.lists_tree(*tree) && !current.catalog.trust.is_purged(*tree));
    let offer = Offer {
        tips: manifest.head.into_iter().collect(),
        absent: manifest.absent,
        has_unsigned_edits: false,
    };
    Ok(Incoming {
        offer,
        trees,
        message: "Merge a bundle".into(),
        ..Incoming::default()
    })
}
