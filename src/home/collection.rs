//! Garbage collection, which deletes all that the home no longer needs.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Home;
use super::copies::remove_copy;
use super::gc_roots::{Roots, find_roots};
use crate::object::{Node, ObjectId};
use crate::store::{HomeLock, OperationLog};
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// One garbage collection. A plan shows its `losses`, and calls `run` when it is applied.
pub(crate) struct Collection {
    /// The time before which operations, and the content of revisions, are deleted.
    cutoff: Option<Timestamp>,
    /// The optional roots that are deleted because they hold purged content.
    purged_roots: BTreeSet<ObjectId>,
}

impl Collection {
    /// Creates a collection that first deletes the operations and revisions from before `cutoff`.
    pub(crate) fn new(cutoff: Option<Timestamp>) -> Self {
        Self {
            cutoff,
            purged_roots: BTreeSet::new(),
        }
    }

    /// Creates a collection that deletes only purged content, and the `purged_roots` that hold
    /// some of it.
    pub(crate) fn for_purge(purged_roots: BTreeSet<ObjectId>) -> Self {
        Self {
            cutoff: None,
            purged_roots,
        }
    }

    /// Returns the optional roots: what operations have placed, and what receipts, locks and recipes
    /// name. They are kept if they are stored, and it is no damage if they are not.
    pub(crate) fn optional_roots(&self, home: &Home) -> Result<Vec<Node>> {
        Ok(self.roots_without_lock(home)?.optional)
    }

    /// Finds the roots while planning, which takes no lock.
    ///
    /// A concurrent `gc` can delete objects while they are read here. It changes the operation log
    /// first, so this tries again, and fails only after two failures with an unchanged log.
    fn roots_without_lock<'a>(&self, home: &'a Home) -> Result<Roots<'a>> {
        let log = OperationLog::new(home.store.layout());
        let mut log_at_last_failure = None;
        loop {
            let operations = Some(log.ids()?);
            let roots = self.roots(home);
            if roots.is_ok()
                || (log_at_last_failure == operations && Some(log.ids()?) == operations)
            {
                return roots;
            }
            log_at_last_failure = operations;
            home.store.load_packs()?;
        }
    }

    /// Describes what running the collection would delete, with a line for each kind of loss.
    pub(crate) fn losses(&self, home: &Home) -> Result<Vec<String>> {
        let roots = self.roots_without_lock(home)?;
        let garbage = home.store.garbage(&roots.live);
        let mut losses = Vec::new();
        if !roots.spare_copies.is_empty() {
            let copies = pluralize(roots.spare_copies.len(), "copy");
            losses.push(format!("{copies} of skills that are no longer served"));
        }
        if !roots.old_operations.is_empty() {
            let operations = pluralize(roots.old_operations.len(), "operation");
            losses.push(format!("{operations}, which can then not be undone"));
        }
        if !roots.old_catalogs.is_empty() {
            let revisions = pluralize(roots.old_catalogs.len(), "revision");
            losses.push(format!(
                "the content of {revisions}, which can then not be restored"
            ));
        }
        if garbage.objects > 0 {
            let objects = pluralize(garbage.objects, "object");
            let bytes = garbage.bytes;
            losses.push(format!("{objects} of {bytes} bytes before compression"));
        }
        for (tree, project) in roots.expired_snapshots {
            if home.store.lists_tree(tree) && !roots.live.has_tree(tree) {
                losses.push(format!(
                    "the snapshot {tree:.12} of `{project}`, which can then not be restored"
                ));
            }
        }
        Ok(losses)
    }

    /// Deletes the garbage. References go before what they refer to, so a crash only leaves more
    /// garbage.
    pub(crate) fn run(&self, home: &Home, lock: &HomeLock) -> Result<()> {
        let roots = self.roots(home)?;
        for copy in &roots.spare_copies {
            remove_copy(copy)?;
        }
        OperationLog::new(home.store.layout()).forget(lock, &roots.old_operations)?;
        home.store.declare_absent(lock, &roots.old_catalogs)?;
        home.store.collect(lock, &roots.live)
    }

    fn roots<'a>(&self, home: &'a Home) -> Result<Roots<'a>> {
        find_roots(home, self.cutoff, &self.purged_roots)
    }
}
