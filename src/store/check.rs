//! Finding damage in packs, and setting damaged packs aside.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use rayon::prelude::*;

use super::pack::Pack;
use super::{HomeLock, Store, durable};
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
    pub(crate) fn check_packs(&self, task: &Task<'_>) -> PackCheck {
        let (readable, unreadable) = {
            let packs = self.packs.read();
            (packs.readable.clone(), packs.unreadable.clone())
        };
        let errors = unreadable.into_iter().map(|(_, error)| error).collect::<Vec<_>>();
        let mut check =
            PackCheck { packs: readable.len() + errors.len(), intact: HashSet::new(), errors };
        for pack in readable {
            check.errors.extend(pack.check().err());
            let locations = pack.locations();
            let intact = locations
                .par_iter()
                .filter(|copy| copy.copy_to(&mut io::sink()).is_ok())
                .inspect(|_| task.advance());
            check.intact.par_extend(intact.map(|copy| copy.id));
        }
        check
    }

    /// Copies what is intact out of each damaged pack, and moves the pack to `store/damaged`,
    /// where nothing reads it. Returns the new paths.
    pub(crate) fn salvage(&self, _lock: &HomeLock) -> Result<Vec<PathBuf>> {
        let (mut damaged, unreadable) = {
            let packs = self.packs.read();
            (packs.readable.clone(), packs.unreadable.clone())
        };
        damaged.retain(|pack| Pack::check(pack).is_err());
        let is_intact = |copy: &super::frame::Location| copy.copy_to(&mut io::sink()).is_ok();
        let rewritten =
            (!damaged.is_empty()).then(|| self.copy_frames(&damaged, &is_intact)).transpose()?;
        let paths = damaged
            .iter()
            .map(|pack| pack.file.path.clone())
            .chain(unreadable.into_iter().map(|(path, _)| path));
        let mut moved = Vec::new();
        for path in paths.filter(|path| Some(path) != rewritten.as_ref()) {
            fs_err::create_dir_all(self.layout.damaged())?;
            let aside = self.layout.damaged().join(path.file_name().unwrap_or_default());
            fs_err::rename(&path, &aside)?;
            moved.push(aside);
        }
        durable::sync_folder("pack-retire-sync", &self.layout.packs())?;
        rewritten.inspect(|path| self.packs.write().forget(path));
        self.packs.write().reload(&self.layout.packs()).map(|()| moved)
    }
}
