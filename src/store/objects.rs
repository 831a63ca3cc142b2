//! The [`Store`] handle, with its head and the drafts that it keeps in memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};

use super::durable;
use super::frame::Location;
use super::layout::Layout;
use super::lock::HomeLock;
use super::operation::OperationLog;
use super::pack::PackSet;
use super::pack_writer::PackWriter;
use super::private::PrivateBlobs;
use crate::object::{BlobId, Kind, ObjectId, Snapshot, SnapshotId, Tree, TreeId};
use crate::platform::conventions::PathText as _;
use crate::util::error::{Error, Result, if_found};

/// The content-addressed objects of one home.
///
/// Call [`Store::load_head`] first; reading needs no lock. Write small objects with the `draft_*`
/// methods, and many or large ones through [`Store::batch`]. New objects can be read at once, but
/// are lost unless [`Store::publish`] is called under the home's lock.
pub(crate) struct Store {
    pub(super) layout: Layout,
    pub(super) packs: RwLock<PackSet>,
    /// The pack that the next transaction will publish, once a batch has written to it.
    pub(super) incoming: RwLock<Option<PackWriter>>,
    pub(super) drafts: RwLock<HashMap<ObjectId, Draft>>,
    /// Whether `incoming` has an intact copy of an object that is damaged in its pack.
    pub(super) has_repairs: AtomicBool,
    /// Objects that were not written because a pack had them, which `gc` may remove meanwhile.
    pub(super) reused: Mutex<Vec<Location>>,
    pub(crate) private: PrivateBlobs,
}

/// A small new object that is still in memory.
pub(super) struct Draft {
    pub(super) kind: Kind,
    pub(super) bytes: Arc<[u8]>,
    /// Objects made together are read together, so they are packed in this order.
    pub(super) order: usize,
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

    /// Returns the newest snapshot, or `None` if the catalog has none yet.
    ///
    /// Head is read before the packs, the reverse of a writer's order, so that every object which
    /// head names can be read without a lock.
    pub(crate) fn load_head(&self) -> Result<Option<SnapshotId>> {
        let path = self.layout.head();
        let damaged = |cause| {
            Error::damaged(format_args!("`{}`", path.with_slashes()), cause)
                .with_hint("run `skillstow fsck --repair`")
        };
        let mut text = if_found(fs_err::read(&path))?;
        if text.is_none() && OperationLog::new(&self.layout).last_head()?.is_some() {
            // The first writer may just have finished, so look again. A lost head must not pass
            // for an empty catalog, which would prune every copy.
            text = if_found(fs_err::read(&path))?;
            if text.is_none() {
                return Err(damaged("it is missing"));
            }
        }
        self.load_packs()?;

        let Some(text) = text else { return Ok(None) };
        match String::from_utf8_lossy(&text).trim().parse() {
            Ok(head) => Ok(Some(head)),
            Err(_) => Err(damaged("it holds no snapshot id")),
        }
    }

    /// Opens the packs that have been published since the last call, and forgets deleted ones.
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
        drafts.entry(id).or_insert_with(|| Draft {
            kind,
            bytes: bytes.into(),
            order,
        });
        id
    }

    /// Whether a new object is an intact copy of one that is damaged in its pack.
    pub(crate) fn has_repairs(&self) -> bool {
        self.has_repairs.load(Ordering::Relaxed)
    }
}
