//! Groups new objects into compressed frames. Each thread compresses its own frames, and takes a
//! lock only to append them to the pack.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Seek as _, Write as _};
use std::sync::atomic::Ordering;

use parking_lot::{Mutex, RwLock};
use zstd::stream::raw::CParameter;

use super::frame::Slot;
use super::objects::Store;
use super::pack_writer::PackWriter;
use super::sink::{STREAM_FROM, Sink};
use crate::object::{BlobId, Kind, ObjectId, Tree, TreeId};
use crate::util::error::{IoContext as _, Result};

/// The size at which a frame of blobs is full. Skills are small files, which compress badly one by
/// one.
const BLOB_FRAME: usize = 512 << 10;
/// The size at which a frame of trees is full. Trees are read in any order, and their ids hardly
/// compress.
const TREE_FRAME: usize = 64 << 10;
/// The zstd level for a frame that begins `offset` uncompressed bytes into its pack.
///
/// Nobody notices the time of thorough compression in a small pack. In a large one, it would take
/// longer than writing the copies.
fn level_at(offset: u64) -> i32 {
    if offset < 4 << 20 {
        7
    } else if offset < 20 << 20 {
        3
    } else {
        QUICK_LEVEL
    }
}
const QUICK_LEVEL: i32 = 1;
/// A pack of this size gains only a few percent from [`level_at`], so all of it is compressed
/// quickly.
const LARGE_PACK: u64 = 32 << 20;

/// How many threads compress a streamed blob, while its reader hashes and examines what comes next.
const STREAM_WORKERS: u32 = 2;
/// The size of each such thread's job. Several jobs are in memory at once.
const STREAM_JOB: u32 = 1 << 20;

/// Writes objects for one thread. They can be read from the store once [`Batch::finish`] has
/// returned.
pub(crate) struct Batch<'a> {
    store: &'a Store,
    writer: &'a RwLock<Option<PackWriter>>,
    compressor: Option<zstd::bulk::Compressor<'static>>,
    is_pack_large: bool,
    /// A buffer that is used again, like those of the frames, to keep the heap from fragmenting.
    compressed: Vec<u8>,
    blobs: OpenFrame,
    /// Trees and snapshots are kept apart from blobs, so that a walk of the store decompresses no
    /// file content.
    others: OpenFrame,
}

/// A frame that is still being filled.
#[derive(Default)]
struct OpenFrame {
    raw: Vec<u8>,
    objects: HashMap<ObjectId, Slot>,
}

impl Store {
    /// Returns a writer of many or large objects, for one thread.
    pub(crate) fn batch(&self) -> Batch<'_> {
        Batch::new(self, &self.incoming)
    }
}

impl<'a> Batch<'a> {
    pub(super) fn new(store: &'a Store, writer: &'a RwLock<Option<PackWriter>>) -> Self {
        Self {
            store,
            writer,
            compressor: None,
            is_pack_large: false,
            compressed: Vec::new(),
            blobs: OpenFrame::default(),
            others: OpenFrame::default(),
        }
    }

    /// Tells the batch that it is one of several which together write about `bytes`.
    pub(crate) fn part_of(self, bytes: u64) -> Self {
        Self {
            is_pack_large: bytes >= LARGE_PACK,
            ..self
        }
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.flush(Kind::Blob)?;
        self.flush(Kind::Tree)
    }

    pub(super) fn put_if_missing(&mut self, kind: Kind, id: ObjectId, bytes: &[u8]) -> Result<()> {
        if self.frame_for(kind).objects.contains_key(&id) || self.is_stored(kind, id) {
            return Ok(());
        }
        self.put(kind, id, bytes)
    }

    /// Adds an object, even if the store has it.
    pub(super) fn put(&mut self, kind: Kind, id: ObjectId, bytes: &[u8]) -> Result<()> {
        if bytes.len() as u64 >= STREAM_FROM {
            // A large frame must hold a single object.
            self.flush(kind)?;
        }
        let frame = self.frame_for(kind);
        let slot = Slot {
            kind,
            frame: 0,
            offset: frame.raw.len() as u32,
            size: bytes.len() as u64,
        };
        frame.objects.insert(id, slot);
        frame.raw.extend_from_slice(bytes);
        let target = if kind == Kind::Blob {
            BLOB_FRAME
        } else {
            TREE_FRAME
        };
        if frame.raw.len() >= target {
            self.flush(kind)
        } else {
            Ok(())
        }
    }

    /// Whether the store has an intact copy of an object.
    ///
    /// The copy is hashed, since the caller may be about to delete the only other one. If it is
    /// damaged, writing the object again repairs the store.
    pub(super) fn is_stored(&self, kind: Kind, id: ObjectId) -> bool {
        if self
            .store
            .incoming
            .read()
            .as_ref()
            .is_some_and(|writer| writer.find(id).is_some())
        {
            return true;
        }
        let copies = self.store.published(kind, id);
        if let Some(intact) = copies.iter().find(|copy| copy.is_intact()) {
            self.store.reused.lock().push(intact.clone());
            return true;
        }
        if !copies.is_empty() || !self.store.packs.read().unreadable.is_empty() {
            self.store.has_repairs.store(true, Ordering::Relaxed);
        }
        false
    }

    fn frame_for(&mut self, kind: Kind) -> &mut OpenFrame {
        if kind == Kind::Blob {
            &mut self.blobs
        } else {
            &mut self.others
        }
    }

    /// Compresses the open frame for `kind`, and appends it to the pack.
    fn flush(&mut self, kind: Kind) -> Result<()> {
        let OpenFrame { mut raw, objects } = std::mem::take(self.frame_for(kind));
        if objects.is_empty() {
            return Ok(());
        }
        let compressor = self.compressor.get_or_insert_default();
        let written = self.writer.read().as_ref().map_or(0, PackWriter::raw_size);
        let level = if self.is_pack_large {
            QUICK_LEVEL
        } else {
            level_at(written)
        };
        compressor.set_compression_level(level)?;
        self.compressed.clear();
        self.compressed
            .reserve(zstd::zstd_safe::compress_bound(raw.len()));
        compressor.compress_to_buffer(&raw, &mut self.compressed)?;
        self.append(&self.compressed[..], raw.len() as u64, objects)?;
        raw.clear();
        self.frame_for(kind).raw = raw;
        Ok(())
    }

    /// Appends a compressed frame to the pack, which is created on first use.
    pub(super) fn append(
        &self,
        compressed: impl Read,
        raw_size: u64,
        objects: impl IntoIterator<Item = (ObjectId, Slot)>,
    ) -> Result<()> {
        let mut incoming = self.writer.write();
        let writer = match &mut *incoming {
            Some(writer) => writer,
            none => none.insert(PackWriter::create(&self.store.layout.scratch()?)?),
        };
        writer.append(compressed, raw_size, objects)
    }
}

impl Sink for Batch<'_> {
    fn note_mode(&mut self, blob: BlobId, mode: u32) -> Result<()> {
        self.store.private.note(blob, mode)
    }

    fn put_blob(&mut self, bytes: &[u8]) -> Result<BlobId> {
        let id = BlobId::of(bytes);
        self.put_if_missing(Kind::Blob, id.0, bytes)?;
        Ok(id)
    }

    fn put_tree(&mut self, tree: &Tree) -> Result<TreeId> {
        let bytes = tree.encode();
        let id = TreeId::of(&bytes);
        self.put_if_missing(Kind::Tree, id.0, &bytes)?;
        Ok(id)
    }

    /// The frame goes to a file of its own first: the blob may turn out to be known, and other
    /// threads keep appending meanwhile.
    fn put_stream(&mut self, reader: &mut dyn Read) -> Result<io::Result<(BlobId, u64)>> {
        let scratch = self.store.layout.scratch()?;
        let mut encoder = zstd::Encoder::new(
            tempfile::tempfile_in(&scratch).with_path("write in", &scratch)?,
            QUICK_LEVEL,
        )?;
        // Only one stream at a time gets workers. Several fill the cores anyway, and with workers
        // they would fill memory.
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
            encoder
                .write_all(&buffer[..count])
                .with_path("write in", &scratch)?;
        }
        let id = ObjectId::from(hasher.finalize());
        let size = hasher.count();
        if !self.is_stored(Kind::Blob, id) {
            let mut spool = encoder.finish().with_path("write in", &scratch)?;
            spool.rewind()?;
            let slot = Slot {
                kind: Kind::Blob,
                frame: 0,
                offset: 0,
                size,
            };
            self.append(
                BufReader::with_capacity(buffer.len(), spool),
                size,
                [(id, slot)],
            )?;
        }
        Ok(Ok((BlobId(id), size)))
    }
}
