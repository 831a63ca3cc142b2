//! Finds the roots of garbage collection: all that the home still needs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;

use super::Home;
use super::copies::spare_copies;
use super::known_dirs::KnownFolders;
use super::remotes::remote_heads;
use super::vouching::vouching_for;
use crate::catalog::layout::CatalogDir;
use crate::deploy::{Intent, Receipt};
use crate::exchange::pool::folder::PoolFolder;
use crate::object::{Node, ObjectId, SnapshotId, TreeId};
use crate::project::{LOCK, Lock, Original, Project, Sides};
use crate::store::{Closure, History, OperationId, OperationLog};
use crate::util::error::Result;
use crate::util::path::RealPath;

/// What a garbage collection keeps, and what it deletes.
pub(super) struct Roots<'a> {
    /// The objects that stay.
    pub(super) live: Closure<'a>,
    pub(super) old_operations: Vec<OperationId>,
    /// The catalog trees of the revisions whose content is deleted.
    pub(super) old_catalogs: BTreeSet<ObjectId>,
    /// The home's copies of skills that are no longer served.
    pub(super) spare_copies: Vec<PathBuf>,
    /// The roots that are kept only if they are stored whole.
    pub(super) optional: Vec<Node>,
    /// The snapshots of projects that are deleted, each with its project.
    pub(super) expired_snapshots: Vec<(TreeId, RealPath)>,
}

/// What the operations that stay in the log refer to.
#[derive(Default)]
struct OperationRoots {
    heads: Vec<SnapshotId>,
    /// The files that they replaced, which `undo` puts back.
    rescued: Vec<Node>,
    /// The content that they wrote, which need not be stored.
    placed: Vec<Node>,
}

/// Finds the roots of a collection that deletes `purged_roots`, and history from before `cutoff`.
pub(super) fn find_roots<'a>(
    home: &'a Home,
    cutoff: Option<Timestamp>,
    purged_roots: &BTreeSet<ObjectId>,
) -> Result<Roots<'a>> {
    let store = &home.store;
    let log = OperationLog::new(store.layout());
    let mut old_operations = log.ids()?;
    let head = store.load_head()?;
    let kept_operations = take_kept_operations(&log, &mut old_operations, cutoff);
    let OperationRoots {
        mut heads,
        rescued,
        placed,
    } = operation_roots(&log, kept_operations)?;
    heads.extend(head);

    let mut in_use = deployed_and_pinned(home)?;
    let recipes = (home.find_recipe_roots)(store.layout(), cutoff)?;
    in_use.extend(recipes.kept);
    let spare_copies = spare_copies(home, || served_trees(home, &in_use))?;

    let mut live = Closure::new(store, store.absent()?);
    // Head goes in first, so that it stays whole whatever has been purged.
    if let Some(head) = head {
        live.add_snapshot(head, &store.snapshot(head)?)?;
    }
    live.withhold(store.purged()?);
    let old_catalogs = add_history(home, heads, cutoff, &mut live)?;
    live.withhold(BTreeSet::new());
    for node in rescued {
        live.add(node)?;
    }

    let mut optional = placed;
    optional.extend(in_use);
    let given_up = &store.purged()? | purged_roots;
    for node in &optional {
        if !given_up.contains(&node.id()) {
            // Another home's copy, or a pin that was never deployed here, need not be stored.
            let _ = live.add(*node);
        }
    }
    Ok(Roots {
        live,
        old_operations,
        old_catalogs,
        spare_copies,
        optional,
        expired_snapshots: recipes.expired,
    })
}

fn is_expired(seconds: i64, cutoff: Option<Timestamp>) -> bool {
    cutoff.is_some_and(|cutoff| seconds <= cutoff.as_second())
}

/// Takes the operations that stay out of `ids`, which leaves the expired ones there.
fn take_kept_operations(
    log: &OperationLog,
    ids: &mut Vec<OperationId>,
    cutoff: Option<Timestamp>,
) -> Vec<OperationId> {
    let mut kept = Vec::new();
    // The last stays, so that numbers are never used twice and one `undo` always works.
    if let Some(last) = ids.pop() {
        kept.push(last);
    }
    for id in std::mem::take(ids) {
        match log.get::<serde::de::IgnoredAny>(id) {
            Ok(operation) if is_expired(operation.time.as_second(), cutoff) => ids.push(id),
            _ => kept.push(id),
        }
    }
    kept
}

fn operation_roots(log: &OperationLog, ids: Vec<OperationId>) -> Result<OperationRoots> {
    let mut roots = OperationRoots::default();
    for id in ids {
        let Some(operation) = log.find::<Intent>(id)? else {
            continue;
        };
        roots.heads.extend(operation.head_before);
        roots.heads.extend(operation.head_after);
        for intent in &operation.targets {
            roots.rescued.extend(intent.displaced());
            roots.placed.extend(intent.placed());
        }
        for tree in operation.trees {
            roots.placed.push(Node::Folder(tree));
        }
    }
    Ok(roots)
}

/// Returns the trees that the receipts and locks in known folders name.
fn deployed_and_pinned(home: &Home) -> Result<Vec<Node>> {
    let mut trees = Vec::new();
    for folder in KnownFolders::load(home.store.layout())?.all() {
        let (receipt, _) = Receipt::load(&folder)?;
        for entry in receipt.skills.into_values() {
            trees.extend([entry.canonical, entry.deployed]);
            trees.extend(entry.real);
        }
        let file = Original::read(&folder.join(LOCK))?;
        if file.node.is_none() {
            continue;
        }
        let lock = Lock::from_text(&file.text).map_err(|error| {
            error.with_hint(format!(
                "mend the lock in `{folder}`, whose trees must be kept"
            ))
        })?;
        for pin in lock.pins.into_values() {
            trees.extend([pin.tree, pin.without_overlay().tree]);
        }
    }
    Ok(trees.into_iter().map(Node::Folder).collect())
}

/// Returns the trees that an agent may still be pointed at: the accepted ones, and those `in_use`.
fn served_trees(home: &Home, in_use: &[Node]) -> Result<BTreeSet<TreeId>> {
    let accepted = home.current()?.catalog.entries_in(CatalogDir::Skills)?;
    let accepted = accepted.into_iter().map(|(_, node)| node);
    let nodes = accepted.chain(in_use.iter().copied());
    Ok(nodes.filter_map(Node::as_folder).collect())
}

/// Adds `heads` and their ancestors to `live`. An expired revision that nothing uses keeps only its
/// header. Returns the catalog trees that are deleted in this way.
fn add_history(
    home: &Home,
    heads: Vec<SnapshotId>,
    cutoff: Option<Timestamp>,
    live: &mut Closure<'_>,
) -> Result<BTreeSet<ObjectId>> {
    let store = &home.store;
    let mut needed = BTreeSet::from_iter(revisions_in_use(home)?);
    needed.extend(&heads);
    let mut old_catalogs = BTreeSet::new();
    let mut kept_catalogs = BTreeSet::new();
    for found in store.ancestry(heads) {
        let (id, snapshot) = found?;
        if is_expired(snapshot.body.time, cutoff) && !needed.contains(&id) {
            live.add_header(id, &snapshot)?;
            old_catalogs.insert(snapshot.body.catalog.0);
        } else {
            live.add_snapshot(id, &snapshot)?;
            kept_catalogs.insert(snapshot.body.catalog.0);
        }
    }
    old_catalogs
        .retain(|catalog| !kept_catalogs.contains(catalog) && store.lists_tree(TreeId(*catalog)));
    Ok(old_catalogs)
}

/// Returns the revisions that the next merges will start from, that assignments are frozen at, and
/// that vouch for known locks.
fn revisions_in_use(home: &Home) -> Result<Vec<SnapshotId>> {
    let current = home.current()?;
    let mut revisions: Vec<_> = remote_heads(home).into_values().flatten().collect();
    revisions.extend(current.catalog.frozen_revisions()?);
    if let Some(path) = &current.settings.pool {
        let root = home.environment.real_path(path)?;
        let pool = PoolFolder::open(&home.store, &root, home.caching())?;
        revisions.extend(pool.tips(&History::load(&home.store, current.head)?));
    }
    for root in KnownFolders::load(home.store.layout())?.others {
        if let Ok(project) = Project::load(&root, Sides::Refuse) {
            revisions.extend(vouching_for(home, &current, &project).revisions);
            let assignments = project.file.assignments.values();
            revisions.extend(assignments.filter_map(|assignment| assignment.at));
        }
    }
    Ok(revisions)
}
