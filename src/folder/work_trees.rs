//! Asks git about the files of a source folder, which may hold several repositories and submodules.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::ExecuteBits;
use crate::git::index::converted_files;
use crate::object::TreePath;
use crate::platform::FileMode;
use crate::util::error::Result;

/// The git work trees in and around one folder. Git is asked about each at most once.
pub(super) struct WorkTrees {
    root: PathBuf,
    by_folder: Mutex<HashMap<TreePath, Arc<WorkTree>>>,
}

/// The part of one work tree that is in the source.
struct WorkTree {
    /// Its top folder, relative to the source. The paths in the other fields are relative to this one.
    top: TreePath,
    execute_bits: OnceLock<Result<ExecuteBits>>,
    converted: OnceLock<Result<BTreeSet<TreePath>>>,
}

impl WorkTrees {
    pub(super) fn in_and_around(root: PathBuf) -> Self {
        Self {
            root,
            by_folder: Mutex::default(),
        }
    }

    /// Returns the mode of `file`, for which the system reports `mode`.
    pub(super) fn mode_of(&self, file: &TreePath, mode: FileMode) -> Result<FileMode> {
        let (tree, within) = self.locate(file);
        let bits = tree
            .execute_bits
            .get_or_init(|| ExecuteBits::recorded_for(&self.path_of(&tree)));
        Ok(bits.as_ref().map_err(Clone::clone)?.mode_of(&within, mode))
    }

    /// Whether `file` has CRLF only in this checkout, and LF in the repository.
    pub(super) fn is_converted(&self, file: &TreePath) -> Result<bool> {
        let (tree, within) = self.locate(file);
        let converted = tree
            .converted
            .get_or_init(|| converted_files(&self.path_of(&tree)));
        Ok(converted.as_ref().map_err(Clone::clone)?.contains(&within))
    }

    fn path_of(&self, tree: &WorkTree) -> PathBuf {
        // Going through the components drops the dot that stands for the root.
        self.root.join(&tree.top).components().collect()
    }

    /// Returns the nearest work tree above `file`, and the file's path in that.
    fn locate(&self, file: &TreePath) -> (Arc<WorkTree>, TreePath) {
        let folder = file.split_last().map(|(folder, _)| folder);
        let tree = self.work_tree_of(folder.unwrap_or_default());
        let mut within = file.clone();
        for _ in tree.top.names() {
            within = within.without_first();
        }
        (tree, within)
    }

    fn work_tree_of(&self, folder: TreePath) -> Arc<WorkTree> {
        if let Some(known) = self.by_folder.lock().get(&folder) {
            return Arc::clone(known);
        }
        let tree = match folder.split_last() {
            Some((parent, _)) if !self.root.join(&folder).join(".git").exists() => {
                self.work_tree_of(parent)
            }
            _ => Arc::new(WorkTree {
                top: folder.clone(),
                execute_bits: OnceLock::new(),
                converted: OnceLock::new(),
            }),
        };
        // Another thread may have been first, and both must share its answers.
        Arc::clone(self.by_folder.lock().entry(folder).or_insert(tree))
    }
}
