//! Moving history between machines: bundles, the pool folder and remotes (`format/exchange.md`).
//!
//! What comes in here is only readable. The curation writer decides whether it counts.

pub(crate) mod bundle;
pub(crate) mod manifest;
pub(crate) mod pool;
pub(crate) mod remote;

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::object::{Node, SnapshotId, TreeId};
use crate::store::{Closure, History, Store};

/// What another machine has, once its objects have been fetched.
#[derive(Clone, Default)]
pub(crate) struct Offer {
    pub(crate) tips: Vec<SnapshotId>,
    /// The trees of its history that it declares it does not have.
    pub(crate) absent: BTreeSet<TreeId>,
    /// A pool's files have edits that nobody has signed yet.
    pub(crate) has_unsigned_edits: bool,
}

/// The objects of `head`'s history that someone who has all of `known` lacks.
pub(crate) fn objects_since(
    store: &Store,
    head: SnapshotId,
    known: Option<SnapshotId>,
) -> Result<Closure<'_>> {
    let history = History::load(store, [head].into_iter().chain(known))?;
    let old = history.ancestors(known);
    let [mut lacking, mut had] =
        [store.absent()?, store.absent()?].map(|absent| Closure::new(store, absent));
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
