//! Compares two versions of a skill, file by file.

use std::collections::BTreeSet;
use std::io::Read as _;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::execute_bits::ExecuteBits;
use super::scan::{Scan, scan, scan_copy};
use crate::object::{Node, TreeId, TreePath};
use crate::platform::files::open_file;
use crate::platform::names::path_to_bytes;
use crate::skill::secrets;
use crate::store::durable::{Place, open_folder};
use crate::store::{Files, Hashing, Store};
use crate::util::diff::{Diff, DiffReader, unified_diff};
use crate::util::error::{IoContext as _, Result};

/// Larger files are compared and merged whole, like binary ones.
pub(crate) const MAX_TEXT: u64 = 16 << 20;

/// How one file differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum FileChangeKind {
    /// Its content differs.
    Changed,
    /// Only the new side has it.
    Added,
    /// Only the old side has it.
    Deleted,
    /// Only the execute bit differs.
    Mode,
    /// Only the line ends differ, CRLF against LF.
    LineEnds,
}

/// One file that differs between two versions of a skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FileChange {
    /// The file's path, relative to the two trees that are compared.
    pub path: TreePath,
    /// How the new side differs.
    pub change: FileChangeKind,
    /// The hunks of a unified diff, if they were asked for and the file is text. Secrets are masked,
    /// and a file of credentials has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

/// How much a comparison says about each file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Names,
    Patches,
}

/// One side of a comparison.
pub(crate) struct Version<'a> {
    store: &'a Store,
    files: Files,
    /// The sockets, pipes, devices and mounts, which differ from any file.
    special: Vec<TreePath>,
    /// The folder that holds the files, or `None` if they are in the store.
    live: Option<PathBuf>,
}

impl<'a> Version<'a> {
    /// The version that `tree` holds, or one with no files if there is no tree.
    pub(crate) fn stored(store: &'a Store, tree: Option<TreeId>) -> Result<Self> {
        let files = match tree {
            Some(tree) => store.files(tree)?,
            None => Files::new(),
        };
        Ok(Self {
            store,
            files,
            special: Vec::new(),
            live: None,
        })
    }

    /// Reads every file of `parent/name` from disk. `expected` is what should be there.
    pub(crate) fn live(
        store: &'a Store,
        parent: &Path,
        name: &str,
        expected: Option<TreeId>,
    ) -> Result<Self> {
        let folder = open_folder(parent).with_path("open", parent)?;
        let path = parent.join(name);
        let found = scan(
            Place {
                folder: &folder,
                name: name.as_ref(),
            },
            &path,
            &ExecuteBits::expected_at(store, expected.map(Node::Folder), &path)?,
            &mut Hashing,
        )?;
        Ok(Self::scanned(store, found, path))
    }

    /// The copy `name` in the folder `target`, which was deployed as `deployed`, without its local
    /// files.
    pub(crate) fn of_copy(
        store: &'a Store,
        target: &Path,
        name: &str,
        deployed: Option<TreeId>,
    ) -> Result<Self> {
        let folder = open_folder(target).with_path("open", target)?;
        let place = Place {
            folder: &folder,
            name: name.as_ref(),
        };
        let path = target.join(name);
        let found = scan_copy(store, place, &path, deployed, &mut Hashing)?;
        Ok(Self::scanned(store, found, path))
    }

    fn scanned(store: &'a Store, found: Option<Scan>, path: PathBuf) -> Self {
        let (files, special) = found
            .map(|found| (found.files, found.special))
            .unwrap_or_default();
        Self {
            store,
            files,
            special,
            live: Some(path),
        }
    }

    /// Lists the files that differ in `after`, in order of path. A file whose content and execute
    /// bit have both changed is listed twice.
    pub(crate) fn changes_to(&self, after: &Self, detail: Detail) -> Result<Vec<FileChange>> {
        let paths: BTreeSet<_> = self
            .files
            .keys()
            .chain(after.files.keys())
            .chain(&after.special)
            .collect();
        let mut changes = Vec::new();
        for path in paths {
            if let (Some(old), Some(new)) = (self.files.get(path), after.files.get(path)) {
                if old.is_executable() != new.is_executable() {
                    let change = FileChangeKind::Mode;
                    changes.push(FileChange {
                        path: path.clone(),
                        change,
                        patch: None,
                    });
                }
                if old == new || (old.as_file().is_some() && old.as_file() == new.as_file()) {
                    continue;
                }
            }
            changes.push(self.content_change(after, path, detail)?);
        }
        Ok(changes)
    }

    /// Describes the change at `path`, where the two versions have different content.
    fn content_change(&self, after: &Self, path: &TreePath, detail: Detail) -> Result<FileChange> {
        let change = if !self.files.contains_key(path) {
            FileChangeKind::Added
        } else if after.files.contains_key(path) || after.special.contains(path) {
            FileChangeKind::Changed
        } else {
            FileChangeKind::Deleted
        };
        let mut found = FileChange {
            path: path.clone(),
            change,
            patch: None,
        };

        let needs_text = change == FileChangeKind::Changed || detail == Detail::Patches;
        if needs_text && let (Some(old), Some(new)) = (self.text(path)?, after.text(path)?) {
            let are_files = self.has_regular_file(path) && after.has_regular_file(path);
            if are_files && without_carriage_returns(&old).eq(without_carriage_returns(&new)) {
                found.change = FileChangeKind::LineEnds;
            } else if detail == Detail::Patches {
                found.patch = patch_without_secrets(path, &old, &new);
            }
        }
        Ok(found)
    }

    fn has_regular_file(&self, path: &TreePath) -> bool {
        self.files
            .get(path)
            .is_some_and(|node| node.as_file().is_some())
    }

    /// Reads the file at `path` as text. An absent file is empty. Returns `None` for a large or
    /// binary one.
    fn text(&self, path: &TreePath) -> Result<Option<Vec<u8>>> {
        let Some(&node) = self.files.get(path) else {
            return Ok(Some(Vec::new()));
        };
        let blob = match node {
            Node::Folder(_) => return Ok(Some(Vec::new())),
            Node::File { size, .. } | Node::Executable { size, .. } if size > MAX_TEXT => {
                return Ok(None);
            }
            Node::File { blob, .. } | Node::Executable { blob, .. } | Node::Link(blob) => blob,
        };
        let bytes = match &self.live {
            Some(root) => read_live(node, root.join(path).components().as_path())?,
            None => self.store.blob(blob)?,
        };
        Ok((!bytes.contains(&0)).then_some(bytes))
    }
}

/// Reads a file, or the text of a link, from disk.
fn read_live(node: Node, path: &Path) -> Result<Vec<u8>> {
    if matches!(node, Node::Link(_)) {
        return Ok(path_to_bytes(&fs_err::read_link(path)?).into());
    }
    let parent = open_folder(path.parent().unwrap_or(path)).with_path("read", path)?;
    let name = path.file_name().unwrap_or(path.as_os_str());
    let file = open_file(&parent, name.as_ref()).with_path("read", path)?;
    let mut bytes = Vec::new();
    file.take(MAX_TEXT)
        .read_to_end(&mut bytes)
        .with_path("read", path)?;
    Ok(bytes)
}

/// Yields the bytes of `text` with each CRLF as LF.
fn without_carriage_returns(text: &[u8]) -> impl Iterator<Item = u8> {
    let is_line_end = |at: usize| text[at..].starts_with(b"\r\n");
    (0..text.len())
        .filter(move |at| !is_line_end(*at))
        .map(|at| text[at])
}

/// Returns `None` if nothing of the change may be shown.
fn patch_without_secrets(path: &TreePath, old: &[u8], new: &[u8]) -> Option<String> {
    if secrets::holds_credentials(path, old) || secrets::holds_credentials(path, new) {
        return None;
    }
    // Masking comes first, since a hunk may hold part of a key without the header that gives it
    // away.
    let patch = hunks(&secrets::redact_bytes(old), &secrets::redact_bytes(new));
    (!patch.is_empty() || old == new).then_some(patch)
}

/// Returns the hunks of a unified diff, without the lines that name the files.
pub(crate) fn hunks(old: &[u8], new: &[u8]) -> String {
    String::from_utf8_lossy(&unified_diff(Diff::new(old, new), 3, DiffReader::Person)).into_owned()
}
