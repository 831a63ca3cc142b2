//! Records which trees each push has left out, so that `purge` can tell which remotes have one.
//!
//! This is a cache. Without it a remote is taken to have all that its revisions name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::object::{SnapshotId, TreeId};
use crate::store::Layout;
use crate::util::error::Result;

/// The name of the cache, which a purge keeps.
pub(crate) const CACHE: &str = "remote-omissions-v1";

/// One push that went without some trees.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PartialPush {
    /// The remote's address, without credentials.
    pub(crate) remote: String,
    /// The revisions that it sent.
    pub(crate) revisions: BTreeSet<SnapshotId>,
    pub(crate) left_out: BTreeSet<TreeId>,
}

pub(crate) fn load(layout: &Layout) -> Vec<PartialPush> {
    let bytes = fs_err::read(layout.cache(CACHE)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

pub(crate) fn record(layout: &Layout, push: PartialPush) -> Result<()> {
    let mut pushes = load(layout);
    pushes.push(push);
    layout.create_cache()?;
    let bytes = serde_json::to_vec(&pushes).map_err(std::io::Error::from)?;
    Ok(fs_err::write(layout.cache(CACHE), bytes)?)
}
