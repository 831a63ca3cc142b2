//! Reads an object's bytes out of a frame, which is one compressed run of objects in a pack.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::object::{Kind, ObjectId};
use crate::platform::conventions::PathText as _;
use crate::platform::files::{read_at, read_exact_at};
use crate::util::error::{Error, Result};

/// The largest frame that may hold several objects. A larger one holds one object, and is streamed.
const MAX_SHARED_FRAME: u64 = 4 << 20;
const CACHED_FRAMES: usize = 6;

/// An open pack, published or not.
pub(super) struct PackFile {
    pub(super) file: File,
    pub(super) path: PathBuf,
    /// Tells this file's frames from all others in the threads' caches.
    pub(super) serial: u64,
}

impl PackFile {
    pub(super) fn new(file: File, path: PathBuf) -> Arc<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            file,
            path,
            serial: NEXT.fetch_add(1, Ordering::Relaxed),
        })
    }

    pub(super) fn range(&self, start: u64, length: u64) -> impl Read {
        read_range(&self.file, start, length)
    }

    /// Reads the compressed bytes of `frame`, to copy them to another pack.
    pub(super) fn read_frame(&self, frame: Frame) -> impl Read {
        io::BufReader::with_capacity(256 << 10, self.range(frame.start, frame.stored_size))
    }
}

/// Reads a range without moving the file's cursor, which threads share.
pub(crate) fn read_range(file: &File, start: u64, length: u64) -> impl Read {
    ReadAt {
        file,
        position: start,
    }
    .take(length)
}

struct ReadAt<'a> {
    file: &'a File,
    position: u64,
}

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = read_at(self.file, buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

/// Where a frame is in its pack, and its size with and without compression.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) start: u64,
    pub(super) stored_size: u64,
    pub(super) raw_size: u64,
}

/// Where an object is among the frames of its pack.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(super) kind: Kind,
    pub(super) frame: u32,
    pub(super) offset: u32,
    pub(super) size: u64,
}

/// One stored copy of an object.
#[derive(Clone)]
pub(super) struct Location {
    pub(super) id: ObjectId,
    pub(super) pack: Arc<PackFile>,
    pub(super) frame: Frame,
    pub(super) slot: Slot,
}

impl Location {
    pub(super) fn is_streamed(&self) -> bool {
        self.frame.raw_size > MAX_SHARED_FRAME
    }

    /// Whether the object can be read, and matches its hash.
    pub(super) fn is_intact(&self) -> bool {
        self.copy_to(&mut io::sink()).is_ok()
    }

    /// Writes the object to `out` and checks its hash. A streamed object is checked only after it
    /// has been written.
    pub(super) fn copy_to(&self, out: &mut dyn Write) -> Result<()> {
        if self.is_streamed() {
            return self.stream_to(out);
        }
        let frame = CACHE
            .with_borrow_mut(|cache| cache.get(self))
            .map_err(|e| self.damaged(e))?;
        let bytes = frame
            .get(self.slot.offset as usize..)
            .and_then(|rest| rest.get(..usize::try_from(self.slot.size).ok()?))
            .ok_or_else(|| self.damaged("it lies outside its frame"))?;
        self.expect_hash(self.slot.kind.id_of(bytes))?;
        Ok(out.write_all(bytes)?)
    }

    fn stream_to(&self, out: &mut dyn Write) -> Result<()> {
        let stored = self.pack.range(self.frame.start, self.frame.stored_size);
        let mut raw = zstd::Decoder::new(stored)?.take(self.slot.size);
        let mut hasher = self.slot.kind.hasher();
        let mut buffer = vec![0; 256 << 10];
        loop {
            let count = raw.read(&mut buffer).map_err(|error| self.damaged(error))?;
            if count == 0 {
                return self.expect_hash(hasher.finalize().into());
            }
            hasher.update(&buffer[..count]);
            out.write_all(&buffer[..count])?;
        }
    }

    fn expect_hash(&self, found: ObjectId) -> Result<()> {
        if found == self.id {
            Ok(())
        } else {
            Err(self.damaged("it does not match its hash"))
        }
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        let kind = self.slot.kind;
        let id = self.id;
        let pack = self.pack.path.with_slashes();
        Error::damaged(format_args!("{kind} {id:.12} in `{pack}`"), cause)
    }
}

thread_local! {
    static CACHE: RefCell<FrameCache> = RefCell::default();
}

/// Has all threads free their cached frames, after a phase that has read much. It does not wait for
/// them, since one may itself be waiting for a lock that the caller holds.
pub(crate) fn forget_cached_frames() {
    rayon::spawn_broadcast(|_| drop(CACHE.take()));
}

/// The frames that one thread has decompressed last. Objects that were written together are read
/// together, so a few frames serve most reads.
///
/// The buffers are used again. If they were freed, small lasting values would settle in them, and
/// each new frame would grow the heap.
#[derive(Default)]
struct FrameCache {
    decompressor: zstd::bulk::Decompressor<'static>,
    stored: Vec<u8>,
    recent: VecDeque<CachedFrame>,
}

struct CachedFrame {
    /// The serial number of the pack, and the start of the frame.
    key: (u64, u64),
    raw: Rc<Vec<u8>>,
}

impl FrameCache {
    fn get(&mut self, location: &Location) -> io::Result<Rc<Vec<u8>>> {
        let key = (location.pack.serial, location.frame.start);
        let hit = self.recent.iter().position(|cached| cached.key == key);
        let raw = match hit.and_then(|at| self.recent.remove(at)) {
            Some(cached) => cached.raw,
            None => {
                let evicted = self.recent.remove(CACHED_FRAMES - 1);
                let mut raw = evicted
                    .and_then(|old| Rc::into_inner(old.raw))
                    .unwrap_or_default();
                self.decompress(location, &mut raw)?;
                Rc::new(raw)
            }
        };
        self.recent.push_front(CachedFrame {
            key,
            raw: Rc::clone(&raw),
        });
        Ok(raw)
    }

    fn decompress(&mut self, location: &Location, raw: &mut Vec<u8>) -> io::Result<()> {
        let Frame {
            start,
            stored_size,
            raw_size,
        } = location.frame;
        if stored_size > 2 * MAX_SHARED_FRAME {
            return Err(io::Error::other("its frame declares an impossible size"));
        }
        self.stored.resize(stored_size as usize, 0);
        read_exact_at(&location.pack.file, &mut self.stored, start)?;
        raw.clear();
        // Frames differ a little in size, and the next should fit too.
        raw.reserve_exact((raw_size as usize).next_multiple_of(64 << 10));
        if self.decompressor.decompress_to_buffer(&self.stored, raw)? as u64 > raw_size {
            return Err(io::Error::other("its frame is larger than it declares"));
        }
        Ok(())
    }
}
