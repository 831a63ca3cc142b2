//! Remembers which blobs were read from files that other users could not read.
//!
//! A tree keeps no permission but the execute bit, so that it is the same on every machine. This
//! list stays in the home, and keeps each copy that is written here as private as its original was.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use parking_lot::RwLock;

use super::durable;
use crate::object::BlobId;
use crate::util::error::{Result, if_found};

/// The permission bits that a copy of any other blob may have.
const PUBLIC: u32 = 0o777;

type Masks = BTreeMap<BlobId, u32>;

/// The permission bits that copies of each private blob may have.
pub(crate) struct PrivateBlobs {
    path: PathBuf,
    saved: OnceLock<Result<Masks>>,
    /// The masks that have been learnt since loading. They are saved with the next pack.
    noted: RwLock<Masks>,
}

impl PrivateBlobs {
    pub(super) fn new(path: PathBuf) -> Self {
        Self {
            path,
            saved: OnceLock::new(),
            noted: RwLock::default(),
        }
    }

    /// The permission bits that a copy of `blob` may have.
    pub(crate) fn mask(&self, blob: BlobId) -> Result<u32> {
        let saved = self
            .saved
            .get_or_init(|| self.load())
            .as_ref()
            .map_err(Clone::clone)?;
        Ok(self
            .noted
            .read()
            .get(&blob)
            .or(saved.get(&blob))
            .copied()
            .unwrap_or(PUBLIC))
    }

    /// Notes that `blob` was read from a file with the permissions `mode`.
    pub(super) fn note(&self, blob: BlobId, mode: u32) -> Result<()> {
        const GROUP_AND_OTHERS_READ: u32 = 0o044;
        let mask = match mode & GROUP_AND_OTHERS_READ {
            0o000 => 0o700,
            0o040 => 0o750,
            _ => PUBLIC,
        };
        if mask != self.mask(blob)? {
            self.noted.write().insert(blob, mask);
        }
        Ok(())
    }

    /// Adds the noted masks to the file. The caller holds the home's lock.
    pub(super) fn save(&self) -> Result<()> {
        let noted = self.noted.read();
        if noted.is_empty() {
            return Ok(());
        }
        let mut masks = self.load()?;
        masks.extend(noted.iter());
        masks.retain(|_, mask| *mask != PUBLIC);
        let text: String = masks
            .iter()
            .map(|(blob, mask)| format!("{blob} {mask:o}\n"))
            .collect();
        durable::replace_file(&self.path, text.as_bytes())
    }

    fn load(&self) -> Result<Masks> {
        let bytes = if_found(fs_err::read(&self.path))?.unwrap_or_default();
        let parse = |line: &str| {
            let (blob, mask) = line.split_once(' ')?;
            Some((blob.parse().ok()?, u32::from_str_radix(mask, 8).ok()?))
        };
        Ok(String::from_utf8_lossy(&bytes)
            .lines()
            .filter_map(parse)
            .collect())
    }
}
