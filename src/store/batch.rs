//! Grouping new objects into frames. Each thread compresses its own, and only appends under a lock.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Seek as _, Write as _};
use std::sync::atomic::Ordering;

use parking_lot::{Mutex, RwLock};
use zstd::stream::raw::CParameter;

use super::Store;
use super::frame::Slot;
use super::pack_writer::PackWriter;
use crate::object::{BlobId, Kind, ObjectId, Tree, TreeId};
use crate::util::error::{IoContext as _, Result};

/// Skills are small files, which compress badly one by one.
const BLOB_FRAME: usize = 512 << 10;
/// Trees are read in any order, and their ids hardly compress.
const TREE_FRAME: usize = 64 << 10;
/// The zstd level for each stretch of a pack, up to so many bytes. Nobody notices the time of thorough
/// compression in a small pack. In a large one, it would take longer than writing the copies.
const LEVELS: [(u64, i32); 2] = [(4 << 20, 7), (20 << 20, 3)];
const QUICK: i32 = 1;
/// A pack of this size would gain a few percent from those levels, so it is quick from the start.
const LARGE_PACK: u64 = 64 << 20;
/// Larger files never sit in memory whole.
const STREAM_FROM: u64 = 1 << 20;
/// Compress a streamed blob, while its reader hashes and examines what comes next.
const STREAM_WORKERS: u32 = 2;
/// Of each worker's job. Several are in memory at once.
const STREAM_JOB: u32 = 1 << 20;

/// Something that names objects, and may keep them.
pub(crate) trait Sink {
    fn put_blob(&mut self, bytes: &[u8]) -> Result<BlobId>;

    fn put_tree(&mut self, tree: &Tree) -> Result<TreeId>;

    /// Takes a large blob. The inner error is the reader's, and the outer one the sink's.
    fn put_stream(&mut self, reader: &mut dyn Read) -> Result<io::Result<(BlobId, u64)>>;

    /// Notes that `blob` was read from a file on this machine that has the permissions `mode`.
    fn note_mode(&mut self, _blob: BlobId, _mode: u32) -> Result<()> {
        Ok(())
    }

    /// Takes the `size` bytes that `reader` should have, with errors as in `put_stream`.
    fn put_file(&mut self, reader: &mut dyn Read, size: u64) -> Result<io::Result<BlobId>> {
        let changed = || io::Error::other("it changed while it was being read");
        let mut reader = reader.take(size.saturating_add(1));
        if size >= STREAM_FROM {
            let put = self.put_stream(&mut reader)?;
            return Ok(
                put.and_then(|(id, found)| (found == size).then_some(id).ok_or_else(changed))
            );
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        match reader.read_to_end(&mut bytes) {
            Ok(found) if found as u64 == size => self.put_blob(&bytes).map(Ok),
            Ok(_) => Ok(Err(changed())),
            Err(error) => Ok(Err(error)),
        }
    }
}

/// Names objects and keeps nothing.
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

/// Objects can be read from the store once [`Batch::finish`] has returned.
pub(crate) struct Batch<'a> {
    store: &'a Store,
    writer: &'a RwLock<Option<PackWriter>>,
    compressor: Option<zstd::bulk::Compressor<'static>>,
    levels: &'static [(u64, i32)],
    /// Like the frames' own buffers it is used again, which keeps the heap from fragmenting.
    stored: Vec<u8>,
    blobs: OpenFrame,
    /// Apart from blobs, so that a walk of the store decompresses no file content.
    others: OpenFrame,
}

#[derive(Default)]
struct OpenFrame {
    raw: Vec<u8>,
    objects: HashMap<ObjectId, Slot>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(store: &'a Store, writer: &'a RwLock<Option<PackWriter>>) -> Self {
        Self {
            store,
            writer,
            compressor: None,
            levels: &LEVELS,
            stored: Vec::new(),
            blobs: OpenFrame::default(),
            others: OpenFrame::default(),
        }
    }

    /// It is one of several that bring about `bytes` in all.
    pub(crate) fn part_of(self, bytes: u64) -> Self {
        Self { levels: if bytes < LARGE_PACK { &LEVELS } else { &[] }, ..self }
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.flush(Kind::Blob)?;
        self.flush(Kind::Tree)
    }

    pub(super) fn put_known(&mut self, kind: Kind, id: ObjectId, bytes: &[u8]) -> Result<()> {
        if self.frame_for(kind).objects.contains_key(&id) || self.is_stored(kind, id) {
            return Ok(());
        }
        self.put_anyway(kind, id, bytes)
    }

    pub(super) fn put_anyway(&mut self, kind: Kind, id: ObjectId, bytes: &[u8]) -> Result<()> {
        if bytes.len() as u64 >= STREAM_FROM {
            // A large frame must hold a single object.
            self.flush(kind)?;
        }
        let frame = self.frame_for(kind);
        let slot =
            Slot { kind, frame: 0, offset: frame.raw.len() as u32, size: bytes.len() as u64 };
        frame.objects.insert(id, slot);
        frame.raw.extend_from_slice(bytes);
        let target = if kind == Kind::Blob { BLOB_FRAME } else { TREE_FRAME };
        if frame.raw.len() >= target { self.flush(kind) } else { Ok(()) }
    }

    /// An index alone is not believed, since the caller may be about to delete the only intact
    /// copy. Writing the object again repairs the store.
    pub(super) fn is_stored(&self, kind: Kind, id: ObjectId) -> bool {
        if self.store.incoming.read().as_ref().is_some_and(|writer| writer.find(id).is_some()) {
            return true;
        }
        let copies = self.store.published(kind, id);
        let intact = copies.iter().find(|copy| copy.copy_to(&mut io::sink()).is_ok());
        self.store.reused.lock().extend(intact.cloned());
        let intact = intact.is_some();
        if !intact && (!copies.is_empty() || !self.store.packs.read().unreadable.is_empty()) {
            self.store.has_repairs.store(true, Ordering::Relaxed);
        }
        intact
    }

    fn frame_for(&mut self, kind: Kind) -> &mut OpenFrame {
        if kind == Kind::Blob { &mut self.blobs } else { &mut self.others }
    }

    fn flush(&mut self, kind: Kind) -> Result<()> {
        let OpenFrame { mut raw, objects } = std::mem::take(self.frame_for(kind));
        if objects.is_empty() {
            return Ok(());
        }
        let compressor = match &mut self.compressor {
            Some(compressor) => compressor,
            none => none.insert(zstd::bulk::Compressor::default()),
        };
        let written = self.writer.read().as_ref().map_or(0, PackWriter::raw_size);
        let level = self
            .levels
            .iter()
            .find(|(up_to, _)| written < *up_to)
            .map_or(QUICK, |(_, level)| *level);
        compressor.set_compression_level(level)?;
        self.stored.clear();
        self.stored.reserve(zstd::zstd_safe::compress_bound(raw.len()));
        compressor.compress_to_buffer(&raw, &mut self.stored)?;
        self.append(&self.stored[..], raw.len() as u64, objects)?;
        raw.clear();
        self.frame_for(kind).raw = raw;
        Ok(())
    }

    pub(super) fn append(
        &self,
        stored: impl Read,
        raw_size: u64,
        objects: impl IntoIterator<Item = (ObjectId, Slot)>,
    ) -> Result<()> {
        let mut incoming = self.writer.write();
        let writer = match &mut *incoming {
            Some(writer) => writer,
            none => none.insert(PackWriter::create(&self.store.layout.scratch()?)?),
        };
        writer.append(stored, raw_size, objects)
    }
}

impl Sink for Batch<'_> {
    fn note_mode(&mut self, blob: BlobId, mode: u32) -> Result<()> {
        self.store.private.note(blob, mode)
    }

    fn put_blob(&mut self, bytes: &[u8]) -> Result<BlobId> {
        let id = BlobId::of(bytes);
        self.put_known(Kind::Blob, id.0, bytes).map(|()| id)
    }

    fn put_tree(&mut self, tree: &Tree) -> Result<TreeId> {
        let bytes = tree.encode();
        let id = TreeId::of(&bytes);
        self.put_known(Kind::Tree, id.0, &bytes).map(|()| id)
    }

    /// The frame goes to a file of its own first: the blob may turn out to be known, and other
    /// threads keep appending meanwhile.
    fn put_stream(&mut self, reader: &mut dyn Read) -> Result<io::Result<(BlobId, u64)>> {
        let scratch = self.store.layout.scratch()?;
        let mut encoder = zstd::Encoder::new(
            tempfile::tempfile_in(&scratch).with_path("write in", &scratch)?,
            QUICK,
        )?;
        // One at a time has workers. Several streams fill the cores anyway, and would fill memory.
        static WORKERS: Mutex<()> = Mutex::new(());
        let workers = WORKERS.try_lock();
        if workers.is_some() {
            encoder.multithread(STREAM_WORKERS)?;
            encoder.set_parameter(CParameter::JobSize(STREAM_JOB))?;
        }
        let mut hasher = Kind::Blob.hasher();
        let mut buffer = vec![0; 256 << 10];
        loop {
            let count = match reader.read(&mut buffer) {
                Ok(0) => break,
                Ok(count) => count,
                Err(error) => return Ok(Err(error)),
            };
            hasher.update(&buffer[..count]);
            encoder.write_all(&buffer[..count]).with_path("write in", &scratch)?;
        }
        let (id, size) = (ObjectId::from(hasher.finalize()), hasher.count());
        if !self.is_stored(Kind::Blob, id) {
            let mut spool = encoder.finish().with_path("write in", &scratch)?;
            spool.rewind()?;
            let slot = Slot { kind: Kind::Blob, frame: 0, offset: 0, size };
            self.append(BufReader::with_capacity(buffer.len(), spool), size, [(id, slot)])?;
        }
        Ok(Ok((BlobId(id), size)))
    }
}
