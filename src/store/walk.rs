//! Converts between a tree and the flat list of its files.
//!
//! To draft an object is to keep it in memory, where it can be read like a stored one. It joins the
//! store only if a plan that needs it is applied.

use std::collections::BTreeMap;

use super::objects::Store;
use crate::object::{Node, Tree, TreeId, TreePath};
use crate::util::error::{Error, Result};

/// Everything in a tree but its folders.
pub(crate) type Files = BTreeMap<TreePath, Node>;

/// The deepest nesting of trees that is read. It is deeper than any skill or rescued copy, and
/// shallow enough to recurse through.
pub(crate) const MAX_DEPTH: usize = 256;

impl Store {
    /// Drafts the tree that holds `files`, whose blobs are stored already.
    pub(crate) fn draft_files(&self, files: impl IntoIterator<Item = (TreePath, Node)>) -> TreeId {
        let mut folders = BTreeMap::<TreePath, Tree>::new();
        for (path, node) in files {
            if let Some((parent, name)) = path.split_last() {
                folders
                    .entry(parent)
                    .or_default()
                    .entries
                    .insert(name, node);
            }
        }
        // A folder sorts before all that is in it, so the last one is always complete.
        while let Some((path, tree)) = folders.pop_last() {
            let id = self.draft_tree(&tree);
            let Some((parent, name)) = path.split_last() else {
                return id;
            };
            folders
                .entry(parent)
                .or_default()
                .entries
                .insert(name, Node::Folder(id));
        }
        self.draft_tree(&Tree::default())
    }

    pub(crate) fn draft_file(&self, bytes: &[u8]) -> Node {
        Node::file(self.draft_blob(bytes), bytes.len() as u64, false)
    }

    /// Returns what `tree` has at `path`.
    pub(crate) fn node_at(&self, tree: TreeId, path: &TreePath) -> Result<Option<Node>> {
        let mut node = Some(Node::Folder(tree));
        for name in path.names() {
            let Some(Node::Folder(folder)) = node else {
                return Ok(None);
            };
            node = self.tree(folder)?.entries.get(&name).copied();
        }
        Ok(node)
    }

    /// Lists the files and links of `tree`, at any depth.
    pub(crate) fn files(&self, tree: TreeId) -> Result<Files> {
        let mut files = Files::new();
        let mut folders = vec![(TreePath::default(), tree, 0)];
        while let Some((path, folder, depth)) = folders.pop() {
            if depth > MAX_DEPTH {
                return Err(Error::damaged(
                    format_args!("tree {tree:.12}"),
                    "it is nested too deeply",
                ));
            }
            for (name, node) in self.tree(folder)?.entries {
                match node {
                    Node::Folder(child) => folders.push((path.join(&name), child, depth + 1)),
                    _ => {
                        files.insert(path.join(&name), node);
                    }
                }
            }
        }
        Ok(files)
    }
}
