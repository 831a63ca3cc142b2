//! Opens one revision of the catalog, and reads its folders and TOML documents.
//!
//! The other files of this module add typed accessors, each next to the record that it returns.

use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use parking_lot::RwLock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::layout::{self, CatalogDir, DisplayPath};
use crate::object::{NEWEST_VERSION, Name, Node, SnapshotId, Tree, TreeId, TreePath};
use crate::store::Store;
use crate::trust::SignerList;
use crate::util::document::read_toml;
use crate::util::error::{Error, Result, check_version};

/// The format version that every release reads.
pub(super) const FIRST_VERSION: u32 = 1;

/// The contents of `catalog.toml`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) version: u32,
}

/// A read-only view of one revision of the catalog. It is cheap to clone.
///
/// Open one with [`Catalog::at`], and read records through its accessors, which load only the
/// folders on their way. To change it, wrap it in a `Draft`, whose `finish` returns a new one.
#[derive(Clone)]
pub(crate) struct Catalog<'a> {
    pub(crate) store: &'a Store,
    root: TreeId,
    /// The snapshot's signer list, whose revocations override all that the tree says.
    pub(crate) trust: Arc<SignerList>,
    /// A cache, shared with the revisions derived from this one, which have most folders in common.
    folders: Arc<RwLock<HashMap<TreeId, Arc<Tree>>>>,
}

impl<'a> Catalog<'a> {
    /// Opens the catalog of a snapshot. `None` gives the empty one that precedes the first
    /// snapshot.
    pub(crate) fn at(store: &'a Store, snapshot: Option<SnapshotId>) -> Result<Self> {
        let Some(id) = snapshot else {
            let header = store.draft_file(format!("version = {FIRST_VERSION}\n").as_bytes());
            let entries = [(Name::new(layout::HEADER)?, header)].into();
            return Self::open(store, store.draft_tree(&Tree { entries }));
        };
        let body = store.snapshot(id)?.body;
        let catalog = Self::open(store, body.catalog).map_err(|error| match store.absent() {
            Ok(absent) if absent.contains(&body.catalog.0) => Error::not_found(
                format!("the content of revision {id:.12} is not in this store"),
                "import a bundle of the whole history to get it",
            ),
            _ => error,
        })?;
        Ok(Self {
            trust: SignerList::load(store, body.signers)?.into(),
            ..catalog
        })
    }

    /// Opens the catalog tree `root`, with an empty signer list, and checks its format version.
    pub(crate) fn open(store: &'a Store, root: TreeId) -> Result<Self> {
        let catalog = Self::unchecked(store, root);
        catalog.format_version()?;
        Ok(catalog)
    }

    /// Returns the version in the header. It is an error if this release does not know it.
    pub(crate) fn format_version(&self) -> Result<u32> {
        let header: Option<Header> = self.document(&TreePath::parse(layout::HEADER)?)?;
        let header =
            header.ok_or_else(|| Error::damaged("the catalog", "it has no `catalog.toml`"))?;
        if header.version != FIRST_VERSION {
            check_version("the catalog", header.version, NEWEST_VERSION)?;
        }
        Ok(header.version)
    }

    /// Returns a catalog with nothing in it, not even a header, to compare others with.
    pub(crate) fn blank(store: &'a Store) -> Self {
        Self::unchecked(store, store.draft_tree(&Tree::default()))
    }

    /// Like [`Self::open`] without the version check, for a root that has been opened before.
    pub(crate) fn unchecked(store: &'a Store, root: TreeId) -> Self {
        Self {
            store,
            root,
            trust: Arc::default(),
            folders: Arc::default(),
        }
    }

    /// Returns a revision derived from this one, which shares its cache of folders.
    pub(super) fn derive(self, root: TreeId, trust: SignerList) -> Self {
        Self {
            root,
            trust: trust.into(),
            ..self
        }
    }

    pub(crate) fn root(&self) -> TreeId {
        self.root
    }

    /// Lists the keys in a top-level folder, across its shards, with the node of each.
    pub(crate) fn entries_in(&self, dir: CatalogDir) -> Result<Vec<(String, Node)>> {
        let mut items = Vec::new();
        let Some(top) = self.folder_at(&dir.folder())? else {
            return Ok(items);
        };
        let folders = if dir.is_sharded() {
            let shards = top.entries.values().filter_map(|node| node.as_folder());
            shards
                .map(|shard| self.folder(shard))
                .collect::<Result<_>>()?
        } else {
            vec![top]
        };
        for (name, node) in folders.iter().flat_map(|folder| &folder.entries) {
            if let Some(key) = dir.key_of(name) {
                items.push((key.to_owned(), *node));
            }
        }
        Ok(items)
    }

    /// Reads every record in a top-level folder. Keys that do not parse as `K` are skipped.
    pub(super) fn documents<K: FromStr + Ord, T: DeserializeOwned>(
        &self,
        dir: CatalogDir,
    ) -> Result<BTreeMap<K, T>> {
        let mut documents = BTreeMap::new();
        for (key, node) in self.entries_in(dir)? {
            let document = read_document(self.store, &dir.path(&key), Some(node))?;
            if let Ok(key) = key.parse()
                && let Some(document) = document
            {
                documents.insert(key, document);
            }
        }
        Ok(documents)
    }

    pub(crate) fn node(&self, path: &TreePath) -> Result<Option<Node>> {
        let mut node = Node::Folder(self.root);
        for name in path.names() {
            let Node::Folder(folder) = node else {
                return Ok(None);
            };
            let Some(child) = self.folder(folder)?.entries.get(&name).copied() else {
                return Ok(None);
            };
            node = child;
        }
        Ok(Some(node))
    }

    pub(super) fn document<T: DeserializeOwned>(&self, path: &TreePath) -> Result<Option<T>> {
        read_document(self.store, path, self.node(path)?)
    }

    fn folder_at(&self, path: &TreePath) -> Result<Option<Arc<Tree>>> {
        self.node(path)?
            .and_then(Node::as_folder)
            .map(|id| self.folder(id))
            .transpose()
    }

    pub(super) fn folder(&self, id: TreeId) -> Result<Arc<Tree>> {
        if let Some(tree) = self.folders.read().get(&id) {
            return Ok(Arc::clone(tree));
        }
        // A map that is built at once takes half the memory of one that was filled entry by entry.
        let entries = self.store.tree(id)?.entries.into_iter().collect();
        let tree = Arc::new(Tree { entries });
        self.folders.write().insert(id, Arc::clone(&tree));
        Ok(tree)
    }
}

/// Reads the file at `node`. Returns `None` if there is no node, or it is a folder.
pub(super) fn read_bytes(store: &Store, node: Option<Node>) -> Result<Option<Vec<u8>>> {
    let Some((blob, _)) = node.and_then(Node::as_file) else {
        return Ok(None);
    };
    Ok(Some(store.blob(blob)?))
}

/// Parses the TOML record at `node`. `path` names it in errors.
pub(super) fn read_document<T: DeserializeOwned>(
    store: &Store,
    path: &TreePath,
    node: Option<Node>,
) -> Result<Option<T>> {
    let Some(bytes) = read_bytes(store, node)? else {
        return Ok(None);
    };
    Ok(Some(read_toml(DisplayPath(path), &bytes)?))
}
