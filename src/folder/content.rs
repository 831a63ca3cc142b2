//! [`Content`] is what stands at a path, as the operation log records it.

use serde::{Deserialize, Serialize};

use crate::object::{Node, Tree, TreePath};
use crate::platform::{FileKind, FileStat, is_executable};
use crate::store::{MAX_DEPTH, Store};
use crate::util::error::Result;

/// The stat of every file and folder of a copy, by its path from the copy's root, the root first.
pub(crate) type FileStats = Vec<(TreePath, FileStat)>;

/// A file, link or folder, with all that is needed to bring it back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Content {
    /// Everything that is there.
    pub(crate) exact: Node,
    /// The node by which drift is judged, if that differs from `exact`. It has no litter (such as
    /// `__pycache__`), local files or empty folders. It is boxed, since it is mostly absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    significant: Option<Box<Node>>,
    /// The permissions of each file and folder in walking order, unless all are the usual ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) modes: Vec<u32>,
    /// The files and folders that must have fewer permissions than usual, in order of path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tightened: Vec<Tightened>,
}

/// The most permissions that the file or folder at a path may get.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Tightened {
    path: TreePath,
    mask: u32,
}

impl Content {
    pub(super) fn new(exact: Node, significant: Node, modes: Vec<u32>) -> Self {
        Self {
            modes,
            ..Self::from(exact)
        }
        .judged_as(significant)
    }

    /// Content that keeps the permissions `old_mode` of the file it replaces, which may be private.
    /// They are not kept if the execute bit changes.
    pub(crate) fn replacing(exact: Node, old_mode: Option<u32>) -> Self {
        let mut content = Self::from(exact);
        if let Some(mode) = old_mode.map(|mode| mode & 0o777)
            && exact.as_file().is_some()
            && exact.is_executable() == is_executable(mode)
            && !matches!(mode, 0o644 | 0o755)
        {
            content.modes.push(mode);
        }
        content
    }

    /// Returns the node by which drift is judged.
    pub(crate) fn significant(&self) -> Node {
        *self.significant.as_deref().unwrap_or(&self.exact)
    }

    /// The same content, with `significant` as the node by which drift is judged.
    pub(crate) fn judged_as(self, significant: Node) -> Self {
        Self {
            significant: (significant != self.exact).then(|| Box::new(significant)),
            ..self
        }
    }

    /// Keeps whatever permissions were taken away in the folder that this one replaces, which has
    /// the stats `replaced`.
    pub(crate) fn keep_tightened_modes(&mut self, replaced: &FileStats) {
        self.tightened.clear();
        for (path, stat) in replaced {
            let mode = stat.mode.bits();
            let mask = match stat.kind {
                FileKind::Folder if mode & 0o055 != 0o055 => mode | 0o700,
                // Whoever may read the file may run it, should it become a script.
                FileKind::File if mode & 0o244 != 0o244 => mode | 0o500 | ((mode & 0o044) >> 2),
                _ => continue,
            };
            self.tightened.push(Tightened {
                path: path.clone(),
                mask: mask & 0o777,
            });
        }
        self.tightened.sort_unstable();
    }

    /// The permission bits that the file or folder at `path` may have.
    pub(super) fn mask_for(&self, path: &TreePath) -> u32 {
        match self
            .tightened
            .binary_search_by(|tightened| tightened.path.cmp(path))
        {
            Ok(index) => 0o7000 | self.tightened[index].mask,
            Err(_) => 0o7777,
        }
    }

    /// Leaves out whatever is at `paths`, and the folders that this empties. Drift is judged as
    /// before.
    pub(crate) fn without(self, store: &Store, paths: &[TreePath]) -> Result<Self> {
        let mut pruner = Pruner {
            store,
            paths,
            old_modes: self.modes.iter(),
            modes: Vec::new(),
        };
        let exact = pruner
            .prune(self.exact, &TreePath::default())?
            .unwrap_or(self.exact);
        let modes = pruner.modes;
        let significant = self.significant();
        Ok(Self {
            exact,
            modes,
            ..self
        }
        .judged_as(significant))
    }
}

impl From<Node> for Content {
    fn from(exact: Node) -> Self {
        Self {
            exact,
            significant: None,
            modes: Vec::new(),
            tightened: Vec::new(),
        }
    }
}

/// Takes paths out of a tree, and their modes out of its list of modes.
struct Pruner<'a> {
    store: &'a Store,
    paths: &'a [TreePath],
    old_modes: std::slice::Iter<'a, u32>,
    modes: Vec<u32>,
}

impl Pruner<'_> {
    /// Returns what is left of `node`, which is at `path`, or `None` if nothing is.
    fn prune(&mut self, node: Node, path: &TreePath) -> Result<Option<Node>> {
        let modes_before = self.modes.len();
        if !matches!(node, Node::Link(_))
            && let Some(&mode) = self.old_modes.next()
        {
            self.modes.push(mode);
        }
        let mut left = node;
        let mut is_emptied = false;
        if let Node::Folder(id) = node
            && path.names().count() < MAX_DEPTH
        {
            let mut tree = Tree::default();
            for (name, child) in self.store.tree(id)?.entries {
                if let Some(child) = self.prune(child, &path.join(&name))? {
                    tree.entries.insert(name, child);
                }
            }
            is_emptied = tree.entries.is_empty()
                && !path.is_root()
                && self.paths.iter().any(|pruned| path.contains(pruned));
            if tree.id() != id {
                left = Node::Folder(self.store.draft_tree(&tree));
            }
        }
        if is_emptied || self.paths.contains(path) {
            self.modes.truncate(modes_before);
            return Ok(None);
        }
        Ok(Some(left))
    }
}
