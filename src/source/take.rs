//! Reading chosen skills into the store, in parallel.

use std::collections::HashSet;

use rayon::prelude::*;

use super::Source;
use crate::base::error::Result;
use crate::base::progress::{Progress, Task};
use crate::folder::intake::{Inventory, Limits, Verdict};
use crate::object::{TreeId, TreePath};
use crate::skill::{Finding, Severity};
use crate::store::{Batch, Store};

/// Skills in one batch share frames, which compresses better and reads back faster.
const MAX_BATCH: usize = 64;

/// What came of reading one skill.
pub(crate) struct Taken {
    pub(crate) tree: Verdict<TreeId>,
    pub(crate) warnings: Vec<Finding>,
}

impl Source {
    /// Whether there is a skill at `path`. The error says why that cannot be known.
    pub(crate) fn has_skill(&self, path: &TreePath) -> Verdict<bool> {
        let mut at = TreePath::default();
        for name in path.names() {
            let item = self.listing.folders.get(&at).and_then(|entries| entries.get(&name));
            at = at.join(&name);
            if let Some(crate::folder::Item::Unreadable(cause)) = item {
                return Err(crate::folder::intake::unreadable(&at, cause));
            }
        }
        Ok(self.manifest(path).is_some())
    }

    /// Gives one outcome for each of `paths`. Only a fault of the store or the remote fails all.
    pub(crate) fn take(
        &self,
        paths: &[TreePath],
        limits: &Limits,
        store: &Store,
        progress: &dyn Progress,
    ) -> Result<Vec<Taken>> {
        let mut inventories: Vec<_> = paths
            .par_iter()
            .map(|path| (path, Inventory::of(&self.listing, path, limits)))
            .collect();
        let files = inventories.iter().filter_map(|(_, inventory)| inventory.as_ref().ok());
        let fetching = Task::begin(progress, "Fetching files", None);
        self.contents.prefetch(&mut files.flat_map(|inventory| &inventory.files))?;
        drop(fetching);

        let task = Task::begin(progress, "Reading skills", Some(paths.len()));
        let together: HashSet<_> = paths.iter().collect();
        let batch_size = paths.len().div_ceil(4 * rayon::current_num_threads()).clamp(1, MAX_BATCH);
        let batches = inventories.par_chunks_mut(batch_size).map(|chunk| {
            let mut batch = store.batch();
            let mut taken = Vec::new();
            for (path, inventory) in chunk {
                taken.push(match inventory {
                    Ok(inventory) => {
                        self.take_one(path, inventory, &together, limits, &mut batch)?
                    }
                    Err(refusal) => Taken { tree: Err(refusal.clone()), warnings: Vec::new() },
                });
                task.advance();
            }
            batch.finish().map(|()| taken)
        });
        Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn take_one(
        &self,
        path: &TreePath,
        inventory: &mut Inventory,
        together: &HashSet<&TreePath>,
        limits: &Limits,
        batch: &mut Batch<'_>,
    ) -> Result<Taken> {
        let mut warnings = self.inspect(path, inventory, together);
        if let Some(refusal) = warnings.iter().find(|finding| finding.severity == Severity::Error) {
            return Ok(Taken { tree: Err(refusal.clone()), warnings: Vec::new() });
        }
        let tree = inventory.store(&*self.contents, limits, batch)?;
        warnings.append(&mut inventory.findings);
        Ok(Taken { tree, warnings })
    }
}
