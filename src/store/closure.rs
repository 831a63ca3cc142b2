//! A closure is the set of objects that some roots reach.

use std::collections::{BTreeSet, HashMap};
use std::io;

use super::objects::Store;
use super::walk::MAX_DEPTH;
use crate::object::{BlobId, Kind, Node, ObjectId, Snapshot, SnapshotId, TreeId};
use crate::util::error::{Error, Result};

/// How deep a catalog's skills and records lie: top-level folder, shard, key.
const CATALOG_ENTRY_DEPTH: usize = 3;

/// The objects reachable from the trees and snapshots that have been added. An export sends a
/// closure, and `gc` keeps one.
pub(crate) struct Closure<'a> {
    store: &'a Store,
    /// The objects whose absence is not an error.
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

    /// Adds a snapshot and its signer list, but not its catalog. Every export has those two.
    pub(crate) fn add_header(&mut self, id: SnapshotId, snapshot: &Snapshot) -> Result<()> {
        self.objects.insert(id.0, Kind::Snapshot);
        self.add(Node::file(snapshot.body.signers, 0, false))
    }

    pub(crate) fn add_snapshot(&mut self, id: SnapshotId, snapshot: &Snapshot) -> Result<()> {
        self.add_header(id, snapshot)?;
        self.add(Node::Folder(snapshot.body.catalog))
    }

    /// Adds `node` and all beneath it, or fails and adds nothing.
    pub(crate) fn add(&mut self, node: Node) -> Result<()> {
        self.add_at(node, 0, &mut Vec::new())
    }

    /// `added` lists what this call of [`Self::add`] has added so far, so that it can be taken
    /// back.
    fn add_at(&mut self, node: Node, depth: usize, added: &mut Vec<ObjectId>) -> Result<()> {
        let id = node.id();
        let kind = if node.as_folder().is_some() {
            Kind::Tree
        } else {
            Kind::Blob
        };
        if self.objects.get(&id) == Some(&kind) {
            return Ok(());
        }
        if depth <= CATALOG_ENTRY_DEPTH && self.withheld.contains(&id) {
            self.absent.insert(id);
            return Ok(());
        }

        let added_before = added.len();
        let whole = match node {
            Node::Folder(tree) => self.add_children(tree, depth, added),
            _ if self.store.is_listed(kind, id) => Ok(()),
            _ => Err(self.store.missing(kind, id)),
        };
        let Err(error) = whole else {
            self.objects.insert(id, kind);
            added.push(id);
            return Ok(());
        };

        for child in added.drain(added_before..) {
            self.objects.remove(&child);
        }
        if !self.may_be_absent.contains(&id) {
            return Err(error);
        }
        self.absent.insert(id);
        Ok(())
    }

    fn add_children(&mut self, id: TreeId, depth: usize, added: &mut Vec<ObjectId>) -> Result<()> {
        if depth >= MAX_DEPTH {
            return Err(Error::damaged(
                format_args!("tree {id:.12}"),
                "it is nested too deeply",
            ));
        }
        for child in self.store.tree(id)?.entries.into_values() {
            self.add_at(child, depth + 1, added)?;
        }
        Ok(())
    }

    /// Removes the objects that `other` has too.
    pub(crate) fn subtract(&mut self, other: &Self) {
        self.objects.retain(|id, _| !other.objects.contains_key(id));
    }
}

impl Store {
    /// Whether all of `tree` is stored. The bytes of its files are not read.
    pub(crate) fn has_tree(&self, tree: TreeId) -> bool {
        Closure::new(self, BTreeSet::new())
            .add(Node::Folder(tree))
            .is_ok()
    }

    /// Whether all of `tree` is stored, and every file in it matches its hash.
    pub(crate) fn has_intact_tree(&self, tree: TreeId) -> bool {
        let mut closure = Closure::new(self, BTreeSet::new());
        if closure.add(Node::Folder(tree)).is_err() {
            return false;
        }
        let mut blobs = closure
            .objects
            .iter()
            .filter(|(_, kind)| **kind == Kind::Blob);
        blobs.all(|(id, _)| self.copy_blob(BlobId(*id), &mut io::sink()).is_ok())
    }

    /// Whether a tree or blob with this id can be read, from a pack or among the new objects.
    pub(crate) fn lists_id(&self, id: ObjectId) -> bool {
        self.is_listed(Kind::Tree, id) || self.is_listed(Kind::Blob, id)
    }

    /// Whether a published pack has a tree or blob with this id.
    pub(crate) fn has_published_id(&self, id: ObjectId) -> bool {
        self.packs
            .read()
            .readable
            .iter()
            .any(|pack| pack.find(id).is_some())
    }
}
