//! How two versions of a skill differ, file by file.

use std::collections::BTreeSet;
use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::scan::{Scan, scan, scan_copy};
use crate::object::{Node, TreeId, TreePath};
use crate::platform::files::open_file;
use crate::platform::posix::*;
use crate::skill::secrets;
use crate::store::durable::{Place, open_folder};
use crate::store::{Files, Hashing, Store};
use crate::util::error::{IoContext as _, Result};

/// Larger files are compared and merged whole, like binary ones.
pub(crate) const MAX_TEXT: u64 = 16 << 20;

/// How one file differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FileChangeKind {
    /// Its content differs.
    Changed,
    /// Only the new side has it.
    Added,
    /// Only the old side has it.
    Deleted,
    /// Only the execute bit.
    Mode,
    /// Only CRLF against LF.
    LineEnds,
}

/// One file that differs between two versions of a skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FileChange {
    /// Within the two trees that are compared.
    pub path: TreePath,
    /// How the new side differs.
    pub change: FileChangeKind,
    /// The hunks of a unified diff, if they were asked for and the file is text. Secrets are masked,
    /// and a file of credentials has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Names,
    Patches,
}

/// One side of a comparison.
pub(crate) struct Version<'a> {
    store: &'a Store,
    files: Files,
    special: Vec<TreePath>,
    /// Set if the bytes are on disk, and not in the store.
    live: Option<PathBuf>,
}

impl<'a> Version<'a> {
    pub(crate) fn stored(store: &'a Store, tree: Option<TreeId>) -> Result<Self> {
        let files = tree.map(|tree| store.files(tree)).transpose()?.unwrap_or_default();
        Ok(Self { store, files, special: Vec::new(), live: None })
    }

    /// All that is in the entry `name` of the folder at `parent`.
    pub(crate) fn live(store: &'a Store, parent: &Path, name: &str) -> Result<Self> {
        let (folder, path) = (open_folder(parent).with_path("open", parent)?, parent.join(name));
        let found = scan(Place { folder: &folder, name: name.as_ref() }, &path, &mut Hashing)?;
        Ok(Self::scanned(store, found, path))
    }

    /// The copy `name` in the folder `target`, which was deployed as `deployed`, without its local files.
    pub(crate) fn of_copy(
        store: &'a Store,
        target: &Path,
        name: &str,
        deployed: Option<TreeId>,
    ) -> Result<Self> {
        let folder = open_folder(target).with_path("open", target)?;
        let place = Place { folder: &folder, name: name.as_ref() };
        let path = target.join(name);
        let found = scan_copy(store, place, &path, deployed, &mut Hashing)?;
        Ok(Self::scanned(store, found, path))
    }

    fn scanned(store: &'a Store, found: Option<Scan>, path: PathBuf) -> Self {
        let (files, special) = found.map(|found| (found.files, found.special)).unwrap_or_default();
        Self { store, files, special, live: Some(path) }
    }

    pub(crate) fn changes_to(&self, after: &Self, detail: Detail) -> Result<Vec<FileChange>> {
        let paths: BTreeSet<_> =
            self.files.keys().chain(after.files.keys()).chain(&after.special).collect();
        let mut changes = Vec::new();
        for path in paths {
            let nodes = [self, after].map(|version| version.files.get(path).copied());
            let change = match nodes {
                [Some(old), Some(new)] if old == new => continue,
                [Some(old), Some(new)]
                    if old.as_file().is_some() && old.as_file() == new.as_file() =>
                {
                    FileChangeKind::Mode
                }
                [Some(_), None] if !after.special.contains(path) => FileChangeKind::Deleted,
                [Some(_), _] => FileChangeKind::Changed,
                [None, _] => FileChangeKind::Added,
            };
            let mut found = FileChange { path: path.clone(), change, patch: None };
            let needs_text = change == FileChangeKind::Changed
                || (detail == Detail::Patches && change != FileChangeKind::Mode);
            if needs_text && let (Some(old), Some(new)) = (self.text(path)?, after.text(path)?) {
                let are_files = nodes.iter().all(|node| node.and_then(Node::as_file).is_some());
                if are_files && without_carriage_returns(&old).eq(without_carriage_returns(&new)) {
                    found.change = FileChangeKind::LineEnds;
                } else if detail == Detail::Patches {
                    found.patch = patch_without_secrets(path, &old, &new);
                }
            }
            if matches!(nodes, [Some(old), Some(new)] if old.is_executable() != new.is_executable())
                && change != FileChangeKind::Mode
            {
                changes.push(FileChange {
                    path: path.clone(),
                    change: FileChangeKind::Mode,
                    patch: None,
                });
            }
            changes.push(found);
        }
        Ok(changes)
    }

    /// An absent file is empty text. A large or binary one is no text.
    fn text(&self, path: &TreePath) -> Result<Option<Vec<u8>>> {
        let bytes = match (self.files.get(path), &self.live) {
            (None | Some(Node::Folder(_)), _) => Vec::new(),
            (Some(Node::File { size, .. } | Node::Executable { size, .. }), _)
                if *size > MAX_TEXT =>
            {
                return Ok(None);
            }
            (
                Some(Node::File { blob, .. } | Node::Executable { blob, .. } | Node::Link(blob)),
                None,
            ) => self.store.blob(*blob)?,
            (Some(node), Some(root)) => read_live(*node, root.join(path).components().as_path())?,
        };
        Ok((!bytes.contains(&0)).then_some(bytes))
    }
}

fn read_live(node: Node, path: &Path) -> Result<Vec<u8>> {
    if matches!(node, Node::Link(_)) {
        return Ok(fs_err::read_link(path)?.as_os_str().as_bytes().into());
    }
    let (parent, name) = path.parent().zip(path.file_name()).unwrap_or((path, path.as_os_str()));
    let mut bytes = Vec::new();
    let file = open_folder(parent).and_then(|parent| open_file(&parent, name.as_ref()));
    file.and_then(|file| file.take(MAX_TEXT).read_to_end(&mut bytes)).with_path("read", path)?;
    Ok(bytes)
}

fn without_carriage_returns(text: &[u8]) -> impl Iterator<Item = u8> {
    let is_line_end = |at: usize| text[at..].starts_with(b"\r\n");
    (0..text.len()).filter(move |at| !is_line_end(*at)).map(|at| text[at])
}

/// Returns `None` if nothing of the change may be shown.
fn patch_without_secrets(path: &TreePath, old: &[u8], new: &[u8]) -> Option<String> {
    if secrets::holds_credentials(path, old) || secrets::holds_credentials(path, new) {
        return None;
    }
    // Masking comes first, since a hunk may hold part of a key without the header that gives it away.
    let patch = hunks(&secrets::redact_bytes(old), &secrets::redact_bytes(new));
    (!patch.is_empty() || old == new).then_some(patch)
}

pub(crate) fn hunks(old: &[u8], new: &[u8]) -> String {
    // Past the deadline the diff is still right, only longer.
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old, new);
    diff.unified_diff().to_string()
}
