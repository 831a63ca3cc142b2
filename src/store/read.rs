//! Reads objects. Each one is hashed on every read.

use std::io::Write;

use rayon::prelude::*;

use super::frame::Location;
use super::objects::Store;
use crate::object::{BlobId, Kind, Node, ObjectId, Snapshot, SnapshotId, Tree, TreeId};
use crate::util::error::{Error, Result};

/// The largest object that is read into memory. No sound tree, snapshot or record comes near it,
/// and larger files are only streamed.
const MAX_IN_MEMORY: u64 = 256 << 20;

impl Store {
    pub(crate) fn blob(&self, id: BlobId) -> Result<Vec<u8>> {
        self.read(Kind::Blob, id.0)
    }

    pub(crate) fn tree(&self, id: TreeId) -> Result<Tree> {
        Tree::decode(&self.read(Kind::Tree, id.0)?)
    }

    pub(crate) fn snapshot(&self, id: SnapshotId) -> Result<Snapshot> {
        Snapshot::decode(&self.read(Kind::Snapshot, id.0)?)
    }

    /// Streams a blob. After an error `out` may hold wrong bytes, and must be thrown away.
    pub(crate) fn copy_blob(&self, id: BlobId, out: &mut dyn Write) -> Result<()> {
        self.copy(Kind::Blob, id.0, u64::MAX, out)
    }

    pub(super) fn read(&self, kind: Kind, id: ObjectId) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(kind, id, MAX_IN_MEMORY, &mut bytes)?;
        Ok(bytes)
    }

    fn copy(&self, kind: Kind, id: ObjectId, limit: u64, out: &mut dyn Write) -> Result<()> {
        if let Some(draft) = self
            .drafts
            .read()
            .get(&id)
            .filter(|draft| draft.kind == kind)
        {
            return Ok(out.write_all(&draft.bytes)?);
        }
        let copy = self
            .locate(kind, id)
            .ok_or_else(|| self.missing(kind, id))?;
        if copy.slot.size > limit {
            return Err(Error::damaged(
                format_args!("{kind} {id:.12}"),
                "it declares an impossible size",
            ));
        }
        copy.copy_to(out)
    }

    /// Maps `items` in parallel, visiting them in the order in which their `node`s are stored. In
    /// any other order, each small object could cost the unpacking of a whole frame.
    pub(crate) fn map_in_stored_order<I: Send, T: Send>(
        &self,
        items: Vec<I>,
        node: impl Fn(&I) -> Option<Node> + Sync,
        map: impl Fn(I) -> T + Sync,
    ) -> Vec<T> {
        let position = |item: &I| {
            let found = match node(item)? {
                Node::Folder(tree) => self.locate(Kind::Tree, tree.0),
                Node::Link(_) => None,
                file => self.locate(Kind::Blob, file.id()),
            };
            found.map(|found| (found.pack.serial, found.slot.frame))
        };
        let mut positioned: Vec<_> = items
            .into_par_iter()
            .enumerate()
            .map(|(index, item)| (position(&item), index, item))
            .collect();
        positioned.par_sort_unstable_by_key(|(position, index, _)| (*position, *index));
        let mut mapped: Vec<_> = positioned
            .into_par_iter()
            .map(|(_, index, item)| (index, map(item)))
            .collect();
        mapped.par_sort_unstable_by_key(|(index, _)| *index);
        mapped.into_iter().map(|(_, result)| result).collect()
    }

    /// Whether an index lists a tree, which means that all in it was once stored. Nothing is read.
    pub(crate) fn lists_tree(&self, id: TreeId) -> bool {
        self.is_listed(Kind::Tree, id.0)
    }

    /// Like [`Self::lists_tree`], for any entry of a tree.
    pub(crate) fn lists(&self, node: Node) -> bool {
        match node {
            Node::Folder(tree) => self.lists_tree(tree),
            Node::File { blob, .. } | Node::Executable { blob, .. } | Node::Link(blob) => {
                self.is_listed(Kind::Blob, blob.0)
            }
        }
    }

    /// Whether a snapshot was ever stored, also by another process since the store was opened.
    pub(crate) fn has_had_snapshot(&self, id: SnapshotId) -> Result<bool> {
        if !self.is_listed(Kind::Snapshot, id.0) {
            self.load_packs()?;
        }
        Ok(self.is_listed(Kind::Snapshot, id.0))
    }

    /// Whether a pack has the tree, as opposed to it being among the new objects.
    pub(crate) fn has_published(&self, id: TreeId) -> bool {
        !self.published(Kind::Tree, id.0).is_empty()
    }

    /// Whether an index has the object. Its bytes may still be damaged.
    pub(super) fn is_listed(&self, kind: Kind, id: ObjectId) -> bool {
        self.locate(kind, id).is_some() || self.drafts.read().contains_key(&id)
    }

    /// Returns where to read an object. If there are several copies, an intact one is chosen.
    pub(super) fn locate(&self, kind: Kind, id: ObjectId) -> Option<Location> {
        let incoming = self
            .incoming
            .read()
            .as_ref()
            .and_then(|writer| writer.find(id));
        if let Some(copy) = incoming
            && copy.slot.kind == kind
        {
            return Some(copy);
        }
        let mut copies = self.published(kind, id);
        if copies.len() > 1 {
            copies.sort_by_cached_key(|copy| !copy.is_intact());
        }
        copies.into_iter().next()
    }

    /// Returns the size of a blob as its index entry gives it.
    pub(crate) fn blob_size(&self, id: BlobId) -> Result<u64> {
        if let Some(draft) = self.drafts.read().get(&id.0) {
            return Ok(draft.bytes.len() as u64);
        }
        let copy = self
            .locate(Kind::Blob, id.0)
            .ok_or_else(|| self.missing(Kind::Blob, id.0))?;
        Ok(copy.slot.size)
    }

    /// Returns all published copies of an object. There are two after a repair.
    pub(super) fn published(&self, kind: Kind, id: ObjectId) -> Vec<Location> {
        let packs = self.packs.read();
        packs
            .readable
            .iter()
            .filter_map(|pack| pack.find(id))
            .filter(|copy| copy.slot.kind == kind)
            .collect()
    }

    /// Returns the error for an object that is not stored, which is damage unless it is known to be
    /// absent.
    pub(super) fn missing(&self, kind: Kind, id: ObjectId) -> Error {
        if self.absent().is_ok_and(|absent| absent.contains(&id))
            && self.packs.read().unreadable.is_empty()
        {
            return Error::not_found(
                format!(
                    "{kind} {id:.12} is not in this store: it has been purged or collected here, \
                     or was left out of an export"
                ),
                "use another version; `skillstow log` lists the revisions",
            );
        }
        let cause = match self.packs.read().unreadable.first() {
            Some((_, error)) => format!("{kind} {id:.12} is missing, and {error}"),
            None => format!("{kind} {id:.12} is missing"),
        };
        Error::damaged("the store", cause)
    }
}
