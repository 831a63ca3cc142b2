//! A plain folder as a remote.

use std::path::PathBuf;
use std::sync::Arc;

use super::packs::{Fetched, HEAD, Head, Readable, Storage};
use crate::store::{FileLock, FinishedPack, durable};
use crate::util::error::{Result, if_found};
use crate::util::progress::Progress;

pub(super) struct Disk {
    pub(super) folder: PathBuf,
    pub(super) progress: Arc<dyn Progress>,
}

impl Readable for Disk {
    fn get(&self, path: &str) -> Result<Option<Fetched<'_>>> {
        let Some(file) = if_found(fs_err::File::open(self.folder.join(path)))? else {
            return Ok(None);
        };
        Ok(Some(Fetched {
            content: Box::new(file),
            version: None,
        }))
    }
}

impl Storage for Disk {
    fn put(&self, path: &str, pack: &FinishedPack) -> Result<()> {
        let path = self.folder.join(path);
        fs_err::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        durable::write_shared(&path, |file| {
            std::io::copy(&mut pack.reader(), file)?;
            Ok(())
        })
    }

    fn swap_head(&self, before: Option<&Head>, bytes: Vec<u8>) -> Result<bool> {
        let _lock = FileLock::at(&self.folder.join("lock"), &*self.progress)?;
        let path = self.folder.join(HEAD);
        let current = if_found(fs_err::read(&path))?;
        if current.as_ref() != before.map(|before| &before.bytes) {
            return Ok(false);
        }
        durable::write_shared(&path, |file| Ok(file.write_all(&bytes)?))?;
        Ok(true)
    }
}
