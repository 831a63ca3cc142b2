//! Reads published packs and their indexes. `format/store.md` gives the layout of a pack.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::frame::{Frame, Location, PackFile, Slot};
use crate::object::{Kind, ObjectId};
use crate::platform::conventions::PathText as _;
use crate::platform::files::{LoadedRange, load_range, read_exact_at};
use crate::util::error::{Error, ErrorKind, IoContext as _, Result, check_version, if_found};

pub(super) const MAGIC: &[u8; 8] = b"SKSTPACK";
pub(super) const VERSION: u32 = 1;
const HEADER_SIZE: usize = 12;
const FRAME_ROW_SIZE: usize = 24;
const INDEX_ROW_SIZE: usize = 49;
const TRAILER_SIZE: usize = 16;

/// An open pack, with its index in memory.
pub(super) struct Pack {
    pub(super) file: Arc<PackFile>,
    pub(super) size: u64,
    /// The frame table, then the index. Frames are read when they are needed, to keep memory low.
    tables: LoadedRange,
    index_start: usize,
}

impl Pack {
    pub(super) fn open(file: std::fs::File, path: &Path) -> Result<Self> {
        let what = format!("the pack `{}`", path.with_slashes());
        let size = file.metadata().with_path("read", path)?.len();
        let cut_short = || Error::damaged(&what, "it is cut short");
        let trailer_start = size
            .checked_sub(TRAILER_SIZE as u64)
            .ok_or_else(cut_short)?;
        let mut header = [0; HEADER_SIZE];
        let mut trailer = [0; TRAILER_SIZE];
        read_exact_at(&file, &mut header, 0).with_path("read", path)?;
        read_exact_at(&file, &mut trailer, trailer_start).with_path("read", path)?;
        if !header.starts_with(MAGIC) {
            return Err(Error::damaged(&what, "it does not begin like a pack"));
        }
        check_version(&what, integer(&header[8..]) as u32, VERSION)?;

        let frames_size = integer(&trailer[..4]) * FRAME_ROW_SIZE as u64;
        let tables_size = frames_size + integer(&trailer[4..8]) * INDEX_ROW_SIZE as u64;
        let tables_start = trailer_start
            .checked_sub(tables_size)
            .ok_or_else(cut_short)?;
        if tables_start < HEADER_SIZE as u64 || !trailer.ends_with(MAGIC) {
            return Err(cut_short());
        }
        let tables = load_range(&file, tables_start, tables_size as usize);
        Ok(Self {
            tables: tables.with_path("read", path)?,
            file: PackFile::new(file, path.to_owned()),
            size,
            index_start: frames_size as usize,
        })
    }

    fn frame_rows(&self) -> &[[u8; FRAME_ROW_SIZE]] {
        self.tables[..self.index_start].as_chunks().0
    }

    fn index_rows(&self) -> &[[u8; INDEX_ROW_SIZE]] {
        self.tables[self.index_start..].as_chunks().0
    }

    pub(super) fn find(&self, id: ObjectId) -> Option<Location> {
        let rows = self.index_rows();
        // Comparing the first bytes as numbers is much quicker, and they nearly always differ.
        let start = |bytes: &[u8]| bytes.first_chunk().copied().map(u64::from_be_bytes);
        let compare = |row: &[u8; INDEX_ROW_SIZE]| {
            let order = start(row).cmp(&start(&id.0));
            order.then_with(|| row[..32].cmp(&id.0))
        };
        self.locate(&rows[rows.binary_search_by(compare).ok()?])
    }

    /// Every object, in the order of the file, so that each frame is decompressed once.
    pub(super) fn locations(&self) -> Vec<Location> {
        let mut locations: Vec<_> = self
            .index_rows()
            .iter()
            .filter_map(|row| self.locate(row))
            .collect();
        locations.sort_unstable_by_key(|location| (location.slot.frame, location.slot.offset));
        locations
    }

    /// Decodes a row of the index. Returns `None` if the row is invalid.
    fn locate(&self, row: &[u8; INDEX_ROW_SIZE]) -> Option<Location> {
        let slot = Slot {
            kind: Kind::from_byte(row[32])?,
            frame: integer(&row[33..37]) as u32,
            offset: integer(&row[37..41]) as u32,
            size: integer(&row[41..]),
        };
        let frame = self.frame_rows().get(slot.frame as usize)?;
        let frame = Frame {
            start: integer(&frame[..8]),
            stored_size: integer(&frame[8..16]),
            raw_size: integer(&frame[16..]),
        };
        let id = ObjectId(*row.first_chunk()?);
        (frame.start.checked_add(frame.stored_size)? <= self.size).then(|| Location {
            id,
            pack: Arc::clone(&self.file),
            frame,
            slot,
        })
    }

    /// Checks that the file's name is still the hash of its bytes, and that its index is valid.
    pub(super) fn check(&self) -> Result<()> {
        let path = &self.file.path;
        let rows = self.index_rows();
        let mut hasher = blake3::Hasher::new();
        hasher
            .update_reader(self.file.range(0, self.size))
            .with_path("read", path)?;
        let fault = if path
            .file_stem()
            .is_none_or(|stem| *stem != *hasher.finalize().to_hex())
        {
            "it does not match its name"
        } else if !rows.is_sorted_by(|a, b| a[..32] < b[..32])
            || rows.iter().any(|row| self.locate(row).is_none())
        {
            "its index is invalid"
        } else {
            return Ok(());
        };
        Err(Error::damaged(
            format_args!("the pack `{}`", path.with_slashes()),
            fault,
        ))
    }
}

/// Decodes a little-endian integer of up to eight bytes.
fn integer(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |value, byte| value << 8 | u64::from(*byte))
}

/// The published packs of a store.
#[derive(Clone, Default)]
pub(super) struct PackSet {
    /// The packs that could be opened, largest first.
    pub(super) readable: Vec<Arc<Pack>>,
    /// The packs that could not. One bad pack must not keep the others from being read.
    pub(super) unreadable: Vec<(PathBuf, Error)>,
    /// Whether a pack that was open has been deleted since this flag was last cleared.
    pub(super) has_lost_packs: bool,
}

impl PackSet {
    /// Lists `folder` again. Fails if a pack has a format that this version does not know.
    pub(super) fn reload(&mut self, folder: &Path) -> Result<()> {
        *self = loop {
            let paths = list(folder)?;
            let opened = self.open_all(&paths);
            let is_gone = matches!(&opened, Err(error) if error.kind() == io::ErrorKind::NotFound);
            // If a merge took a pack away after the listing, its successor is there by now.
            if !is_gone || list(folder)? == paths {
                break opened?;
            }
        };
        for (_, error) in &self.unreadable {
            if error.kind() == ErrorKind::UnknownVersion {
                return Err(error.clone());
            }
        }
        Ok(())
    }

    fn open_all(&self, paths: &[PathBuf]) -> io::Result<Self> {
        let is_gone = |pack: &Arc<Pack>| !paths.contains(&pack.file.path);
        let mut set = Self {
            has_lost_packs: self.has_lost_packs || self.readable.iter().any(is_gone),
            ..Self::default()
        };
        for path in paths {
            if let Some(open) = self.readable.iter().find(|pack| pack.file.path == *path) {
                set.readable.push(Arc::clone(open));
                continue;
            }
            match Pack::open(fs_err::File::open(path)?.into(), path) {
                Ok(pack) => set.readable.push(Arc::new(pack)),
                Err(error) => set.unreadable.push((path.clone(), error)),
            }
        }
        // Most objects are in the largest packs.
        set.readable
            .sort_by_key(|pack| std::cmp::Reverse(pack.size));
        Ok(set)
    }

    /// Forgets an open pack whose file has been replaced.
    pub(super) fn forget(&mut self, path: &Path) {
        self.readable.retain(|pack| pack.file.path != path);
    }
}

fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    let Some(entries) = if_found(fs_err::read_dir(folder))? else {
        return Ok(paths);
    };
    for entry in entries {
        paths.push(entry?.path());
    }
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "pack")
    });
    paths.sort_unstable();
    Ok(paths)
}
