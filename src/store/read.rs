//! Reading objects. Each one is hashed on every read.

use std::io::{self, Write};

use super::Store;
use super::frame::Location;
use crate::base::error::{Error, ErrorKind, Result};
use crate::object::{BlobId, Kind, ObjectId, Snapshot, SnapshotId, Tree, TreeId};

/// No sound tree, snapshot or record comes near this, and files beyond it are only streamed.
const MAX_IN_MEMORY: u64 = 256 << 20;

impl Store {
    pub(crate) fn blob(&self, id: BlobId) -> Result<Vec<u8>> {
        self.read(Kind::Blob, id.0)
    }

    pub(crate) fn tree(&self, id: TreeId) -> Result<Tree> {
        Tree::decode(&self.read(Kind::Tree, id.0)?)
    }

    pub(crate) fn snapshot(&self, id: SnapshotId) -> Result<Snapshot> {
        Snapshot::decode(&self.read(Kind::Snapshot, id.0)?)
    }

    /// Streams a blob. After an error `out` may hold wrong bytes, and must be thrown away.
    pub(crate) fn copy_blob(&self, id: BlobId, out: &mut dyn Write) -> Result<()> {
        self.copy(Kind::Blob, id.0, u64::MAX, out)
    }

    fn read(&self, kind: Kind, id: ObjectId) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(kind, id, MAX_IN_MEMORY, &mut bytes).map(|()| bytes)
    }

    fn copy(&self, kind: Kind, id: ObjectId, limit: u64, out: &mut dyn Write) -> Result<()> {
        if let Some(draft) = self.drafts.read().get(&id).filter(|draft| draft.kind == kind) {
            return Ok(out.write_all(&draft.bytes)?);
        }
        let incoming = self.incoming.read().as_ref().and_then(|writer| writer.find(id));
        let mut copies = incoming.map_or_else(|| self.published(kind, id), |copy| vec![copy]);
        if copies.len() > 1 && copies.iter().any(Location::is_streamed) {
            // What has been streamed cannot be taken back, so choose a copy first.
            copies.sort_by_cached_key(|copy| copy.copy_to(&mut io::sink()).is_err());
            copies.truncate(1);
        }
        let mut failure = None;
        for copy in copies {
            let copied = if copy.slot.kind != kind || copy.slot.size > limit {
                Err(Error::damaged(format_args!("{kind} {id:.12}"), "its index entry is invalid"))
            } else {
                copy.copy_to(out)
            };
            match copied {
                Err(error) if error.kind() == ErrorKind::Damaged => failure = Some(error),
                result => return result,
            }
        }
        Err(failure.unwrap_or_else(|| self.missing(kind, id)))
    }

    /// All copies of an object. There are two after a repair.
    pub(super) fn published(&self, kind: Kind, id: ObjectId) -> Vec<Location> {
        let packs = self.packs.read();
        packs
            .readable
            .iter()
            .filter_map(|pack| pack.find(id))
            .filter(|copy| copy.slot.kind == kind)
            .collect()
    }

    fn missing(&self, kind: Kind, id: ObjectId) -> Error {
        let cause = match self.packs.read().unreadable.first() {
            Some((_, error)) => format!("{kind} {id:.12} is missing, and {error}"),
            None => format!("{kind} {id:.12} is missing"),
        };
        Error::damaged("the store", cause)
    }
}
