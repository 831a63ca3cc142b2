//! Ids and the frozen encodings of trees and snapshots, as `format/objects.md` defines them.

mod id;
mod path;
mod snapshot;
#[cfg(test)]
mod tests;
mod tree;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use id::{BlobId, SnapshotId, TreeId};
pub(crate) use id::{Kind, ObjectId};
pub(crate) use path::Name;
pub use path::TreePath;
pub(crate) use snapshot::{Snapshot, SnapshotBody};
pub(crate) use tree::{Node, Tree};

use crate::util::error::{Error, Result, check_version};

const VERSION: u32 = 1;

/// The postcard bytes of `value`, after the format version.
fn encode(value: &impl Serialize) -> Vec<u8> {
    #[expect(clippy::expect_used, reason = "postcard fails only on a sequence of unknown length")]
    postcard::to_stdvec(&(VERSION, value)).expect("objects have known lengths")
}

/// Decodes `bytes` only if they are exactly what [`encode`] gives, so that a value has one id.
fn decode<T: Serialize + DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    let malformed = |error| Error::damaged(what, error);
    let (version, rest) = postcard::take_from_bytes(bytes).map_err(malformed)?;
    check_version(what, version, VERSION)?;
    let value = postcard::from_bytes(rest).map_err(malformed)?;
    if encode(&value) != bytes {
        return Err(Error::damaged(what, "its encoding is not canonical"));
    }
    Ok(value)
}
