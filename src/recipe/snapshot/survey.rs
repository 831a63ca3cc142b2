//! What a survey has found, and its form in the store.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{is_within, read, usual_mode};
use crate::object::{Name, Node, Tree, TreeId, TreePath};
use crate::platform::FileStat;
use crate::recipe::record::Records;
use crate::recipe::worktree::Worktree;
use crate::store::Store;
use crate::store::durable::open_folder;
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::path::RealPath;

const FILES: &str = "files";

const KEPT: &str = "kept";

const ABOUT: &str = "about.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) node: Node,
    pub(crate) mode: u32,
}

/// A path that differs between two surveys, with what each has there.
pub(crate) type Difference = (TreePath, [Option<Item>; 2]);

#[derive(Clone, Default)]
pub(crate) struct WorktreeSnapshot {
    /// In order of path.
    pub(super) files: Vec<(TreePath, Item)>,
    pub(crate) about: About,
}

/// What a tree cannot say.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct About {
    pub(super) version: u32,
    /// Covered even if git ignores them, and with all that is in them.
    pub(crate) named: BTreeSet<TreePath>,
    /// Those of `named` that are covered only because they are small, although git ignores them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) ignored: BTreeSet<TreePath>,
    /// The declared data of a run that migrates nothing, during which the program may be running.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) live_data: BTreeSet<TreePath>,
    /// Those among and above the named, which may be empty.
    pub(crate) folders: BTreeSet<TreePath>,
    /// The unusual ones.
    pub(super) modes: BTreeMap<TreePath, u32>,
    /// The permissions of each of `folders`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) folder_modes: BTreeMap<TreePath, u32>,
}

impl Versioned for About {
    fn version(&self) -> u32 {
        self.version
    }
}

impl WorktreeSnapshot {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &TreePath> {
        self.files.iter().map(|(path, _)| path)
    }

    pub(crate) fn len(&self) -> usize {
        self.files.len()
    }

    pub(super) fn has(&self, path: &TreePath) -> bool {
        self.files.binary_search_by(|(known, _)| known.cmp(path)).is_ok()
    }

    /// Returns a digest of the names and contents of the files at or beneath `roots`.
    pub(crate) fn digest_of(&self, roots: &BTreeSet<TreePath>) -> String {
        let files = self.files.iter().filter(|(path, _)| is_within(roots, path));
        let contents: Vec<_> = files.map(|(path, item)| (path, item.node)).collect();
        blake3::hash(serde_json::json!(contents).to_string().as_bytes()).to_string()
    }

    /// Each path that differs, with both sides.
    pub(crate) fn differences(&self, after: &Self) -> Vec<Difference> {
        let mut sides = BTreeMap::<_, [Option<Item>; 2]>::new();
        for (side, survey) in [self, after].into_iter().enumerate() {
            survey
                .files
                .iter()
                .for_each(|(path, item)| sides.entry(path).or_default()[side] = Some(*item));
        }
        sides
            .into_iter()
            .filter(|(_, [before, after])| before != after)
            .map(|(path, sides)| (path.clone(), sides))
            .collect()
    }

    /// Puts the `wanted` files that the store lacks among its new objects.
    pub(in crate::recipe) fn keep(
        &self,
        store: &Store,
        root: &RealPath,
        wanted: impl Fn(&TreePath) -> bool + Sync,
    ) -> Result<()> {
        let folder = open_folder(root).with_path("open", root)?;
        self.files.par_chunks(512).try_for_each(|files| {
            let mut batch = store.batch();
            for (path, item) in
                files.iter().filter(|(path, item)| !store.lists(item.node) && wanted(path))
            {
                let stamp = FileStat::at(&folder, path).with_path("read", root.join(path))?;
                if read(&folder, path, stamp, &mut batch)? != item.node {
                    return Err(Error::invalid(
                        format!("`{path}` changed while it was being saved"),
                        "stop whatever writes to it, then run the command again",
                    ));
                }
            }
            batch.finish()
        })
    }

    /// The id that it has in a store, where its folders are then among the new objects.
    fn id(&self, store: &Store, root: &RealPath) -> Result<TreeId> {
        let unusual = self.files.iter().filter(|(_, item)| item.mode != usual_mode(item.node));
        let about = About {
            modes: unusual.map(|(path, item)| (path.clone(), item.mode)).collect(),
            ..self.about.clone()
        };
        let files =
            store.draft_files(self.files.iter().map(|(path, item)| (path.clone(), item.node)));
        // Its records are of no use without what they name.
        let records = Records::load(&Worktree::open(root)?).unwrap_or_default();
        let named = records.stored().filter(|node| store.lists(*node)).zip(0..);
        let kept =
            named.map(|(node, number): (_, usize)| Ok((Name::new(number.to_string())?, node)));
        let kept = store.draft_tree(&Tree { entries: kept.collect::<Result<_>>()? });
        let entries = [
            (Name::new(ABOUT)?, store.draft_file(&write_json(&about)?)),
            (Name::new(FILES)?, Node::Folder(files)),
            (Name::new(KEPT)?, Node::Folder(kept)),
        ];
        Ok(store.draft_tree(&Tree { entries: entries.into() }))
    }

    /// Its id, and whether the store had it whole already.
    pub(crate) fn store(&self, store: &Store, root: &RealPath) -> Result<(TreeId, bool)> {
        let id = self.id(store, root)?;
        if store.has_published(id) {
            return Ok((id, true));
        }
        self.keep(store, root, |_| true).map(|()| (id, false))
    }

    pub(crate) fn load(store: &Store, id: TreeId) -> Result<Self> {
        let entries = store.tree(id)?.entries;
        let parts = entries
            .get(&Name::new(ABOUT)?)
            .and_then(|node| node.as_file())
            .zip(entries.get(&Name::new(FILES)?).and_then(|node| node.as_folder()));
        let ((about, _), files) = parts.ok_or_else(|| {
            Error::invalid(
                format!("tree {id:.12} is no snapshot of a project"),
                "`skillstow recipe snapshot` prints the id of one",
            )
        })?;
        let about: About = read_json("the snapshot", &store.blob(about)?)?;
        let item = |(path, node)| {
            let mode = about.modes.get(&path).copied().unwrap_or(usual_mode(node));
            (path, Item { node, mode })
        };
        Ok(Self { files: store.files(files)?.into_iter().map(item).collect(), about })
    }
}
