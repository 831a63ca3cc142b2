//! Decides who owns each copy that a receipt lists.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::receipt::{Entry, Owner, Owners, Receipt};
use crate::object::SnapshotId;
use crate::store::Store;
use crate::util::error::Result;

/// How a receipt's entry stands to the home or project that reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ownership {
    /// The reader put the copy there, and may replace and prune it.
    Ours,
    /// The copy comes from history that the reader has lost: its home was deleted and made again,
    /// or restored from an older backup. It may be the only one left of its content, so it counts
    /// as nobody's folder.
    Orphaned,
    /// Another home or project put the copy there.
    Theirs,
}

/// Tells the [`Ownership`] of each entry in one receipt.
pub(crate) struct Ownerships<'a> {
    receipt: &'a Receipt,
    /// The home or project that is reading the receipt, with its path.
    readers: Owners,
    /// Snapshots that entries of the reading home name, and that its store has never had.
    lost: BTreeSet<SnapshotId>,
}

impl<'a> Ownerships<'a> {
    pub(super) fn new(receipt: &'a Receipt, readers: Owners, store: &Store) -> Result<Self> {
        let mut named = BTreeSet::new();
        for entry in receipt.skills.values() {
            // A project's copies follow its lock, whichever home has written them.
            if !entry.owner.is_project()
                && readers.contains_key(&entry.owner)
                && let Some(snapshot) = entry.snapshot
            {
                named.insert(snapshot);
            }
        }
        let mut lost = BTreeSet::new();
        for snapshot in named {
            if !store.has_had_snapshot(snapshot)? {
                lost.insert(snapshot);
            }
        }
        Ok(Self {
            receipt,
            readers,
            lost,
        })
    }

    /// The ownerships as the home of `store` sees them, outside any project.
    pub(crate) fn for_home(receipt: &'a Receipt, store: &Store) -> Result<Self> {
        let layout = store.layout();
        let owner = Owner::home(layout.id()?.as_ref());
        Self::new(
            receipt,
            BTreeMap::from([(owner, layout.root().to_string())]),
            store,
        )
    }

    pub(crate) fn of(&self, entry: &Entry) -> Ownership {
        if self.readers.contains_key(&entry.owner) {
            let is_lost = !entry.owner.is_project()
                && entry
                    .snapshot
                    .is_some_and(|snapshot| self.lost.contains(&snapshot));
            return if is_lost {
                Ownership::Orphaned
            } else {
                Ownership::Ours
            };
        }
        // A home that was deleted and made again at the same path has a new id.
        match self.receipt.owners.get(&entry.owner) {
            Some(path) if self.readers.values().any(|reader| reader == path) => Ownership::Orphaned,
            _ => Ownership::Theirs,
        }
    }

    /// The path of the other home that owns `entry`, if nothing is there any more.
    pub(crate) fn missing_home(&self, entry: &Entry) -> Option<&'a Path> {
        if entry.owner.is_project() || self.of(entry) != Ownership::Theirs {
            return None;
        }
        let path = Path::new(self.receipt.owners.get(&entry.owner)?);
        (!path.exists()).then_some(path)
    }
}
