//! Listing the files of a whole tree.

use std::collections::BTreeMap;

use super::Store;
use crate::base::error::{Error, Result};
use crate::object::{Node, TreeId, TreePath};

/// Everything in a tree but its folders.
pub(crate) type Files = BTreeMap<TreePath, Node>;

/// Deeper than any skill or rescued copy, and shallow enough to recurse through.
pub(crate) const MAX_DEPTH: usize = 256;

impl Store {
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
