//! Decides which files are executable on a system whose files have no execute bit.
//!
//! The bit is part of a tree's id. On Windows a file therefore has the bit that it has in the tree
//! that is expected there, and a new file has none. Git and jj do the same. On other systems the
//! disk decides, except in a folder that may have been carried over from Windows.

use std::collections::BTreeSet;
use std::path::Path;

use super::executable_list::listed_executables;
use crate::git::index::executable_files;
use crate::object::{Node, TreePath};
use crate::platform::FileMode;
use crate::platform::conventions::HAS_EXECUTE_BIT;
use crate::store::{Files, Store};
use crate::util::error::Result;

/// The paths of the files that count as executable, from the root of what is being read.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExecuteBits(BTreeSet<TreePath>);

impl ExecuteBits {
    pub(crate) fn of_files(files: &Files) -> Self {
        if HAS_EXECUTE_BIT {
            return Self::default();
        }
        let executable = files.iter().filter(|(_, node)| node.is_executable());
        Self(executable.map(|(path, _)| path.clone()).collect())
    }

    /// Returns the bits of a file or a tree. A tree that is not stored has none.
    pub(crate) fn of_node(store: &Store, node: Node) -> Self {
        if HAS_EXECUTE_BIT {
            return Self::default();
        }
        match node {
            Node::Folder(tree) => Self::of_files(&store.files(tree).unwrap_or_default()),
            _ => Self::of_files(&[(TreePath::default(), node)].into()),
        }
    }

    /// Returns the bits for reading `path`, which is expected to hold `expected`. If that is unknown
    /// or not stored, as in a fresh clone of a project, the recorded bits are used.
    pub(crate) fn expected_at(store: &Store, expected: Option<Node>, path: &Path) -> Result<Self> {
        if HAS_EXECUTE_BIT {
            return Ok(Self::default());
        }
        match expected {
            Some(Node::Folder(tree)) if !store.has_tree(tree) => Self::recorded_for(path),
            Some(node) => Ok(Self::of_node(store, node)),
            None => Self::recorded_for(path),
        }
    }

    /// Returns the bits for the files in `folder` that git's index has, or a pool's or vendor folder's
    /// own list.
    pub(crate) fn recorded_for(folder: &Path) -> Result<Self> {
        if HAS_EXECUTE_BIT {
            return Ok(Self::default());
        }
        let mut paths = executable_files(folder)?;
        paths.extend(listed_executables(folder));
        Ok(Self(paths))
    }

    /// Adds, on any system, the bits that the list of a pool or vendor folder has for the files in
    /// `folder`.
    pub(crate) fn add_listed(&mut self, folder: &Path) {
        self.0.extend(listed_executables(folder));
    }

    pub(crate) fn apply_to(&self, files: &mut Files) {
        for path in &self.0 {
            if let Some(node) = files.get_mut(path)
                && let Some((blob, size)) = node.as_file()
            {
                *node = Node::Executable { blob, size };
            }
        }
    }

    /// Returns the mode of the file at `path`, for which the system reports `mode`.
    pub(crate) fn mode_of(&self, path: &TreePath, mode: FileMode) -> FileMode {
        if self.0.contains(path) {
            mode.with_execute_bits()
        } else {
            mode
        }
    }
}
