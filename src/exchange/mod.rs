//! Moving history between machines: bundles, the pool folder and remotes (`format/exchange.md`).
//!
//! What comes in here is only readable. The curation writer decides whether it counts.

pub(crate) mod bundle;
pub(crate) mod manifest;
pub(crate) mod pool;
pub(crate) mod remote;

use std::collections::BTreeSet;

use crate::object::{Node, ObjectId, SnapshotId};
use crate::store::{Closure, History, Store};
use crate::util::error::Result;

/// What another machine has, once its objects have been fetched.
#[derive(Clone, Default)]
pub(crate) struct Offer {
    pub(crate) tips: Vec<SnapshotId>,
    /// The trees and files of its history that it declares it does not have.
    pub(crate) absent: BTreeSet<ObjectId>,
    /// A pool's files have edits that nobody has signed yet.
    pub(crate) has_unsigned_edits: bool,
}

/// The objects of `head`'s history that someone who has all of `known` lacks, without the
/// `withheld` skills and records.
pub(crate) fn objects_since<'a>(
    store: &'a Store,
    head: SnapshotId,
    known: Option<SnapshotId>,
    withheld: &BTreeSet<ObjectId>,
) -> Result<Closure<'a>> {
    let history = History::load(store, [head].into_iter().chain(known))?;
    let old = history.ancestors(known);
    let [mut lacking, mut had] =
        [store.absent()?, store.absent()?].map(|absent| Closure::new(store, absent));
    lacking.withhold(withheld.clone());
    // The other side may never have been sent these, and so lack files that they share with others.
    had.withhold(withheld.clone());
    for (id, snapshot) in history.iter().filter(|(id, _)| !old.contains(id)) {
        lacking.add_snapshot(id, snapshot)?;
    }
    // Only that one revision is sure to be whole on the other side.
    if let Some(known) = known {
        had.add(Node::Folder(store.snapshot(known)?.body.catalog))?;
    }
    lacking.subtract(&had);
    Ok(lacking)
}
