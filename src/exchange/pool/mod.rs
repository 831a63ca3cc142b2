//! The pool folder: a catalog as plain files, for git, review and hand edits.

pub(crate) mod folder;
pub(crate) mod git;
mod omitted;
pub(super) mod push;
mod rules;
mod snapshots;
mod units;

use std::collections::BTreeSet;

pub(crate) use snapshots::SNAPSHOTS;

use self::snapshots::signed_state;
use super::Offer;
use crate::catalog::Catalog;
use crate::object::{Node, ObjectId, SnapshotId, TreeId};
use crate::store::{Closure, History};
use crate::util::error::Result;

/// A pool's signed history and its files, as far as they could be read.
pub(crate) struct Pool<'a> {
    pub(crate) history: History,
    /// The catalog that the pool's files make up, with any hand edits.
    pub(crate) files: Catalog<'a>,
    /// The snapshots whose content is neither all in the store nor in any commit of the pool.
    incomplete: BTreeSet<SnapshotId>,
    /// The objects that the incomplete snapshots lack: a whole catalog, or only the skills and
    /// records that a push left out.
    absent: BTreeSet<ObjectId>,
}

impl<'a> Pool<'a> {
    /// Builds a pool, and finds out which of its snapshots are incomplete.
    ///
    /// `recover` is called for each snapshot whose catalog is not in the store. It tries to make
    /// that catalog readable, and returns the ids that the snapshot was pushed without.
    fn assemble(
        history: History,
        files: Catalog<'a>,
        mut recover: impl FnMut(SnapshotId, TreeId) -> Result<Vec<ObjectId>>,
    ) -> Result<Self> {
        let mut stored = Closure::new(files.store, BTreeSet::new());
        let mut incomplete = BTreeSet::new();
        let mut absent = BTreeSet::new();
        for (id, snapshot) in history.iter().rev() {
            let catalog = snapshot.body.catalog;
            if stored.add(Node::Folder(catalog)).is_ok() {
                continue;
            }
            let omitted = recover(id, catalog)?;
            if stored.add(Node::Folder(catalog)).is_ok() {
                continue;
            }
            incomplete.insert(id);
            if omitted.is_empty() {
                absent.insert(catalog.0);
            } else {
                absent.extend(omitted);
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

    /// Returns the catalog that the files would make up without any hand edit.
    pub(crate) fn signed(&self) -> Result<Catalog<'a>> {
        signed_state(self.files.store, &self.history)
    }

    /// Offers the newest snapshots whose content is complete.
    pub(crate) fn offer(&self) -> Result<Offer> {
        let snapshots = self.history.order.iter().copied();
        let complete = snapshots.filter(|id| !self.incomplete.contains(id));
        Ok(Offer {
            tips: self.history.tips(complete),
            absent: self.absent.clone(),
            has_unsigned_edits: self.signed()?.root() != self.files.root(),
        })
    }
}
