//! The table of contents of a bundle, and of a remote that is not git.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::object::{BlobId, ObjectId, SnapshotId, TreeId};
use crate::util::document::Versioned;

/// Far more than the manifest of any real history.
pub(crate) const MAX_SIZE: u64 = 32 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) version: u32,
    /// The key must be there, even if it is null.
    #[serde(deserialize_with = "Option::deserialize")]
    pub(crate) head: Option<SnapshotId>,
    /// Revisions that the reader must have already.
    pub(crate) requires: Vec<SnapshotId>,
    /// Trees that a lock needs, outside any snapshot.
    pub(crate) trees: BTreeSet<TreeId>,
    pub(crate) absent: BTreeSet<ObjectId>,
    pub(crate) packs: Vec<PackEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PackEntry {
    pub(crate) id: BlobId,
    pub(crate) size: u64,
    /// Whoever has this snapshot has no need of the pack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) head: Option<SnapshotId>,
}

impl PackEntry {
    pub(crate) fn path(&self) -> String {
        format!("packs/{}.pack", self.id)
    }
}

impl Default for Manifest {
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            head: None,
            requires: Vec::new(),
            trees: BTreeSet::new(),
            absent: BTreeSet::new(),
            packs: Vec::new(),
        }
    }
}

impl Versioned for Manifest {
    fn version(&self) -> u32 {
        self.version
    }
}
