//! Holds one file or symbolic link of a project in memory.

use crate::object::{BlobId, Node};
use crate::platform::conventions::HAS_EXECUTE_BIT;
use crate::platform::is_executable;
use crate::store::Store;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};

/// The permissions of an ordinary new file.
const PLAIN: u32 = 0o644;

/// The permissions of a new file that holds a secret.
pub(super) const PRIVATE: u32 = 0o600;

/// The content of a file, or the target of a symbolic link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct File {
    pub(crate) bytes: Vec<u8>,
    /// The permission bits. They are `None` for a link.
    pub(super) mode: Option<u32>,
}

impl File {
    pub(crate) fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: bytes.into(),
            mode: Some(PLAIN),
        }
    }

    /// Reads `node` from the store. Without a `mode`, the file gets the usual permissions.
    pub(crate) fn stored(store: &Store, node: Node, mode: Option<u32>) -> Result<Self> {
        Ok(match node {
            Node::File { blob, .. } => Self {
                bytes: store.blob(blob)?,
                mode: mode.or(Some(PLAIN)),
            },
            Node::Executable { blob, .. } => Self {
                bytes: store.blob(blob)?,
                mode: mode.or(Some(0o755)),
            }
            .fitted_to_disk(),
            Node::Link(blob) => Self {
                bytes: store.blob(blob)?,
                mode: None,
            },
            Node::Folder(tree) => {
                return Err(Error::damaged(
                    "a record",
                    format_args!("it takes folder {tree:.12} for a file"),
                ));
            }
        })
    }

    /// Like [`Self::stored`], for a side of a change that may have no file.
    pub(super) fn stored_if_any(
        store: &Store,
        node: Option<Node>,
        mode: Option<u32>,
    ) -> Result<Option<Self>> {
        node.map(|node| Self::stored(store, node, mode)).transpose()
    }

    /// Returns a file with these permissions and other content.
    pub(super) fn with_bytes(&self, bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            mode: self.mode,
        }
    }

    /// Drops the execute bits on Windows. The file would otherwise differ from its own copy on disk.
    pub(super) fn fitted_to_disk(self) -> Self {
        if HAS_EXECUTE_BIT {
            return self;
        }
        Self {
            mode: self.mode.map(|mode| mode & !0o111),
            ..self
        }
    }

    pub(crate) fn node(&self) -> Node {
        let blob = BlobId::of(&self.bytes);
        match self.mode {
            Some(mode) => Node::file(
                blob,
                self.bytes.len() as u64,
                HAS_EXECUTE_BIT && is_executable(mode),
            ),
            None => Node::Link(blob),
        }
    }

    /// Whether this is a regular file with no NUL byte.
    pub(super) fn is_text(&self) -> bool {
        self.mode.is_some() && !self.bytes.contains(&0)
    }

    /// Adds the bytes to the store's new objects, and returns the file's node.
    pub(crate) fn keep(&self, store: &Store) -> Node {
        store.draft_blob(&self.bytes);
        self.node()
    }

    /// Returns this file as a replacement for `old`. It takes the permissions of `old`, but stays
    /// executable or not.
    pub(super) fn over(self, old: Option<&Self>) -> Self {
        let (Some(new), Some(old)) = (self.mode, old.and_then(|old| old.mode)) else {
            return self;
        };
        let mode = if is_executable(new) == is_executable(old) {
            old
        } else if is_executable(new) {
            // The owner may execute it, and so may anyone else who may read it.
            old | 0o100 | ((old & 0o044) >> 2)
        } else {
            old & !0o111
        };
        Self {
            mode: Some(mode),
            ..self
        }
    }
}

/// Whether `found` is the file that a record names, or both say that there is none. On Windows the
/// execute bit does not count, since the record may come from another system.
pub(super) fn is_as_recorded(found: Option<&File>, recorded: Option<Node>) -> bool {
    let recorded = match recorded {
        Some(Node::Executable { blob, size }) if !HAS_EXECUTE_BIT => {
            Some(Node::File { blob, size })
        }
        other => other,
    };
    found.map(File::node) == recorded
}

/// A file before and after a change. A side is `None` where there is no file.
pub(crate) type FileDiff = Diff<Option<File>>;

/// Returns the node of each side of `diff`.
pub(super) fn nodes_of(diff: &FileDiff) -> Diff<Option<Node>> {
    diff.as_ref().map(|side| side.as_ref().map(File::node))
}
