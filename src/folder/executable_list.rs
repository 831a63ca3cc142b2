//! A file that lists the executable files of a pool or vendor folder.
//!
//! Those folders travel as plain files, and Windows, a zip file or a commit made on Windows loses
//! execute bits. Without them the files would not hash to their trees.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice as _;
use rayon::prelude::*;

use super::escape::escape;
use crate::object::{Node, TreeId, TreePath};
use crate::platform::names::path_to_bytes;
use crate::store::Store;
use crate::util::error::Result;

/// The list's name, at the root of the folder that it describes.
pub(crate) const EXECUTABLE_LIST: &str = ".executables";

const HEADER: &str = "# Written by skillstow, for systems that lose execute bits.\n";

/// Stores the list for a folder that has each of `trees` at its path, with escaped names. Returns
/// `None` if no file is executable. A tree that is not stored adds nothing.
pub(crate) fn draft_list(store: &Store, trees: &[(TreePath, TreeId)]) -> Result<Option<Node>> {
    let paths_in = |(folder, tree): &(TreePath, TreeId)| -> Result<Vec<TreePath>> {
        let mut paths = Vec::new();
        if store.has_tree(*tree)
            && let Node::Folder(escaped) = escape(store, Node::Folder(*tree))?
        {
            for (path, node) in store.files(escaped)? {
                if node.is_executable() {
                    paths.push(folder.join_path(&path));
                }
            }
        }
        Ok(paths)
    };
    let mut paths = trees
        .par_iter()
        .map(paths_in)
        .collect::<Result<Vec<_>>>()?
        .concat();
    if paths.is_empty() {
        return Ok(None);
    }
    paths.sort_unstable();
    let mut text = HEADER.as_bytes().to_vec();
    for path in paths {
        text.extend(path.as_bytes());
        text.push(b'\n');
    }
    Ok(Some(store.draft_file(&text)))
}

/// Whether `bytes` are a list that skillstow has written, and so may replace.
pub(crate) fn is_our_list(bytes: &[u8]) -> bool {
    bytes.starts_with(HEADER.trim_end().as_bytes())
}

/// Returns the files in the skill at `folder` that a list above it calls executable.
pub(crate) fn listed_executables(folder: &Path) -> BTreeSet<TreePath> {
    let mut paths = BTreeSet::new();
    // A skill is one level down in a vendor folder, and two in a pool.
    for root in folder.ancestors().skip(1).take(2) {
        let Ok(list) = fs_err::read(root.join(EXECUTABLE_LIST)) else {
            continue;
        };
        let Ok(relative) = folder.strip_prefix(root) else {
            continue;
        };
        let prefix = [&path_to_bytes(relative)[..], b"/"].concat();
        for line in list.lines() {
            paths.extend(line.strip_prefix(&prefix[..]).and_then(TreePath::of_git));
        }
    }
    paths
}
