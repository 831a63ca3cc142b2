//! Finds damage in packs, and sets damaged packs aside.

use std::collections::HashSet;
use std::path::PathBuf;

use rayon::prelude::*;
use tracing::debug;

use super::durable;
use super::durable::rename_patiently;
use super::frame::Location;
use super::lock::HomeLock;
use super::objects::Store;
use crate::object::ObjectId;
use crate::util::error::{Error, Result};
use crate::util::progress::Task;

/// What reading every byte of every pack has shown.
pub(crate) struct PackCheck {
    pub(crate) packs: usize,
    /// The objects of which some copy matches its hash.
    pub(crate) intact: HashSet<ObjectId>,
    pub(crate) errors: Vec<Error>,
}

impl Store {
    /// Hashes every pack, and every object in it.
    pub(crate) fn check_packs(&self, task: &Task<'_>) -> PackCheck {
        let packs = self.packs.read().clone();
        let mut check = PackCheck {
            packs: packs.readable.len() + packs.unreadable.len(),
            intact: HashSet::new(),
            errors: packs
                .unreadable
                .into_iter()
                .map(|(_, error)| error)
                .collect(),
        };
        for pack in packs.readable {
            if let Err(error) = pack.check() {
                check.errors.push(error);
            }
            let locations = pack.locations();
            let intact = locations
                .par_iter()
                .filter(|copy| copy.is_intact())
                .inspect(|_| task.advance());
            check.intact.par_extend(intact.map(|copy| copy.id));
        }
        check
    }

    /// Copies what is intact out of each damaged pack, and moves the pack to `store/damaged`,
    /// where nothing reads it. Returns the new paths.
    pub(crate) fn salvage(&self, _lock: &HomeLock) -> Result<Vec<PathBuf>> {
        let packs = self.packs.read().clone();
        let mut damaged = packs.readable;
        damaged.retain(|pack| pack.check().is_err());
        let mut paths: Vec<_> = damaged.iter().map(|pack| pack.file.path.clone()).collect();
        paths.extend(packs.unreadable.into_iter().map(|(path, _)| path));

        let mut rewritten = None;
        if !damaged.is_empty() {
            let new_pack = self.copy_frames(&damaged, &Location::is_intact)?;
            // The new pack may have the bytes, and so the name, that a damaged one once had.
            paths.retain(|path| *path != new_pack);
            rewritten = Some(new_pack);
        }

        let mut moved = Vec::new();
        for path in paths {
            debug!(pack = %path.display(), "setting a damaged pack aside");
            fs_err::create_dir_all(self.layout.damaged())?;
            let aside = self
                .layout
                .damaged()
                .join(path.file_name().unwrap_or_default());
            rename_patiently(&path, &aside)?;
            moved.push(aside);
        }
        durable::sync_folder("pack-retire-sync", &self.layout.packs())?;
        if let Some(path) = rewritten {
            self.packs.write().forget(&path);
        }
        self.load_packs()?;
        Ok(moved)
    }
}
