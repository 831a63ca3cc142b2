//! A [`Sink`] takes the objects that are read from a folder or source, to store or only to hash
//! them.

use std::io::{self, Read};

use crate::object::{BlobId, Kind, Tree, TreeId};
use crate::util::error::Result;

/// Files of this size or more are streamed, and never held in memory whole.
pub(super) const STREAM_FROM: u64 = 1 << 20;

/// Computes the ids of objects, and may also store them.
pub(crate) trait Sink {
    fn put_blob(&mut self, bytes: &[u8]) -> Result<BlobId>;

    fn put_tree(&mut self, tree: &Tree) -> Result<TreeId>;

    /// Takes a large blob. The inner error is the reader's, and the outer one the sink's.
    fn put_stream(&mut self, reader: &mut dyn Read) -> Result<io::Result<(BlobId, u64)>>;

    /// Notes that `blob` was read from a file on this machine that has the permissions `mode`.
    fn note_mode(&mut self, _blob: BlobId, _mode: u32) -> Result<()> {
        Ok(())
    }

    /// Takes a file that should be `size` bytes long. Errors are nested as in [`Self::put_stream`].
    fn put_file(&mut self, reader: &mut dyn Read, size: u64) -> Result<io::Result<BlobId>> {
        let changed = || io::Error::other("it changed while it was being read");
        let mut reader = reader.take(size.saturating_add(1));
        if size >= STREAM_FROM {
            return Ok(match self.put_stream(&mut reader)? {
                Ok((id, found)) if found == size => Ok(id),
                Ok(_) => Err(changed()),
                Err(error) => Err(error),
            });
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        Ok(match reader.read_to_end(&mut bytes) {
            Ok(found) if found as u64 == size => Ok(self.put_blob(&bytes)?),
            Ok(_) => Err(changed()),
            Err(error) => Err(error),
        })
    }
}

/// A sink that computes ids and stores nothing.
pub(crate) struct Hashing;

impl Sink for Hashing {
    fn put_blob(&mut self, bytes: &[u8]) -> Result<BlobId> {
        Ok(BlobId::of(bytes))
    }

    fn put_tree(&mut self, tree: &Tree) -> Result<TreeId> {
        Ok(tree.id())
    }

    fn put_stream(&mut self, reader: &mut dyn Read) -> Result<io::Result<(BlobId, u64)>> {
        let mut hasher = Kind::Blob.hasher();
        Ok(hasher
            .update_reader(reader)
            .map(|hasher| (BlobId(hasher.finalize().into()), hasher.count())))
    }
}
