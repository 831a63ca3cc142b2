//! Moving objects between packs: out to another machine, in from one, and past garbage.

use std::collections::HashSet;
use std::io::{self, BufReader, Read};
use std::path::Path;

use parking_lot::RwLock;
use rayon::prelude::*;

use super::frame::Location;
use super::pack::Pack;
use super::pack_writer::PackWriter;
use super::{Batch, Closure, FinishedPack, HomeLock, Store, durable};
use crate::object::{BlobId, Kind};
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::failpoint::failpoint;

const FRAMES_PER_BATCH: usize = 8;
/// A sound tree or snapshot is far smaller.
const MAX_STRUCTURE: u64 = 16 << 20;
/// A pack may unpack to this much, and `MAX_EXPANSION` times its own size.
const FREE_EXPANSION: u64 = 1 << 30;
const MAX_EXPANSION: u64 = 200;

/// What `gc` would free.
#[derive(Default)]
pub(crate) struct Garbage {
    pub(crate) objects: usize,
    /// Before compression.
    pub(crate) bytes: u64,
}

impl Store {
    /// A pack of exactly these objects. No other byte of the store is in it.
    pub(crate) fn export(&self, closure: &Closure<'_>) -> Result<FinishedPack> {
        let writer = RwLock::new(Some(PackWriter::create(&tempfile::env::temp_dir())?));
        let mut batch = Batch::new(self, &writer);
        let mut locations = Vec::new();
        for (&id, &kind) in &closure.objects {
            match self.locate(kind, id) {
                Some(location) => locations.push(location),
                None => batch.put_anyway(kind, id, &self.read(kind, id)?)?,
            }
        }
        batch.finish()?;
        self.transfer(locations, &writer)?;
        writer
            .into_inner()
            .map_or_else(|| PackWriter::create(&tempfile::env::temp_dir()), Ok)?
            .finish()
    }

    /// Hashes and copies objects. A frame that they fill is not compressed again.
    pub(super) fn transfer(
        &self,
        mut objects: Vec<Location>,
        writer: &RwLock<Option<PackWriter>>,
    ) -> Result<()> {
        objects.sort_unstable_by_key(|object| {
            (object.pack.serial, object.slot.frame, object.slot.offset, object.id)
        });
        objects.dedup_by_key(|object| object.id);
        let frames: Vec<_> = objects
            .chunk_by(|a, b| (a.pack.serial, a.slot.frame) == (b.pack.serial, b.slot.frame))
            .collect();
        frames.par_chunks(FRAMES_PER_BATCH).try_for_each(|frames| {
            let mut batch = Batch::new(self, writer);
            for objects in frames {
                let Location { pack, frame, .. } = &objects[0];
                let end = objects.iter().try_fold(0, |end, object| {
                    (u64::from(object.slot.offset) == end)
                        .then(|| end.saturating_add(object.slot.size))
                });
                if end == Some(frame.raw_size) {
                    objects.iter().try_for_each(|object| object.copy_to(&mut io::sink()))?;
                    let stored = BufReader::with_capacity(
                        256 << 10,
                        pack.range(frame.start, frame.stored_size),
                    );
                    batch.append(
                        stored,
                        frame.raw_size,
                        objects.iter().map(|object| (object.id, object.slot)),
                    )?;
                    continue;
                }
                for object in *objects {
                    let mut bytes = Vec::new();
                    object.copy_to(&mut bytes)?;
                    batch.put_anyway(object.slot.kind, object.id, &bytes)?;
                }
            }
            batch.finish()
        })
    }

    /// Checks a pack from elsewhere, and makes its new objects readable like any others that are
    /// not yet published. `max_blob` is the size of the largest file that may be in it.
    pub(crate) fn absorb(
        &self,
        id: BlobId,
        size: u64,
        reader: &mut dyn Read,
        max_blob: u64,
    ) -> Result<()> {
        let (name, scratch) = (format!("{id}.pack"), tempfile::env::temp_dir());
        let what = format!("the pack `{id:.12}`");
        let mut file = tempfile::tempfile().with_path("write in", &scratch)?;
        if io::copy(&mut reader.take(size), &mut file).with_path("copy", &name)? < size {
            return Err(Error::damaged(what, "it is cut short"));
        }
        let pack = Pack::open(file, Path::new(&name))?;
        pack.check()?;

        let mut objects = pack.locations();
        let limit = |object: &Location| {
            if object.slot.kind == Kind::Blob { max_blob.max(MAX_STRUCTURE) } else { MAX_STRUCTURE }
        };
        if let Some(object) = objects.iter().find(|object| object.slot.size > limit(object)) {
            let (kind, size) = (object.slot.kind, object.slot.size);
            return Err(Error::damaged(
                what,
                format_args!("it declares a {kind} of {size} bytes, over the limit `file-size`"),
            ));
        }
        if objects.iter().any(|object| {
            object.is_streamed()
                && (object.slot.offset, object.slot.size) != (0, object.frame.raw_size)
        }) {
            return Err(Error::damaged(what, "a large frame holds more than one object"));
        }
        let frames = objects.chunk_by(|a, b| a.slot.frame == b.slot.frame);
        let work = frames.map(|objects| {
            objects
                .iter()
                .map(|object| object.slot.size)
                .fold(objects[0].frame.raw_size, u64::saturating_add)
        });
        if work.fold(0, u64::saturating_add) / 2
            > FREE_EXPANSION.saturating_add(size.saturating_mul(MAX_EXPANSION))
        {
            return Err(Error::damaged(
                what,
                "it would unpack to over 1 GiB and over 200 times its size",
            ));
        }
        let batch = self.batch();
        objects = objects
            .into_par_iter()
            .filter(|object| !batch.is_stored(object.slot.kind, object.id))
            .collect();
        self.transfer(objects, &self.incoming)
    }

    pub(crate) fn garbage(&self, live: &Closure<'_>) -> Garbage {
        let packs = self.packs.read().readable.clone();
        let dead = packs
            .iter()
            .flat_map(|pack| pack.locations())
            .filter(|object| !live.objects.contains_key(&object.id));
        dead.fold(Garbage::default(), |sum, object| Garbage {
            objects: sum.objects + 1,
            bytes: sum.bytes + object.slot.size,
        })
    }

    /// Rewrites the packs that hold garbage. A damaged live object stops it before any is deleted.
    pub(crate) fn collect(&self, _lock: &HomeLock, live: &Closure<'_>) -> Result<()> {
        let mut packs = self.packs.read().readable.clone();
        let is_live = |object: &Location| live.objects.contains_key(&object.id);
        packs.retain(|pack| {
            let objects = pack.locations();
            !objects.iter().all(is_live) || has_unlisted_bytes(&objects)
        });
        packs.iter().try_for_each(|pack| pack.check())?;
        let mut kept: Vec<_> =
            packs.iter().flat_map(|pack| pack.locations()).filter(is_live).collect();
        let mut seen = HashSet::new();
        kept.retain(|object| seen.insert(object.id));

        let writer = RwLock::new(None);
        self.transfer(kept, &writer)?;
        let rewritten =
            writer.into_inner().map(|writer| writer.publish(&self.layout.packs())).transpose()?;
        for pack in packs.iter().filter(|pack| Some(&pack.file.path) != rewritten.as_ref()) {
            failpoint("pack-retire")?;
            fs_err::remove_file(&pack.file.path)?;
        }
        durable::sync_folder("pack-retire-sync", &self.layout.packs())?;
        self.packs.write().reload(&self.layout.packs())
    }
}

/// Whether a frame holds more than the pack's `objects` in it. A merge or a salvage copies frames
/// whole, so what it left out of the index is still in the file.
fn has_unlisted_bytes(objects: &[Location]) -> bool {
    objects.chunk_by(|a, b| a.slot.frame == b.slot.frame).any(|frame| {
        let listed = frame.iter().map(|object| object.slot.size).fold(0, u64::saturating_add);
        listed < frame[0].frame.raw_size
    })
}
