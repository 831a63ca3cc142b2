//! Lists the files of a stored skill.

use schemars::JsonSchema;
use serde::Serialize;

use crate::object::{BlobId, TreePath};
use crate::store::Files;

/// A file of a stored skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct FileInfo {
    pub(crate) path: TreePath,
    pub(crate) blob: BlobId,
    pub(crate) size: u64,
    pub(crate) executable: bool,
}

impl FileInfo {
    /// Describes each of `files` that is no link.
    pub(crate) fn all(files: Files) -> Vec<Self> {
        let mut all = Vec::new();
        for (path, node) in files {
            if let Some((blob, size)) = node.as_file() {
                all.push(Self {
                    path,
                    blob,
                    size,
                    executable: node.is_executable(),
                });
            }
        }
        all
    }
}
