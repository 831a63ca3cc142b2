//! Measures and removes the objects that nothing refers to any more.

use std::collections::HashSet;

use parking_lot::RwLock;
use tracing::debug;

use super::closure::Closure;
use super::durable;
use super::frame::Location;
use super::lock::HomeLock;
use super::objects::Store;
use crate::util::error::Result;

/// What `gc` would free.
#[derive(Default)]
pub(crate) struct Garbage {
    pub(crate) objects: usize,
    /// The size of those objects without compression.
    pub(crate) bytes: u64,
}

impl Store {
    /// Counts the stored objects that are not in `live`.
    pub(crate) fn garbage(&self, live: &Closure<'_>) -> Garbage {
        let packs = self.packs.read().readable.clone();
        let mut garbage = Garbage::default();
        for object in packs.iter().flat_map(|pack| pack.locations()) {
            if !live.objects.contains_key(&object.id) {
                garbage.objects += 1;
                garbage.bytes += object.slot.size;
            }
        }
        garbage
    }

    /// Rewrites the packs that hold garbage. If a live object is damaged, this fails before any
    /// pack is deleted.
    pub(crate) fn collect(&self, _lock: &HomeLock, live: &Closure<'_>) -> Result<()> {
        let is_live = |object: &Location| live.objects.contains_key(&object.id);
        let mut packs = self.packs.read().readable.clone();
        packs.retain(|pack| {
            let objects = pack.locations();
            !objects.iter().all(is_live) || has_unlisted_bytes(&objects)
        });
        for pack in &packs {
            pack.check()?;
        }

        let mut seen = HashSet::new();
        let objects = packs.iter().flat_map(|pack| pack.locations());
        let kept = objects
            .filter(|object| is_live(object) && seen.insert(object.id))
            .collect();
        let writer = RwLock::new(None);
        self.transfer(kept, &writer)?;
        if let Some(writer) = writer.into_inner() {
            let rewritten = writer.publish(&self.layout.packs())?;
            packs.retain(|pack| pack.file.path != rewritten);
        }

        for pack in packs {
            debug!(pack = %pack.file.path.display(), "deleting a pack that held garbage");
            durable::remove_shared_file("pack-retire", &pack.file.path, &self.layout.incoming())?;
        }
        durable::sync_folder("pack-retire-sync", &self.layout.packs())?;
        self.load_packs()
    }
}

/// Whether a frame holds more than the pack's `objects` in it. A merge or a salvage copies frames
/// whole, so what it left out of the index is still in the file.
fn has_unlisted_bytes(objects: &[Location]) -> bool {
    objects
        .chunk_by(|a, b| a.slot.frame == b.slot.frame)
        .any(|frame| {
            let listed = frame
                .iter()
                .map(|object| object.slot.size)
                .fold(0, u64::saturating_add);
            listed < frame[0].frame.raw_size
        })
}
