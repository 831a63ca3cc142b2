//! Between a whole tree and the list of its files.

use std::collections::BTreeMap;

use super::Store;
use crate::object::{Node, Tree, TreeId, TreePath};
use crate::util::error::{Error, Result};

/// Everything in a tree but its folders.
pub(crate) type Files = BTreeMap<TreePath, Node>;

/// Deeper than any skill or rescued copy, and shallow enough to recurse through.
pub(crate) const MAX_DEPTH: usize = 256;

impl Store {
    /// The tree that holds `files`, whose blobs are stored already.
    pub(crate) fn draft_files(&self, files: impl IntoIterator<Item = (TreePath, Node)>) -> TreeId {
        let mut folders = BTreeMap::<TreePath, Tree>::new();
        let put = |folders: &mut BTreeMap<_, Tree>, path: &TreePath, node| {
            path.split_last()
                .map(|(parent, name)| folders.entry(parent).or_default().entries.insert(name, node))
        };
        files.into_iter().for_each(|(path, node)| _ = put(&mut folders, &path, node));
        // A folder sorts before all that is in it, so the last one is always complete.
        while let Some((path, tree)) = folders.pop_last() {
            let id = self.draft_tree(&tree);
            if put(&mut folders, &path, Node::Folder(id)).is_none() {
                return id;
            }
        }
        self.draft_tree(&Tree::default())
    }

    pub(crate) fn draft_file(&self, bytes: &[u8]) -> Node {
        Node::file(self.draft_blob(bytes), bytes.len() as u64, false)
    }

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
                    _ => _ = files.insert(path.join(&name), node),
                }
            }
        }
        Ok(files)
    }
}
