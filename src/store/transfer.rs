//! Copies objects between packs, to send them to another machine or to take them in from one.

use std::io::{self, Read};
use std::path::Path;

use parking_lot::RwLock;
use rayon::prelude::*;

use super::batch::Batch;
use super::closure::Closure;
use super::frame::{Location, Slot};
use super::objects::Store;
use super::pack::Pack;
use super::pack_writer::{FinishedPack, PackWriter};
use crate::object::{BlobId, Kind};
use crate::util::error::{Error, IoContext as _, Result};

const FRAMES_PER_BATCH: usize = 8;
/// The largest tree or snapshot that is accepted from elsewhere. A sound one is far smaller.
const MAX_STRUCTURE: u64 = 16 << 20;
/// A pack may unpack to this much, and `MAX_EXPANSION` times its own size.
const FREE_EXPANSION: u64 = 1 << 30;
const MAX_EXPANSION: u64 = 200;

impl Store {
    /// Writes a pack of exactly the objects in `closure`. No other byte of the store is in it.
    pub(crate) fn export(&self, closure: &Closure<'_>) -> Result<FinishedPack> {
        let writer = RwLock::new(Some(PackWriter::create(&tempfile::env::temp_dir())?));
        let mut batch = Batch::new(self, &writer);
        let mut locations = Vec::new();
        for (&id, &kind) in &closure.objects {
            match self.locate(kind, id) {
                Some(location) => locations.push(location),
                None => batch.put(kind, id, &self.read(kind, id)?)?,
            }
        }
        batch.finish()?;
        self.transfer(locations, &writer)?;
        match writer.into_inner() {
            Some(writer) => writer.finish(),
            None => PackWriter::create(&tempfile::env::temp_dir())?.finish(),
        }
    }

    /// Checks the hashes of `objects`, and copies them to `writer`.
    pub(super) fn transfer(
        &self,
        mut objects: Vec<Location>,
        writer: &RwLock<Option<PackWriter>>,
    ) -> Result<()> {
        objects.sort_unstable_by_key(|object| {
            (
                object.pack.serial,
                object.slot.frame,
                object.slot.offset,
                object.id,
            )
        });
        objects.dedup_by_key(|object| object.id);
        let frames: Vec<_> = objects
            .chunk_by(|a, b| a.pack.serial == b.pack.serial && a.slot.frame == b.slot.frame)
            .collect();
        frames.par_chunks(FRAMES_PER_BATCH).try_for_each(|frames| {
            let mut batch = Batch::new(self, writer);
            for objects in frames {
                copy_from_frame(objects, &mut batch)?;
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
        let name = format!("{id}.pack");
        let what = format!("the pack `{id:.12}`");
        let mut file = tempfile::tempfile().with_path("write in", tempfile::env::temp_dir())?;
        if io::copy(&mut reader.take(size), &mut file).with_path("copy", &name)? < size {
            return Err(Error::damaged(what, "it is cut short"));
        }
        let pack = Pack::open(file, Path::new(&name))?;
        pack.check()?;
        let objects = pack.locations();
        check_sizes(&what, &objects, size, max_blob)?;

        let batch = self.batch();
        let new_objects = objects
            .into_par_iter()
            .filter(|object| !batch.is_stored(object.slot.kind, object.id))
            .collect();
        self.transfer(new_objects, &self.incoming)
    }
}

/// Copies `objects`, which are all in one frame. If they fill it, it is not compressed again.
fn copy_from_frame(objects: &[Location], batch: &mut Batch<'_>) -> Result<()> {
    let Location { pack, frame, .. } = &objects[0];
    if fill_their_frame(objects) {
        for object in objects {
            object.copy_to(&mut io::sink())?;
        }
        let slots = objects.iter().map(|object| (object.id, object.slot));
        return batch.append(pack.read_frame(*frame), frame.raw_size, slots);
    }
    for object in objects {
        let mut bytes = Vec::new();
        object.copy_to(&mut bytes)?;
        batch.put(object.slot.kind, object.id, &bytes)?;
    }
    Ok(())
}

/// Whether `objects`, in order of offset, cover their frame with no gap.
fn fill_their_frame(objects: &[Location]) -> bool {
    let mut end = 0;
    for object in objects {
        if u64::from(object.slot.offset) != end {
            return false;
        }
        end = end.saturating_add(object.slot.size);
    }
    end == objects[0].frame.raw_size
}

/// Refuses a pack whose index declares sizes that would exhaust memory, disk or time.
fn check_sizes(what: &str, objects: &[Location], pack_size: u64, max_blob: u64) -> Result<()> {
    for object in objects {
        let Slot { kind, size, .. } = object.slot;
        let limit = if kind == Kind::Blob {
            max_blob.max(MAX_STRUCTURE)
        } else {
            MAX_STRUCTURE
        };
        if size > limit {
            return Err(Error::damaged(
                what,
                format_args!("it declares a {kind} of {size} bytes, over the limit `file-size`"),
            ));
        }
    }
    for object in objects {
        let is_whole_frame = object.slot.offset == 0 && object.slot.size == object.frame.raw_size;
        if object.is_streamed() && !is_whole_frame {
            return Err(Error::damaged(
                what,
                "a large frame holds more than one object",
            ));
        }
    }

    // Each frame is unpacked, and each object hashed. In a sound pack the two sums are equal.
    let mut work = 0_u64;
    for frame in objects.chunk_by(|a, b| a.slot.frame == b.slot.frame) {
        work = work.saturating_add(frame[0].frame.raw_size);
        for object in frame {
            work = work.saturating_add(object.slot.size);
        }
    }
    if work / 2 > FREE_EXPANSION.saturating_add(pack_size.saturating_mul(MAX_EXPANSION)) {
        return Err(Error::damaged(
            what,
            "it would unpack to over 1 GiB and over 200 times its size",
        ));
    }
    Ok(())
}
