//! Garbage collection: finds what the home still needs, and deletes the rest.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Home;
use super::copies::{remove, spare_copies};
use super::known_dirs::KnownFolders;
use super::remotes::remote_heads;
use super::vouching::vouching_for;
use crate::catalog::layout::CatalogDir;
use crate::deploy::{Intent, Receipt};
use crate::exchange::pool::folder::PoolFolder;
use crate::object::{Node, ObjectId, SnapshotId, TreeId};
use crate::project::{LOCK, Lock, Original, Project, Sides};
use crate::store::{Closure, History, HomeLock, OperationId, OperationLog};
use crate::util::error::Result;
use crate::util::notice::pluralize;
use crate::util::path::RealPath;

pub(crate) struct Collection {
    /// Older operations, and the content of older revisions, are given up.
    cutoff: Option<Timestamp>,
    /// What would be kept if it were stored whole, and is given up because it holds purged content.
    purged_roots: BTreeSet<ObjectId>,
}

impl Collection {
    /// A collection that first gives up the operations and revisions from before `cutoff`.
    pub(crate) fn new(cutoff: Option<Timestamp>) -> Self {
        Self {
            cutoff,
            purged_roots: BTreeSet::new(),
        }
    }

    /// A collection that gives up only purged content, and `purged_roots`, which hold some of it.
    pub(crate) fn for_purge(purged_roots: BTreeSet<ObjectId>) -> Self {
        Self {
            cutoff: None,
            purged_roots,
        }
    }

    /// What operations have placed, and what receipts, locks and recipes name.
    pub(crate) fn optional_roots(&self, home: &Home) -> Result<Vec<Node>> {
        Ok(self.roots_without_lock(home)?.optional)
    }

    /// Planning takes no lock, so another `gc` may delete what an operation that was just read has
    /// rescued. It forgets the operation first, and rewrites packs afterwards. So a failure counts only
    /// if it comes twice while the log stands still.
    fn roots_without_lock<'a>(&self, home: &'a Home) -> Result<Roots<'a>> {
        let log = OperationLog::new(home.store.layout());
        let mut failed_with = None;
        loop {
            let operations = Some(log.ids()?);
            let roots = self.roots(home);
            if roots.is_ok() || (failed_with == operations && Some(log.ids()?) == operations) {
                return roots;
            }
            failed_with = operations;
            home.store.load_packs()?;
        }
    }

    /// Says in words what running it would give up.
    pub(crate) fn losses(&self, home: &Home) -> Result<Vec<String>> {
        let roots = self.roots_without_lock(home)?;
        let garbage = home.store.garbage(&roots.live);
        let parts = [
            (
                roots.spare_copies.len(),
                format!(
                    "{} of skills that are no longer served",
                    pluralize(roots.spare_copies.len(), "copy")
                ),
            ),
            (
                roots.old_operations.len(),
                format!(
                    "{}, which can then not be undone",
                    pluralize(roots.old_operations.len(), "operation")
                ),
            ),
            (
                roots.old_catalogs.len(),
                format!(
                    "the content of {}, which can then not be restored",
                    pluralize(roots.old_catalogs.len(), "revision")
                ),
            ),
            (
                garbage.objects,
                format!(
                    "{} of {} bytes before compression",
                    pluralize(garbage.objects, "object"),
                    garbage.bytes
                ),
            ),
        ];
        let mut changes: Vec<_> = parts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(_, subject)| subject)
            .collect();
        for (tree, project) in roots.expired_snapshots {
            if home.store.lists_tree(tree) && !roots.live.has_tree(tree) {
                let subject = format!(
                    "the snapshot {tree:.12} of `{project}`, which can then not be restored"
                );
                changes.push(subject);
            }
        }
        Ok(changes)
    }

    /// References go before what they refer to, so a crash leaves only more garbage.
    pub(crate) fn run(&self, home: &Home, lock: &HomeLock) -> Result<()> {
        let roots = self.roots(home)?;
        roots
            .spare_copies
            .iter()
            .try_for_each(|copy| remove(copy))?;
        OperationLog::new(home.store.layout()).forget(lock, &roots.old_operations)?;
        home.store.declare_absent(lock, &roots.old_catalogs)?;
        home.store.collect(lock, &roots.live)
    }

    fn roots<'a>(&self, home: &'a Home) -> Result<Roots<'a>> {
        let (store, log) = (&home.store, OperationLog::new(home.store.layout()));
        let is_old = |seconds: i64| {
            self.cutoff
                .is_some_and(|cutoff| seconds <= cutoff.as_second())
        };
        let (mut old_operations, mut heads, mut rescued, mut if_stored) =
            (log.ids()?, Vec::new(), Vec::new(), Vec::new());
        let head = store.load_head()?;
        // The last stays, so that numbers are never used twice and one `undo` always works.
        let mut kept: Vec<_> = old_operations.pop().into_iter().collect();
        kept.extend(old_operations.extract_if(.., |id| {
            !log.get::<serde::de::IgnoredAny>(*id)
                .is_ok_and(|operation| is_old(operation.time.as_second()))
        }));
        for id in kept {
            let Some(operation) = log.find::<Intent>(id)? else {
                continue;
            };
            heads.extend(
                [operation.head_before, operation.head_after]
                    .into_iter()
                    .flatten(),
            );
            rescued.extend(operation.targets.iter().flat_map(Intent::displaced));
            if_stored.extend(
                operation
                    .targets
                    .iter()
                    .flat_map(Intent::placed)
                    .chain(operation.trees.into_iter().map(Node::Folder)),
            );
        }
        heads.extend(head);
        let of_operations = if_stored.len();
        for folder in KnownFolders::load(store.layout())?.all() {
            let copies = Receipt::load(&folder)?
                .0
                .skills
                .into_values()
                .flat_map(|entry| {
                    [entry.canonical, entry.deployed]
                        .into_iter()
                        .chain(entry.real)
                });
            let lock = Some(Original::read(&folder.join(LOCK))?)
                .filter(|lock| lock.node.is_some())
                .map(|lock| Lock::from_text(&lock.text));
            let lock = lock.transpose().map_err(|error| {
                error.with_hint(format!(
                    "mend the lock in `{folder}`, whose trees must be kept"
                ))
            })?;
            if_stored.extend(
                copies
                    .chain(lock.into_iter().flat_map(|lock| {
                        lock.pins
                            .into_values()
                            .flat_map(|pin| [pin.tree, pin.without_overlay().tree])
                    }))
                    .map(Node::Folder),
            );
        }

        let recipes = (home.find_recipe_roots)(store.layout(), self.cutoff)?;
        if_stored.extend(recipes.kept);
        let spare_copies = spare_copies(home, || {
            let accepted = home
                .current()?
                .catalog
                .entries_in(CatalogDir::Skills)?
                .into_iter()
                .map(|(_, node)| node);
            Ok(accepted
                .chain(if_stored[of_operations..].iter().copied())
                .filter_map(Node::as_folder)
                .collect())
        })?;
        let absent = store.absent()?;
        let (mut live, mut old_catalogs) = (Closure::new(store, absent.clone()), BTreeSet::new());
        // Head goes in first, so that it stays whole whatever has been purged.
        if let Some(head) = head {
            live.add_snapshot(head, &store.snapshot(head)?)?;
        }
        live.withhold(store.purged()?);
        let mut kept_catalogs = BTreeSet::new();
        let needed: BTreeSet<_> = heads
            .iter()
            .copied()
            .chain(revisions_in_use(home)?)
            .collect();
        for found in store.ancestry(heads) {
            let (id, snapshot) = found?;
            if is_old(snapshot.body.time) && !needed.contains(&id) {
                live.add_header(id, &snapshot)?;
                old_catalogs.insert(snapshot.body.catalog.0);
            } else {
                live.add_snapshot(id, &snapshot)?;
                kept_catalogs.insert(snapshot.body.catalog.0);
            }
        }
        old_catalogs.retain(|catalog| {
            !kept_catalogs.contains(catalog) && store.lists_tree(TreeId(*catalog))
        });
        live.withhold(BTreeSet::new());
        rescued.into_iter().try_for_each(|node| live.add(node))?;
        // Another home's copy, or a pin that was never deployed here, need not be stored.
        let given_up = &store.purged()? | &self.purged_roots;
        for node in if_stored
            .iter()
            .filter(|node| !given_up.contains(&node.id()))
        {
            _ = live.add(*node);
        }
        Ok(Roots {
            live,
            old_operations,
            old_catalogs,
            spare_copies,
            optional: if_stored,
            expired_snapshots: recipes.expired,
        })
    }
}

struct Roots<'a> {
    live: Closure<'a>,
    old_operations: Vec<OperationId>,
    old_catalogs: BTreeSet<ObjectId>,
    spare_copies: Vec<std::path::PathBuf>,
    /// What is kept only if it is stored whole.
    optional: Vec<Node>,
    /// The snapshots of projects that are given up, each with its project.
    expired_snapshots: Vec<(TreeId, RealPath)>,
}

/// The revisions that the next merges will start from, that assignments are frozen at, and that
/// vouch for known locks.
fn revisions_in_use(home: &Home) -> Result<Vec<SnapshotId>> {
    let current = home.current()?;
    let mut revisions: Vec<_> = remote_heads(home).into_values().flatten().collect();
    revisions.extend(current.catalog.frozen_revisions()?);
    if let Some(path) = &current.settings.pool {
        let pool = PoolFolder::open(
            &home.store,
            &home.environment.real_path(path)?,
            home.caching(),
        )?;
        revisions.extend(pool.tips(&History::load(&home.store, current.head)?));
    }
    for root in KnownFolders::load(home.store.layout())?.others {
        if let Ok(project) = Project::load(&root, Sides::Refuse) {
            revisions.extend(vouching_for(home, &current, &project).0);
            revisions.extend(
                project
                    .file
                    .assignments
                    .values()
                    .filter_map(|assignment| assignment.at),
            );
        }
    }
    Ok(revisions)
}
