//! Reads everything that any stored revision of the catalog holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::IgnoredAny;

use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::home::Home;
use crate::object::{Node, SnapshotId, TreeId, TreePath};
use crate::store::{History, OperationLog};
use crate::util::error::Result;

/// The revisions whose content is stored, and their skills and records.
pub(crate) struct Revisions<'a> {
    pub(crate) history: History,
    catalogs: BTreeMap<SnapshotId, Catalog<'a>>,
    /// Each skill and record once, newest first.
    pub(crate) entries: Vec<Node>,
    /// Where each of `entries` has been in a catalog.
    paths: BTreeMap<Node, BTreeSet<TreePath>>,
}

impl<'a> Revisions<'a> {
    /// Reads head's history, and any that was dropped and that `undo` can still reach.
    pub(crate) fn load(home: &'a Home) -> Result<Self> {
        let store = &home.store;
        let log = OperationLog::new(store.layout());
        let mut tips = Vec::new();
        for id in log.ids()? {
            if let Some(operation) = log.find::<IgnoredAny>(id)? {
                tips.extend(
                    [operation.head_before, operation.head_after]
                        .into_iter()
                        .flatten(),
                );
            }
        }
        tips.extend(store.load_head()?);
        let history = History::load(store, tips)?;

        let mut catalogs = BTreeMap::new();
        let mut entries = Vec::new();
        let mut paths = BTreeMap::<Node, BTreeSet<TreePath>>::new();
        let mut newer = Catalog::blank(store);
        for (id, snapshot) in history.iter() {
            if !store.lists_tree(snapshot.body.catalog) {
                continue;
            }
            let catalog = Catalog::unchecked(store, snapshot.body.catalog);
            for difference in newer.differences(&catalog)? {
                let Some(node) = difference.after else {
                    continue;
                };
                if !paths.contains_key(&node) {
                    entries.push(node);
                }
                paths.entry(node).or_default().insert(difference.path);
            }
            catalogs.insert(id, catalog.clone());
            newer = catalog;
        }
        Ok(Self {
            history,
            catalogs,
            entries,
            paths,
        })
    }

    pub(crate) fn contains(&self, node: Node) -> bool {
        self.paths.contains_key(&node)
    }

    /// Returns whether the content of a revision is stored.
    pub(crate) fn is_stored(&self, revision: SnapshotId) -> bool {
        self.catalogs.contains_key(&revision)
    }

    /// Returns the catalog folders and keys under which `node` has been.
    pub(crate) fn places_of(&self, node: Node) -> impl Iterator<Item = (CatalogDir, String)> {
        self.paths
            .get(&node)
            .into_iter()
            .flatten()
            .filter_map(CatalogDir::locate)
    }

    /// The ids of the skills and suites that have had `tree`.
    pub(crate) fn names_of(&self, tree: TreeId) -> BTreeSet<String> {
        self.places_of(Node::Folder(tree))
            .map(|(_, key)| key)
            .collect()
    }

    /// The trees that the skill or suite `name` has had, newest first.
    pub(crate) fn trees_named(&self, name: &str) -> Vec<TreeId> {
        let trees = self.entries.iter().filter_map(|node| node.as_folder());
        trees
            .filter(|tree| self.names_of(*tree).contains(name))
            .collect()
    }

    /// The revisions that hold any of `trees`.
    pub(crate) fn holding(&self, trees: &BTreeSet<TreeId>) -> Result<BTreeSet<SnapshotId>> {
        let mut found = BTreeSet::new();
        for node in trees.iter().copied().map(Node::Folder) {
            for path in self.paths.get(&node).into_iter().flatten() {
                for (id, catalog) in &self.catalogs {
                    if catalog.node(path)? == Some(node) {
                        found.insert(*id);
                    }
                }
            }
        }
        Ok(found)
    }
}
