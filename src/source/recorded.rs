//! The hashes by which other tools record which version of a skill they have installed.

use std::collections::BTreeMap;

use sha2::{Digest as _, Sha256};

use crate::git::{GitId, ObjectFormat};
use crate::object::{Node, TreeId, TreePath};
use crate::store::Store;
use crate::util::error::Result;

/// Computes the id that git would give to `node`.
fn git_hash_of(store: &Store, format: ObjectFormat, node: Node) -> Result<Vec<u8>> {
    let tree = match node {
        Node::Folder(tree) => store.tree(tree)?,
        Node::File { blob, .. } | Node::Executable { blob, .. } | Node::Link(blob) => {
            return Ok(format.hash_object("blob", &store.blob(blob)?));
        }
    };
    // Git sorts a folder as if its name ended with a slash.
    let mut rows = BTreeMap::new();
    for (name, child) in &tree.entries {
        let (mode, ending) = match child {
            Node::Folder(_) => ("40000 ", "/"),
            Node::File { .. } => ("100644 ", ""),
            Node::Executable { .. } => ("100755 ", ""),
            Node::Link(_) => ("120000 ", ""),
        };
        let row = [
            mode.as_bytes(),
            name.as_bytes(),
            b"\0",
            &git_hash_of(store, format, *child)?,
        ]
        .concat();
        rows.insert([name.as_bytes(), ending.as_bytes()].concat(), row);
    }
    Ok(format.hash_object("tree", &Vec::from_iter(rows.into_values().flatten())))
}

/// A version of a skill, as another tool has recorded it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RecordedHash {
    /// The skill's git tree, or the commit that it was taken from.
    Git(GitId),
    /// A SHA-256 of the paths and bytes of its files, in lower-case hex. A git id from a SHA-256
    /// repository looks the same, and is read as this too.
    Files(String),
}

impl RecordedHash {
    /// Parses a hash of either kind, which its length tells.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let id = GitId::parse(text)?;
        Some(match id.format() {
            ObjectFormat::Sha1 => Self::Git(id),
            ObjectFormat::Sha256 => Self::Files(id.as_str().into()),
        })
    }

    /// Returns the hash as a git id, which one of 64 digits only may be.
    pub(crate) fn as_git_id(&self) -> Option<GitId> {
        GitId::parse(self.as_str())
    }

    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::Git(id) => id.as_str(),
            Self::Files(digest) => digest,
        }
    }

    /// Whether this is the hash of the stored skill `tree`.
    pub(crate) fn is_of_tree(&self, store: &Store, tree: TreeId) -> Result<bool> {
        if let Some(id) = self.as_git_id() {
            let hash = git_hash_of(store, id.format(), Node::Folder(tree))?;
            if base16ct::lower::encode_string(&hash) == id.as_str() {
                return Ok(true);
            }
        }
        let files = store.files(tree)?;
        self.is_of_files(files.keys(), |path| match files[path].as_file() {
            Some((blob, _)) => store.blob(blob),
            None => Ok(Vec::new()),
        })
    }

    /// Whether this is the SHA-256 that `skills` or tome computes for the files at `paths`.
    pub(crate) fn is_of_files<'a>(
        &self,
        paths: impl Iterator<Item = &'a TreePath>,
        read: impl Fn(&TreePath) -> Result<Vec<u8>>,
    ) -> Result<bool> {
        let Self::Files(recorded) = self else {
            return Ok(false);
        };
        let is_hash = |paths: &[&TreePath], separator: &[u8]| -> Result<bool> {
            let mut hasher = Sha256::new();
            for path in paths {
                hasher.update(path.as_bytes());
                hasher.update(separator);
                hasher.update(read(path)?);
            }
            Ok(base16ct::lower::encode_string(&hasher.finalize()) == *recorded)
        };
        let mut paths: Vec<_> = paths.collect();
        // This is how `skills` hashes.
        paths.sort_by_cached_key(|path| collation_key(path));
        if is_hash(&paths, b"")? {
            return Ok(true);
        }
        // This is how tome does.
        paths.sort_unstable();
        is_hash(&paths, b"\0")
    }
}

/// Orders ASCII paths as JavaScript's `localeCompare` does, by which `skills` sorts them:
/// punctuation, then digits, then letters whatever their case. With other names the hash may not be
/// recognised, and the nearest version is taken instead.
fn collation_key(path: &TreePath) -> (Vec<usize>, Vec<bool>) {
    const PUNCTUATION: &[u8] = b" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
    let rank = |byte: &u8| {
        let other = PUNCTUATION.len() + usize::from(byte.to_ascii_lowercase());
        PUNCTUATION
            .iter()
            .position(|mark| mark == byte)
            .unwrap_or(other)
    };
    let bytes = path.as_bytes();
    (
        bytes.iter().map(rank).collect(),
        bytes.iter().map(u8::is_ascii_uppercase).collect(),
    )
}
