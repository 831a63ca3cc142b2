//! Writes a new pack to a temporary file, and publishes it.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempPath;

use super::durable;
use super::frame::{Frame, Location, PackFile, Slot};
use super::pack::{MAGIC, VERSION};
use crate::object::{BlobId, ObjectId};
use crate::platform::FileMode;
use crate::platform::files::{begin_writing_back, is_busy, set_file_mode, unlock, write_at};
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;

/// A pack goes to the disk in pieces of this size, while later ones are still being compressed.
const WRITE_BACK_STEP: u64 = 2 << 20;

/// A pack that is still being written. Its objects can be read already.
pub(super) struct PackWriter {
    /// Removes the file unless the pack is published.
    temporary: TempPath,
    out: HashedFile,
    frames: Vec<Frame>,
    raw_size: u64,
    /// How much of the file the disk has been asked to take already.
    written_back: u64,
    /// Not a hash table, which would need twice the memory, and half as much again while it grows.
    index: BTreeMap<ObjectId, Slot>,
}

/// A whole pack in a temporary file, to be sent somewhere.
pub(crate) struct FinishedPack {
    /// The plain hash of the file.
    pub(crate) id: BlobId,
    pub(crate) size: u64,
    temporary: TempPath,
    pack: Arc<PackFile>,
}

impl FinishedPack {
    pub(crate) fn reader(&self) -> impl Read {
        io::BufReader::with_capacity(256 << 10, self.pack.range(0, self.size))
    }
}

impl PackWriter {
    pub(super) fn create(folder: &Path) -> Result<Self> {
        let file = tempfile::Builder::new().prefix("pack-").tempfile_in(folder);
        let (file, temporary) = file.with_path("create a pack in", folder)?.into_parts();
        // Locked before its first byte, which is how `sweep` knows a pack whose writer died.
        file.lock().with_path("lock", &temporary)?;
        let pack = PackFile::new(file, temporary.to_path_buf());
        let mut out = HashedFile {
            pack,
            hasher: blake3::Hasher::new(),
        };
        out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())
            .with_path("write", &temporary)?;
        Ok(Self {
            temporary,
            out,
            frames: Vec::new(),
            raw_size: 0,
            written_back: 0,
            index: BTreeMap::new(),
        })
    }

    /// Appends a compressed frame that holds `objects`, whose frame numbers are set here.
    pub(super) fn append(
        &mut self,
        mut stored: impl Read,
        raw_size: u64,
        objects: impl IntoIterator<Item = (ObjectId, Slot)>,
    ) -> Result<()> {
        let start = self.out.hasher.count();
        failpoint("pack-write").with_path("write", &self.temporary)?;
        let stored_size =
            io::copy(&mut stored, &mut self.out).with_path("write", &self.temporary)?;
        let end = start + stored_size;
        if end - self.written_back >= WRITE_BACK_STEP {
            begin_writing_back(&self.out.pack.file, self.written_back..end);
            self.written_back = end;
        }
        let frame = self.frames.len() as u32;
        self.raw_size = self.raw_size.saturating_add(raw_size);
        self.frames.push(Frame {
            start,
            stored_size,
            raw_size,
        });
        for (id, slot) in objects {
            self.index.entry(id).or_insert(Slot { frame, ..slot });
        }
        Ok(())
    }

    /// The size of all frames so far, without compression.
    pub(super) fn raw_size(&self) -> u64 {
        self.raw_size
    }

    pub(super) fn find(&self, id: ObjectId) -> Option<Location> {
        let slot = *self.index.get(&id)?;
        let frame = *self.frames.get(slot.frame as usize)?;
        Some(Location {
            id,
            pack: Arc::clone(&self.out.pack),
            frame,
            slot,
        })
    }

    pub(super) fn finish(mut self) -> Result<FinishedPack> {
        self.write_tables().with_path("write", &self.temporary)?;
        let HashedFile { pack, hasher } = self.out;
        Ok(FinishedPack {
            id: BlobId(hasher.finalize().into()),
            size: hasher.count(),
            temporary: self.temporary,
            pack,
        })
    }

    /// Ends the pack, and gives it its name in `folder` durably.
    pub(super) fn publish(self, folder: &Path) -> Result<PathBuf> {
        let FinishedPack {
            id,
            temporary,
            pack,
            ..
        } = self.finish()?;
        set_file_mode(&pack.file, FileMode::PACK).with_path("write", &temporary)?;
        failpoint("pack-sync").with_path("write", &temporary)?;
        pack.file.sync_all().with_path("write", &temporary)?;
        let path = folder.join(format!("{id}.pack"));
        // On Windows the lock would keep readers out. `sweep` cannot take the file meanwhile, since it
        // needs the home's lock too.
        unlock(&pack.file).with_path("unlock", &temporary)?;
        durable::persist("pack-rename", temporary, &path).with_path("create", &path)?;
        durable::sync_folder("pack-folder-sync", folder)?;
        Ok(path)
    }

    fn write_tables(&mut self) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(64 << 10, &mut self.out);
        for frame in &self.frames {
            for field in [frame.start, frame.stored_size, frame.raw_size] {
                out.write_all(&field.to_le_bytes())?;
            }
        }
        for (id, slot) in &self.index {
            out.write_all(&id.0)?;
            out.write_all(&[slot.kind as u8])?;
            out.write_all(&slot.frame.to_le_bytes())?;
            out.write_all(&slot.offset.to_le_bytes())?;
            out.write_all(&slot.size.to_le_bytes())?;
        }
        for count in [self.frames.len(), self.index.len()] {
            out.write_all(
                &u32::try_from(count)
                    .map_err(io::Error::other)?
                    .to_le_bytes(),
            )?;
        }
        out.write_all(MAGIC)?;
        out.flush()
    }
}

/// Removes the packs that processes which have died were writing or deleting.
pub(super) fn sweep(folder: &Path) -> Result<()> {
    for entry in fs_err::read_dir(folder)? {
        let path = entry?.path();
        let file = match if_found(fs_err::File::open(&path)) {
            Ok(Some(file)) => file,
            Ok(None) => continue,
            // On Windows, this one has been deleted, and goes when its last reader ends.
            Err(error) if is_busy(&error) => continue,
            Err(error) => return Err(error.into()),
        };
        if file.metadata()?.len() > 0 && file.file().try_lock().is_ok() {
            if_found(fs_err::remove_file(&path))?;
        }
    }
    Ok(())
}

/// Hashes all that is written to a pack, since the pack is named by its hash.
struct HashedFile {
    pack: Arc<PackFile>,
    hasher: blake3::Hasher,
}

impl Write for HashedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = write_at(&self.pack.file, bytes, self.hasher.count())?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
