//! Defines what a snapshot holds, compares two snapshots, and writes one to the store.

use std::collections::{BTreeMap, BTreeSet};

use cap_std::fs::Dir;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::object::{Name, Node, Tree, TreeId, TreePath};
use crate::platform::files::{open_file, read_symlink};
use crate::platform::{FileKind, FileStat};
use crate::recipe::paths::is_within;
use crate::recipe::record::Records;
use crate::recipe::worktree::Worktree;
use crate::store::durable::open_folder;
use crate::store::{Sink, Store};
use crate::util::diff::Diff;
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{Error, IoContext as _, Result};
use crate::util::path::RealPath;

/// The entry of a stored snapshot that holds the project's files.
const FILES: &str = "files";

/// The entry that keeps the objects which the project's records refer to.
const KEPT: &str = "kept";

/// The entry that holds the [`Metadata`].
const METADATA: &str = "about.json";

/// The content and permissions of one file or link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) node: Node,
    pub(crate) mode: u32,
}

/// A path that differs between two snapshots, with what each has there.
#[derive(Clone)]
pub(crate) struct Difference {
    pub(crate) path: TreePath,
    pub(crate) before: Option<Entry>,
    pub(crate) after: Option<Entry>,
}

impl Difference {
    pub(crate) fn nodes(&self) -> Diff<Option<Node>> {
        Diff::new(self.before, self.after).map(|entry| entry.map(|entry| entry.node))
    }
}

/// The hashes of a project's files at one moment. The contents stay on disk until [`Self::keep`] or
/// [`Self::store`] is called.
#[derive(Clone, Default)]
pub(crate) struct WorktreeSnapshot {
    /// The files and links, in order of path.
    pub(crate) files: Vec<(TreePath, Entry)>,
    pub(crate) metadata: Metadata,
}

/// The parts of a snapshot that a tree of files cannot express.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub(crate) version: u32,
    /// The paths that are covered even if git ignores them, with all that is beneath them.
    pub(crate) named: BTreeSet<TreePath>,
    /// The ignored paths that are in `named` only because they are small.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) ignored: BTreeSet<TreePath>,
    /// The declared data of a run that migrates nothing, during which the program may be running.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) live_data: BTreeSet<TreePath>,
    /// The folders at, beneath and above the named paths, which may be empty.
    pub(crate) folders: BTreeSet<TreePath>,
    /// The permissions of the files that do not have the usual ones.
    pub(super) modes: BTreeMap<TreePath, u32>,
    /// The permissions of each of `folders`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) folder_modes: BTreeMap<TreePath, u32>,
}

impl Versioned for Metadata {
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

    pub(crate) fn has(&self, path: &TreePath) -> bool {
        self.files
            .binary_search_by(|(known, _)| known.cmp(path))
            .is_ok()
    }

    /// Returns a digest of the names and contents of the files at or beneath `roots`.
    pub(crate) fn digest_of(&self, roots: &BTreeSet<TreePath>) -> String {
        let files = self.files.iter().filter(|(path, _)| is_within(roots, path));
        let contents: Vec<_> = files.map(|(path, entry)| (path, entry.node)).collect();
        blake3::hash(serde_json::json!(contents).to_string().as_bytes()).to_string()
    }

    /// Returns the paths that differ in `after`, in order.
    pub(crate) fn differences(&self, after: &Self) -> Vec<Difference> {
        let mut sides = BTreeMap::<_, Diff<Option<Entry>>>::new();
        for (path, entry) in &self.files {
            sides.entry(path).or_default().before = Some(*entry);
        }
        for (path, entry) in &after.files {
            sides.entry(path).or_default().after = Some(*entry);
        }
        let changed = sides.into_iter().filter(|(_, diff)| diff.is_changed());
        changed
            .map(|(path, Diff { before, after })| Difference {
                path: path.clone(),
                before,
                after,
            })
            .collect()
    }

    /// Adds the `wanted` files that the store lacks to its new objects. Fails if one has changed
    /// since the snapshot.
    pub(crate) fn keep(
        &self,
        store: &Store,
        root: &RealPath,
        wanted: impl Fn(&TreePath) -> bool + Sync,
    ) -> Result<()> {
        let folder = open_folder(root).with_path("open", root)?;
        self.files.par_chunks(512).try_for_each(|files| {
            let mut batch = store.batch();
            for (path, entry) in files
                .iter()
                .filter(|(path, entry)| !store.lists(entry.node) && wanted(path))
            {
                let stat = FileStat::at(&folder, path).with_path("read", root.join(path))?;
                if read(&folder, path, stat, &mut batch)? != entry.node {
                    return Err(Error::invalid(
                        format!("`{path}` changed while it was being saved"),
                        "stop whatever writes to it, then run the command again",
                    ));
                }
            }
            batch.finish()
        })
    }

    /// Drafts the snapshot's trees in the store, without the files' contents, and returns its id.
    fn id(&self, store: &Store, root: &RealPath) -> Result<TreeId> {
        let unusual = self
            .files
            .iter()
            .filter(|(_, entry)| entry.mode != usual_mode(entry.node));
        let metadata = Metadata {
            modes: unusual
                .map(|(path, entry)| (path.clone(), entry.mode))
                .collect(),
            ..self.metadata.clone()
        };
        let files = store.draft_files(
            self.files
                .iter()
                .map(|(path, entry)| (path.clone(), entry.node)),
        );
        // The project's records are of no use without the objects that they refer to.
        let records = Records::load(&Worktree::open(root)?).unwrap_or_default();
        let named = records.stored().filter(|node| store.lists(*node)).zip(0..);
        let kept =
            named.map(|(node, number): (_, usize)| Ok((Name::new(number.to_string())?, node)));
        let kept = store.draft_tree(&Tree {
            entries: kept.collect::<Result<_>>()?,
        });
        let entries = [
            (
                Name::new(METADATA)?,
                store.draft_file(&write_json(&metadata)?),
            ),
            (Name::new(FILES)?, Node::Folder(files)),
            (Name::new(KEPT)?, Node::Folder(kept)),
        ];
        Ok(store.draft_tree(&Tree {
            entries: entries.into(),
        }))
    }

    /// Adds the snapshot to the store's new objects. Returns its id, and whether the store had all
    /// of it already.
    pub(crate) fn store(&self, store: &Store, root: &RealPath) -> Result<(TreeId, bool)> {
        let id = self.id(store, root)?;
        let was_stored = store.has_published(id);
        if !was_stored {
            self.keep(store, root, |_| true)?;
        }
        Ok((id, was_stored))
    }

    pub(crate) fn load(store: &Store, id: TreeId) -> Result<Self> {
        let entries = store.tree(id)?.entries;
        let metadata = entries
            .get(&Name::new(METADATA)?)
            .and_then(|node| node.as_file());
        let folder = entries
            .get(&Name::new(FILES)?)
            .and_then(|node| node.as_folder());
        let (Some((metadata, _)), Some(folder)) = (metadata, folder) else {
            return Err(Error::invalid(
                format!("tree {id:.12} is no snapshot of a project"),
                "`skillstow recipe snapshot` prints the id of one",
            ));
        };
        let metadata: Metadata = read_json("the snapshot", &store.blob(metadata)?)?;
        let mut files = Vec::new();
        for (path, node) in store.files(folder)? {
            let mode = metadata
                .modes
                .get(&path)
                .copied()
                .unwrap_or(usual_mode(node));
            files.push((path, Entry { node, mode }));
        }
        Ok(Self { files, metadata })
    }
}

/// Streams the file or link at `path` into `sink`, and returns its node.
pub(crate) fn read(
    folder: &Dir,
    path: &TreePath,
    stat: FileStat,
    sink: &mut dyn Sink,
) -> Result<Node> {
    if stat.kind == FileKind::Symlink {
        return sink
            .put_blob(&read_symlink(folder, path.as_ref())?)
            .map(Node::Link);
    }
    let blob = sink.put_file(&mut open_file(folder, path.as_ref())?, stat.size)??;
    Ok(Node::file(blob, stat.size, stat.mode.is_executable()))
}

/// Returns the permissions that a snapshot assumes where it lists none.
fn usual_mode(node: Node) -> u32 {
    match node {
        Node::File { .. } => 0o644,
        Node::Link(_) => 0o777,
        _ => 0o755,
    }
}
