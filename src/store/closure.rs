//! The set of objects that some roots reach, and the objects that are allowed to be missing.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::{HomeLock, Store, durable};
use crate::object::{Kind, Node, ObjectId, Snapshot, SnapshotId, TreeId};
use crate::util::error::{Error, Result, if_found};

/// How deep a catalog's skills and records lie: shelf, shard, key.
const CATALOG_ENTRY_DEPTH: usize = 3;

pub(crate) struct Closure<'a> {
    store: &'a Store,
    may_be_absent: BTreeSet<ObjectId>,
    withheld: BTreeSet<ObjectId>,
    pub(super) objects: HashMap<ObjectId, Kind>,
    /// The trees and files that were reached and left out, because they are withheld, or because
    /// they are not stored whole and need not be.
    pub(crate) absent: BTreeSet<ObjectId>,
}

impl<'a> Closure<'a> {
    pub(crate) fn new(store: &'a Store, may_be_absent: BTreeSet<ObjectId>) -> Self {
        Self {
            store,
            may_be_absent,
            withheld: BTreeSet::new(),
            objects: HashMap::new(),
            absent: BTreeSet::new(),
        }
    }

    /// Leaves these skills and records out of the catalogs that are added from now on, even if they
    /// are stored. A skill that has the same bytes inside it stays whole.
    pub(crate) fn withhold(&mut self, entries: BTreeSet<ObjectId>) {
        self.withheld = entries;
    }

    pub(crate) fn len(&self) -> usize {
        self.objects.len()
    }

    /// Whether `tree` has been added, and with it all that is in it.
    pub(crate) fn has_tree(&self, tree: TreeId) -> bool {
        self.objects.contains_key(&tree.0)
    }

    /// Adds a snapshot and its signer list, which always travel, and not its catalog.
    pub(crate) fn add_header(&mut self, id: SnapshotId, snapshot: &Snapshot) -> Result<()> {
        self.objects.insert(id.0, Kind::Snapshot);
        self.add(Node::file(snapshot.body.signers, 0, false))
    }

    pub(crate) fn add_snapshot(&mut self, id: SnapshotId, snapshot: &Snapshot) -> Result<()> {
        self.add_header(id, snapshot)?;
        self.add(Node::Folder(snapshot.body.catalog))
    }

    /// Adds all beneath `node`, or fails and adds nothing.
    pub(crate) fn add(&mut self, node: Node) -> Result<()> {
        self.add_at(node, 0, &mut Vec::new())
    }

    fn add_at(&mut self, node: Node, depth: usize, added: &mut Vec<ObjectId>) -> Result<()> {
        let (kind, id) = match node {
            Node::File { blob, .. } | Node::Executable { blob, .. } | Node::Link(blob) => {
                (Kind::Blob, blob.0)
            }
            Node::Folder(tree) => (Kind::Tree, tree.0),
        };
        if self.objects.get(&id) == Some(&kind) {
            return Ok(());
        }
        if depth <= CATALOG_ENTRY_DEPTH && self.withheld.contains(&id) {
            self.absent.insert(id);
            return Ok(());
        }
        let mark = added.len();
        let whole = match node {
            Node::Folder(_) if depth >= super::MAX_DEPTH => {
                Err(Error::damaged(format_args!("tree {id:.12}"), "it is nested too deeply"))
            }
            Node::Folder(tree) => self.store.tree(tree).and_then(|tree| {
                tree.entries.values().try_for_each(|child| self.add_at(*child, depth + 1, added))
            }),
            _ if self.store.is_listed(kind, id) => Ok(()),
            _ => Err(self.store.missing(kind, id)),
        };
        let Err(error) = whole else {
            self.objects.insert(id, kind);
            added.push(id);
            return Ok(());
        };
        added.drain(mark..).for_each(|id| _ = self.objects.remove(&id));
        if !self.may_be_absent.contains(&id) {
            return Err(error);
        }
        self.absent.insert(id);
        Ok(())
    }

    /// Takes out what the other side has already.
    pub(crate) fn subtract(&mut self, other: &Self) {
        self.objects.retain(|id, _| !other.objects.contains_key(id));
    }
}

impl Store {
    /// Whether all of `tree` is stored. With `hashed`, every byte is read to make sure.
    pub(crate) fn has_tree(&self, tree: TreeId, hashed: bool) -> bool {
        let mut closure = Closure::new(self, BTreeSet::new());
        let is_intact = |(id, kind): (&ObjectId, &Kind)| {
            *kind != Kind::Blob
                || self.copy_blob(crate::object::BlobId(*id), &mut std::io::sink()).is_ok()
        };
        closure.add(Node::Folder(tree)).is_ok()
            && (!hashed || closure.objects.iter().all(is_intact))
    }

    /// The trees and files of history that this store has been told to do without.
    pub(crate) fn absent(&self) -> Result<BTreeSet<ObjectId>> {
        read_ids(&self.layout.absent())
    }

    pub(crate) fn declare_absent(&self, _lock: &HomeLock, ids: &BTreeSet<ObjectId>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        write_ids(&self.layout.absent(), &(&self.absent()? | ids))
    }

    /// The trees and files that `purge` has erased here, and that are erased again if they return.
    pub(crate) fn purged(&self) -> Result<BTreeSet<ObjectId>> {
        read_ids(&self.layout.purged())
    }

    pub(crate) fn set_purged(&self, _lock: &HomeLock, ids: &BTreeSet<ObjectId>) -> Result<()> {
        write_ids(&self.layout.purged(), ids)
    }

    /// Whether a tree or blob with this id can be read, from a pack or among the new objects.
    pub(crate) fn lists_id(&self, id: ObjectId) -> bool {
        self.is_listed(Kind::Tree, id) || self.is_listed(Kind::Blob, id)
    }

    /// Whether a published pack has a tree or blob with this id.
    pub(crate) fn has_published_id(&self, id: ObjectId) -> bool {
        self.packs.read().readable.iter().any(|pack| pack.find(id).is_some())
    }
}

/// Reads a file with one id to a line. A file that is missing has none.
fn read_ids(path: &Path) -> Result<BTreeSet<ObjectId>> {
    let text = if_found(fs_err::read_to_string(path))?.unwrap_or_default();
    let damaged = |error| Error::damaged(format_args!("`{}`", path.display()), error);
    text.lines().map(|line| line.parse().map_err(damaged)).collect()
}

fn write_ids(path: &Path, ids: &BTreeSet<ObjectId>) -> Result<()> {
    let lines: String = ids.iter().map(|id| format!("{id}\n")).collect();
    durable::replace_file(path, lines.as_bytes())
}
