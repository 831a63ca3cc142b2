//! Makes a store's new objects durable, once the home's lock is held.

use std::mem;
use std::sync::atomic::Ordering;

use tracing::debug;

use super::durable;
use super::lock::HomeLock;
use super::objects::Store;
use crate::util::error::Result;

impl Store {
    /// Catches up with other writers. Returns whether any pack has gone since the last call, in
    /// which case objects that were found to be stored may no longer be.
    pub(crate) fn catch_up(&self, _lock: &HomeLock) -> Result<bool> {
        self.load_packs()?;
        let mut reused = mem::take(&mut *self.reused.lock());
        let has_lost_packs = mem::take(&mut self.packs.write().has_lost_packs);
        if has_lost_packs {
            // A deleted pack can still be read through its open handle.
            reused.retain(|copy| self.published(copy.slot.kind, copy.id).is_empty());
            debug!(
                objects = reused.len(),
                "copying objects out of packs that have been deleted"
            );
            self.transfer(reused, &self.incoming)?;
        }
        Ok(has_lost_packs)
    }

    /// Makes every new object durable, in one pack.
    pub(crate) fn publish(&self, _lock: &HomeLock) -> Result<()> {
        self.private.save()?;
        let mut drafts: Vec<_> = self.drafts.write().drain().collect();
        drafts.sort_unstable_by_key(|(_, draft)| draft.order);
        let mut batch = self.batch();
        for (id, draft) in drafts {
            batch.put_if_missing(draft.kind, id, &draft.bytes)?;
        }
        batch.finish()?;

        let incoming = self.incoming.write().take();
        if let Some(writer) = incoming {
            // A repair can write the very bytes, and so the name, of the pack that it repairs.
            let path = writer.publish(&self.layout.packs())?;
            debug!(pack = %path.display(), "published a pack");
            self.packs.write().forget(&path);
            self.has_repairs.store(false, Ordering::Relaxed);
        } else {
            // The objects may all be in the pack of a writer that died before syncing its name.
            durable::sync_folder("pack-folder-sync", &self.layout.packs())?;
        }
        self.load_packs()
    }
}
