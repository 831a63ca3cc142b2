//! What every kind of remote is given for a transfer, and what it reports back.

use std::collections::BTreeSet;

use super::address::Address;
use crate::object::{ObjectId, SnapshotId};
use crate::source::Fetcher;
use crate::store::Store;

/// The history that a push sends.
pub(crate) struct Outgoing {
    pub(crate) head: SnapshotId,
    /// The tips of the remote that the push discards, along with every snapshot that only they lead
    /// to.
    pub(crate) superseded: Vec<SnapshotId>,
    /// Skills and records of earlier revisions that must not be sent.
    pub(crate) withheld: BTreeSet<ObjectId>,
}

/// The outcome of a push.
pub(crate) enum Pushed {
    /// This many snapshots were sent, or would be sent in a dry run.
    Snapshots(usize),
    /// The remote has snapshots that are not in this history.
    Behind,
    /// The pool there has hand edits that a push would overwrite.
    UnsignedEdits,
}

/// A remote, together with the local store that `fetch` fills and `push` reads.
pub(crate) struct Remote<'a> {
    pub(crate) address: Address,
    pub(crate) store: &'a Store,
    pub(crate) fetcher: Fetcher<'a>,
    /// The size in bytes of the largest file that a fetch accepts.
    pub(crate) max_blob: u64,
}

/// Whether a push sends anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PushMode {
    Send,
    /// Only find out what would be sent.
    DryRun,
}
