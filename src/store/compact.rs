//! Merges packs as they pile up, so that a read searches few indexes.

use std::path::PathBuf;
use std::sync::Arc;

use tracing::debug;

use super::durable;
use super::frame::Location;
use super::lock::HomeLock;
use super::objects::Store;
use super::pack::Pack;
use super::pack_writer::{self, PackWriter};
use crate::util::error::Result;

const MAX_PACKS: usize = 16;

impl Store {
    /// Removes the unfinished packs of dead writers.
    pub(crate) fn sweep(&self, _lock: &HomeLock) -> Result<()> {
        pack_writer::sweep(&self.layout.incoming())
    }

    /// Merges small packs if there are too many.
    pub(crate) fn tidy(&self, _lock: &HomeLock) -> Result<()> {
        let mut packs = self.packs.read().readable.clone();
        if packs.len() <= MAX_PACKS {
            return Ok(());
        }
        packs.reverse(); // Smallest first.
        packs.truncate(merge_count(
            &packs.iter().map(|pack| pack.size).collect::<Vec<_>>(),
        ));
        // A damaged pack stays as it is, for `fsck` to report.
        packs.retain(|pack| pack.check().is_ok());
        if packs.len() > 1 {
            self.merge(&packs)
        } else {
            Ok(())
        }
    }

    fn merge(&self, packs: &[Arc<Pack>]) -> Result<()> {
        debug!(packs = packs.len(), "merging packs");
        let merged = self.copy_frames(packs, &|_| true)?;
        for pack in packs.iter().filter(|pack| pack.file.path != merged) {
            durable::remove_shared_file("pack-retire", &pack.file.path, &self.layout.incoming())?;
        }
        self.load_packs()
    }

    /// Publishes one pack with the objects of `packs` that `keep` chooses. Frames are copied as
    /// they are, without compressing them again.
    pub(super) fn copy_frames(
        &self,
        packs: &[Arc<Pack>],
        keep: &dyn Fn(&Location) -> bool,
    ) -> Result<PathBuf> {
        let mut writer = PackWriter::create(&self.layout.incoming())?;
        for pack in packs {
            let mut locations = pack.locations();
            locations.retain(|object| writer.find(object.id).is_none() && keep(object));
            for objects in locations.chunk_by(|a, b| a.slot.frame == b.slot.frame) {
                let frame = objects[0].frame;
                let stored = pack.file.read_frame(frame);
                writer.append(
                    stored,
                    frame.raw_size,
                    objects.iter().map(|object| (object.id, object.slot)),
                )?;
            }
        }
        writer.publish(&self.layout.packs())
    }
}

/// Returns how many of the ascending `sizes` to merge: up to the last that is no larger than all
/// before it together. Each byte is then copied a logarithmic number of times.
fn merge_count(sizes: &[u64]) -> usize {
    let mut smaller = 0;
    let mut count = 0;
    for (index, size) in sizes.iter().enumerate() {
        if *size <= smaller {
            count = index + 1;
        }
        smaller += size;
    }
    count
}
