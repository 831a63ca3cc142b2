//! Lists the files of a stored skill.

use schemars::JsonSchema;
use serde::Serialize;

use crate::object::{BlobId, Node, TreePath};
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
    pub(crate) fn all(files: Files) -> Vec<Self> {
        let info = |(path, node): (TreePath, Node)| {
            node.as_file().map(|(blob, size)| Self {
                path,
                blob,
                size,
                executable: node.is_executable(),
            })
        };
        files.into_iter().filter_map(info).collect()
    }
}
