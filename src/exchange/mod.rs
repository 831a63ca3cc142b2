//! Moving history between machines: bundles, the pool folder and remotes (`format/exchange.md`).
//!
//! Incoming objects are only made readable here. The curation writer decides whether they join the
//! catalog.

pub(crate) mod bundle;
pub(crate) mod manifest;
pub(crate) mod pool;
pub(crate) mod remote;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::object::{Node, ObjectId, SnapshotId};
use crate::store::{Closure, History, Store};
use crate::util::error::Result;

/// What another machine has, once its objects have been fetched.
#[derive(Clone, Default)]
pub(crate) struct Offer {
    /// The newest snapshots of the other history.
    pub(crate) tips: Vec<SnapshotId>,
    /// The trees and files of that history which the other machine declares it does not have.
    pub(crate) absent: BTreeSet<ObjectId>,
    /// Whether the other side is a pool whose files have edits that nobody has signed yet.
    pub(crate) has_unsigned_edits: bool,
}

/// Returns the objects of `head`'s history that someone who has all of `known` lacks, without the
/// `withheld` skills and records.
pub(crate) fn objects_since<'a>(
    store: &'a Store,
    head: SnapshotId,
    known: Option<SnapshotId>,
    withheld: &BTreeSet<ObjectId>,
) -> Result<Closure<'a>> {
    let history = History::load(store, [head].into_iter().chain(known))?;
    let old = history.ancestors(known);
    let mut lacking = Closure::new(store, store.absent()?);
    lacking.withhold(withheld.clone());
    for (id, snapshot) in history.iter() {
        if !old.contains(&id) {
            lacking.add_snapshot(id, snapshot)?;
        }
    }

    let mut had = Closure::new(store, store.absent()?);
    // The other side may never have been sent the withheld entries, and so may lack files that they
    // share with other entries.
    had.withhold(withheld.clone());
    // Only the revision `known` itself is sure to be complete on the other side.
    if let Some(known) = known {
        had.add(Node::Folder(store.snapshot(known)?.body.catalog))?;
    }
    lacking.subtract(&had);
    Ok(lacking)
}
