//! This machine's objects and its head, as `format/store.md` defines them.
//!
//! New objects are readable at once but belong to no pack until [`Store::publish`], so a plan
//! that is never applied leaves nothing behind.

mod ancestry;
mod batch;
mod check;
mod closure;
mod compact;
pub(crate) mod durable;
mod frame;
mod layout;
mod lock;
mod operation;
mod pack;
mod pack_writer;
mod private;
mod read;
#[cfg(test)]
mod tests;
mod transfer;
mod walk;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};

pub(crate) use ancestry::History;
pub(crate) use batch::{Batch, Hashing, Sink};
pub(crate) use closure::Closure;
use frame::Location;
pub(crate) use frame::read_range;
pub(crate) use layout::{HomeId, Layout};
pub(crate) use lock::{FileLock, HomeLock};
pub use operation::OperationId;
pub(crate) use operation::{Operation, OperationLog};
use pack::PackSet;
pub(crate) use pack_writer::FinishedPack;
use pack_writer::PackWriter;
use private::PrivateBlobs;
pub(crate) use walk::{Files, MAX_DEPTH};

use crate::object::{BlobId, Kind, ObjectId, Snapshot, SnapshotId, Tree, TreeId};
use crate::util::error::{Error, Result, if_found};

pub(crate) struct Store {
    layout: Layout,
    packs: RwLock<PackSet>,
    /// The pack that the next transaction will publish, once a batch has written to it.
    incoming: RwLock<Option<PackWriter>>,
    drafts: RwLock<HashMap<ObjectId, Draft>>,
    /// Whether `incoming` has an intact copy of an object that is damaged in its pack.
    has_repairs: AtomicBool,
    /// Objects that were not written because a pack had them, which `gc` may remove meanwhile.
    reused: Mutex<Vec<Location>>,
    pub(crate) private: PrivateBlobs,
}

/// A small new object that is still in memory.
struct Draft {
    kind: Kind,
    bytes: Arc<[u8]>,
    /// Objects made together are read together, so they are packed in this order.
    order: usize,
}

impl Store {
    pub(crate) fn new(layout: Layout) -> Self {
        Self {
            private: PrivateBlobs::new(layout.private_blobs()),
            layout,
            packs: RwLock::default(),
            incoming: RwLock::default(),
            drafts: RwLock::default(),
            has_repairs: AtomicBool::new(false),
            reused: Mutex::default(),
        }
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Reads head and then the packs, the reverse of a writer's order, so that all which head
    /// names can be read without a lock.
    pub(crate) fn load_head(&self) -> Result<Option<SnapshotId>> {
        let path = self.layout.head();
        let mut text = if_found(fs_err::read(&path))?;
        let damaged = |cause| {
            Error::damaged(format_args!("`{}`", path.display()), cause)
                .with_hint("run `skillstow fsck --repair`")
        };
        if text.is_none() && OperationLog::new(&self.layout).last_head()?.is_some() {
            // An empty catalog would prune every copy. The first writer may just have finished.
            text = Some(if_found(fs_err::read(&path))?.ok_or_else(|| damaged("it is missing"))?);
        }
        self.load_packs()?;
        text.map(|text| {
            String::from_utf8_lossy(&text)
                .trim()
                .parse()
                .map_err(|_| damaged("it holds no snapshot id"))
        })
        .transpose()
    }

    pub(crate) fn load_packs(&self) -> Result<()> {
        self.packs.write().reload(&self.layout.packs())
    }

    pub(crate) fn set_head(&self, _lock: &HomeLock, head: SnapshotId) -> Result<()> {
        durable::replace_file(&self.layout.head(), format!("{head}\n").as_bytes())
    }

    pub(crate) fn draft_blob(&self, bytes: &[u8]) -> BlobId {
        BlobId(self.draft(Kind::Blob, bytes))
    }

    pub(crate) fn draft_tree(&self, tree: &Tree) -> TreeId {
        TreeId(self.draft(Kind::Tree, &tree.encode()))
    }

    pub(crate) fn draft_snapshot(&self, snapshot: &Snapshot) -> SnapshotId {
        let bytes = snapshot.encode();
        self.draft(Kind::Snapshot, &bytes);
        SnapshotId::of(&bytes)
    }

    fn draft(&self, kind: Kind, bytes: &[u8]) -> ObjectId {
        let id = kind.id_of(bytes);
        let mut drafts = self.drafts.write();
        let order = drafts.len();
        drafts.entry(id).or_insert_with(|| Draft { kind, bytes: bytes.into(), order });
        id
    }

    /// A writer of many or large objects, for one thread.
    pub(crate) fn batch(&self) -> Batch<'_> {
        Batch::new(self, &self.incoming)
    }

    pub(crate) fn has_repairs(&self) -> bool {
        self.has_repairs.load(Ordering::Relaxed)
    }

    /// Catches up with other writers. Returns whether any pack has gone since the last call, in
    /// which case whatever was found to be stored may be no longer.
    pub(crate) fn catch_up(&self, _lock: &HomeLock) -> Result<bool> {
        self.packs.write().reload(&self.layout.packs())?;
        let mut reused = std::mem::take(&mut *self.reused.lock());
        if !std::mem::take(&mut self.packs.write().has_lost_packs) {
            return Ok(false);
        }
        // A deleted pack can still be read through its open handle.
        reused.retain(|copy| self.published(copy.slot.kind, copy.id).is_empty());
        self.transfer(reused, &self.incoming).map(|()| true)
    }

    /// Makes every new object durable, in one pack.
    pub(crate) fn publish(&self, _lock: &HomeLock) -> Result<()> {
        self.private.save()?;
        let mut drafts: Vec<_> = self.drafts.write().drain().collect();
        drafts.sort_unstable_by_key(|(_, draft)| draft.order);
        let mut batch = self.batch();
        for (id, draft) in drafts {
            batch.put_known(draft.kind, id, &draft.bytes)?;
        }
        batch.finish()?;

        let incoming = self.incoming.write().take();
        if let Some(writer) = incoming {
            // A repair can write the very bytes, and so the name, of the pack that it repairs.
            let path = writer.publish(&self.layout.packs())?;
            self.packs.write().forget(&path);
            self.has_repairs.store(false, Ordering::Relaxed);
        } else {
            // All may be in the pack of a writer that died before it had synced the name.
            durable::sync_folder("pack-folder-sync", &self.layout.packs())?;
        }
        self.packs.write().reload(&self.layout.packs())
    }
}
