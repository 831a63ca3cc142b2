//! The set of objects that some roots reach, and the trees that are allowed to be missing.

use std::collections::{BTreeSet, HashMap};

use super::{HomeLock, Store, durable};
use crate::base::error::{Error, Result, if_found};
use crate::object::{Kind, Node, ObjectId, Snapshot, SnapshotId, TreeId};

pub(crate) struct Closure<'a> {
    store: &'a Store,
    may_be_absent: BTreeSet<TreeId>,
    pub(super) objects: HashMap<ObjectId, Kind>,
    /// The trees that were reached, are not stored whole, and need not be.
    pub(crate) absent: BTreeSet<TreeId>,
}

impl<'a> Closure<'a> {
    pub(crate) fn new(store: &'a Store, may_be_absent: BTreeSet<TreeId>) -> Self {
        Self { store, may_be_absent, objects: HashMap::new(), absent: BTreeSet::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.objects.len()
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
        let excused = node.as_folder().filter(|tree| self.may_be_absent.contains(tree));
        self.absent.extend(excused);
        excused.map(drop).ok_or(error)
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

    /// The trees of history that this store has been told to do without.
    pub(crate) fn absent(&self) -> Result<BTreeSet<TreeId>> {
        let path = self.layout.absent();
        let text = if_found(fs_err::read_to_string(&path))?.unwrap_or_default();
        text.lines()
            .map(|line| {
                line.parse()
                    .map_err(|error| Error::damaged(format_args!("`{}`", path.display()), error))
            })
            .collect()
    }

    pub(crate) fn declare_absent(&self, _lock: &HomeLock, trees: &BTreeSet<TreeId>) -> Result<()> {
        if trees.is_empty() {
            return Ok(());
        }
        let lines: String = self.absent()?.union(trees).map(|tree| format!("{tree}\n")).collect();
        durable::replace_file(&self.layout.absent(), lines.as_bytes())
    }
}
