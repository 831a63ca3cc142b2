//! Caches are files that save work, and that may be deleted or found torn at any time.
//!
//! They are written with no lock and no sync. A checksum in front of the value detects a torn file,
//! and since the checksum is keyed, also a value that was computed from other inputs.

use std::io;
use std::marker::PhantomData;

use cap_std::fs::Dir;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::debug;

use super::durable::random_token;
use super::layout::Layout;
use crate::util::error::Result;

/// One cache file, which holds a `T`.
///
/// Try [`Cache::load`], and on a miss compute the value and [`Cache::save`] it. Neither can fail:
/// a cache that is missing, damaged or unwritable only costs time.
pub(crate) struct Cache<'a, T> {
    folder: CacheFolder<'a>,
    name: &'a str,
    key: [u8; 32],
    value: PhantomData<T>,
}

enum CacheFolder<'a> {
    Home(&'a Layout),
    Open(&'a Dir),
}

impl<'a, T: Serialize + DeserializeOwned> Cache<'a, T> {
    /// The cache at the path `name` beneath the home's `cache` folder. A dry run never saves it.
    pub(crate) fn in_home(layout: &'a Layout, name: &'a str) -> Self {
        Self::new(CacheFolder::Home(layout), name)
    }

    /// The cache `name` in `folder`. A process that dies while saving it leaves a `name.*` file.
    pub(crate) fn in_folder(folder: &'a Dir, name: &'a str) -> Self {
        Self::new(CacheFolder::Open(folder), name)
    }

    fn new(folder: CacheFolder<'a>, name: &'a str) -> Self {
        Self {
            folder,
            name,
            key: key_of(b""),
            value: PhantomData,
        }
    }

    /// Ties the value to `inputs`, which stand for all that it is computed from. A value that was
    /// saved with other inputs is a miss.
    pub(crate) fn keyed_by(self, inputs: impl AsRef<[u8]>) -> Self {
        Self {
            key: key_of(inputs.as_ref()),
            ..self
        }
    }

    /// Returns the saved value, or `None` if there is none that is whole and has these inputs.
    pub(crate) fn load(&self) -> Option<T> {
        let bytes = self.read().ok()?;
        postcard::from_bytes(self.verify(&bytes)?).ok()
    }

    /// Whether a whole value with these inputs is saved. The value is not decoded.
    pub(crate) fn is_saved(&self) -> bool {
        self.read().is_ok_and(|bytes| self.verify(&bytes).is_some())
    }

    /// Saves `value` if that is possible.
    pub(crate) fn save(&self, value: &T) {
        if let Err(error) = self.try_save(value) {
            debug!(cache = self.name, %error, "could not save a cache");
        }
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        match self.folder {
            CacheFolder::Home(layout) => fs_err::read(layout.cache(self.name)),
            CacheFolder::Open(folder) => folder.read(self.name),
        }
    }

    /// Returns the bytes after the checksum, if they match it.
    fn verify<'b>(&self, bytes: &'b [u8]) -> Option<&'b [u8]> {
        let (checksum, body) = bytes.split_first_chunk::<32>()?;
        (blake3::keyed_hash(&self.key, body) == *checksum).then_some(body)
    }

    fn try_save(&self, value: &T) -> Result<()> {
        let room_for_checksum = vec![0; blake3::OUT_LEN];
        let mut bytes = postcard::to_extend(value, room_for_checksum).map_err(io::Error::other)?;
        let (checksum, body) = bytes.split_at_mut(blake3::OUT_LEN);
        checksum.copy_from_slice(blake3::keyed_hash(&self.key, body).as_bytes());
        match self.folder {
            CacheFolder::Home(layout) => write_in_home(layout, self.name, &bytes),
            CacheFolder::Open(folder) => replace_in_folder(folder, self.name, &bytes),
        }
    }
}

fn key_of(inputs: &[u8]) -> [u8; 32] {
    blake3::derive_key("skillstow cache v1", inputs)
}

fn write_in_home(layout: &Layout, name: &str, bytes: &[u8]) -> Result<()> {
    let path = layout.cache(name);
    if layout.is_read_only() || fs_err::write(&path, bytes).is_ok() {
        return Ok(());
    }
    if let Some(folder) = path.parent() {
        layout.create_private(folder)?;
    }
    Ok(fs_err::write(&path, bytes)?)
}

fn replace_in_folder(folder: &Dir, name: &str, bytes: &[u8]) -> Result<()> {
    let temporary = format!("{name}.{}", random_token()?);
    let written = folder.write(&temporary, bytes);
    let replaced = written.and_then(|()| folder.rename(&temporary, folder, name));
    if replaced.is_err() {
        // The first error is the one to report.
        let _ = folder.remove_file(&temporary);
    }
    Ok(replaced?)
}
