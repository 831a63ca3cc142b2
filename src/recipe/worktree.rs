//! A project's files, with edits that stay in memory until they are flushed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read as _, Write as _};
use std::path::Path;

use cap_std::fs::Dir;

use crate::folder::is_excluded;
use crate::object::{BlobId, Node, TreePath};
use crate::platform::FileMode;
use crate::platform::files::{self, is_executable};
use crate::platform::names::path_to_bytes;
use crate::project::{FILE, LOCK};
use crate::store::Store;
use crate::store::durable::{open_folder, sync_entry};
use crate::util::error::{Error, ErrorKind, IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::path::RealPath;

pub(crate) const PLAIN: u32 = 0o644;
pub(super) const PRIVATE: u32 = 0o600;
/// The name that a file has while it is being written.
pub(crate) const UNFINISHED: &str = ".skillstow-unfinished";

/// A file or a link, whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct File {
    pub(crate) bytes: Vec<u8>,
    /// Unset for a link.
    pub(crate) mode: Option<u32>,
}

impl File {
    pub(crate) fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), mode: Some(PLAIN) }
    }

    pub(crate) fn stored(store: &Store, node: Node, mode: Option<u32>) -> Result<Self> {
        Ok(match node {
            Node::File { blob, .. } => {
                Self { bytes: store.blob(blob)?, mode: mode.or(Some(PLAIN)) }
            }
            Node::Executable { blob, .. } => {
                Self { bytes: store.blob(blob)?, mode: mode.or(Some(0o755)) }
            }
            Node::Link(blob) => Self { bytes: store.blob(blob)?, mode: None },
            Node::Folder(tree) => {
                return Err(Error::damaged(
                    "a record",
                    format_args!("it takes folder {tree:.12} for a file"),
                ));
            }
        })
    }

    pub(crate) fn node(&self) -> Node {
        let blob = BlobId::of(&self.bytes);
        self.mode.map_or(Node::Link(blob), |mode| {
            Node::file(blob, self.bytes.len() as u64, is_executable(mode))
        })
    }

    /// Its node, with the bytes among the store's new objects.
    pub(crate) fn keep(&self, store: &Store) -> Node {
        store.draft_blob(&self.bytes);
        self.node()
    }

    /// In the place of `old` it keeps the permissions of that, as far as its execute bit allows.
    pub(crate) fn over(self, old: Option<&Self>) -> Self {
        match (self.mode, old.and_then(|old| old.mode)) {
            (Some(new), Some(old)) if is_executable(new) == is_executable(old) => {
                Self { mode: Some(old), ..self }
            }
            (Some(new), Some(old)) if !is_executable(new) => {
                Self { mode: Some(old & !0o111), ..self }
            }
            (Some(_), Some(old)) => Self { mode: Some(old | 0o100 | (old & 0o044) >> 2), ..self },
            _ => self,
        }
    }
}

/// A path that a skill may name: within the project, and none of git's or our own.
pub(crate) fn project_path(typed: &str) -> Result<TreePath> {
    let outside = |why: &str| {
        Error::new(
            ErrorKind::OutsideProject,
            format!("`{typed}` {why}"),
            "a skill changes only the project's own files; use a relative path without `..`",
        )
    };
    let is_rooted =
        typed.starts_with(['/', '~']) || typed.contains('\\') || typed.get(1..3) == Some(":/");
    let path = TreePath::parse(typed)
        .ok()
        .filter(|path| !is_rooted && !path.is_root())
        .ok_or_else(|| outside("is outside the project"))?;
    let is_ours =
        [FILE, LOCK].iter().any(|name| path.as_bytes().eq_ignore_ascii_case(name.as_bytes()));
    if is_ours || path.names().any(|name| is_excluded(&name)) {
        return Err(outside("belongs to version control or to skillstow"));
    }
    Ok(path)
}

pub(crate) struct Worktree {
    pub(crate) root: RealPath,
    folder: Dir,
    /// What is on disk, and what is to be.
    changes: BTreeMap<TreePath, [Option<File>; 2]>,
    /// Folders that stay although they are left empty.
    pub(super) kept_folders: BTreeSet<TreePath>,
}

impl Worktree {
    pub(crate) fn open(root: &RealPath) -> Result<Self> {
        let folder = open_folder(root).with_path("open", root)?;
        Ok(Self {
            root: root.clone(),
            folder,
            changes: BTreeMap::new(),
            kept_folders: BTreeSet::new(),
        })
    }

    pub(crate) fn read(&self, path: &TreePath) -> Result<Option<File>> {
        self.changes.get(path).map_or_else(|| self.on_disk(path), |[_, after]| Ok(after.clone()))
    }

    /// Nothing is reached through a link, which could lead anywhere, into `.git` too.
    fn on_disk(&self, path: &TreePath) -> Result<Option<File>> {
        for above in ancestors(path) {
            let Some(found) = if_found(self.folder.symlink_metadata(&above))
                .with_path("read", self.root.join(&above))?
            else {
                return Ok(None);
            };
            match self.changes.get(&above) {
                _ if found.is_dir() => {}
                Some([_, None]) => return Ok(None),
                _ if found.is_symlink() => {
                    return Err(Error::new(
                        ErrorKind::LinkOutsideProject,
                        format!("`{path}` is beyond the link `{above}`"),
                        "name the file where it really is",
                    ));
                }
                _ => {
                    return Err(Error::invalid(
                        format!("`{above}` is a file, so there can be no `{path}`"),
                        "move that file away",
                    ));
                }
            }
        }
        let read = || {
            let Some(found) = if_found(self.folder.symlink_metadata(path))? else {
                return Ok(None);
            };
            if found.is_symlink() {
                return Ok(Some(File {
                    bytes: files::read_symlink(&self.folder, path.as_ref())?,
                    mode: None,
                }));
            } else if found.is_dir() && self.is_emptied(path)? {
                return Ok(None);
            } else if !found.is_file() {
                return Err(io::Error::other("it is not a file"));
            }
            let mut bytes = Vec::new();
            self.folder.open(path)?.read_to_end(&mut bytes)?;
            Ok(Some(File { bytes, mode: Some(FileMode::from(&found).bits()) }))
        };
        read().with_path("read", self.root.join(path))
    }

    /// Whether a folder holds files, and all of them are being deleted.
    fn is_emptied(&self, folder: &TreePath) -> io::Result<bool> {
        let mut is_any = false;
        for entry in self.folder.read_dir(folder)? {
            let entry = entry?;
            let path = folder.join_path(
                &TreePath::parse(path_to_bytes(&entry.file_name())).map_err(io::Error::other)?,
            );
            is_any = if entry.file_type()?.is_dir() {
                self.is_emptied(&path)?
            } else {
                matches!(self.changes.get(&path), Some([_, None]))
            };
            if !is_any {
                break;
            }
        }
        Ok(is_any)
    }

    pub(crate) fn write(&mut self, path: &TreePath, file: Option<File>) -> Result<()> {
        if let Some(above) = ancestors(path)
            .find(|above| matches!(self.changes.get(above), Some([_, Some(_)])))
            .filter(|_| file.is_some())
        {
            return Err(Error::invalid(
                format!("`{above}` is to be a file, so there can be no `{path}`"),
                "correct the skill",
            ));
        }
        let before = self
            .changes
            .remove(path)
            .map_or_else(|| self.on_disk(path), |[before, _]| Ok(before))?;
        self.changes.extend((before != file).then(|| (path.clone(), [before, file])));
        Ok(())
    }

    pub(crate) fn changes(&self) -> &BTreeMap<TreePath, [Option<File>; 2]> {
        &self.changes
    }

    /// The folder above `path` that is there and empty, if one is.
    pub(super) fn empty_folder_above(&self, path: &TreePath) -> Option<TreePath> {
        ancestors(path).find(|above| {
            self.folder.read_dir(above).is_ok_and(|mut entries| entries.next().is_none())
        })
    }

    /// Replaces each file whole. One that has been edited since it was read is not touched.
    pub(crate) fn flush(&mut self) -> Result<()> {
        let mut changes: Vec<_> = std::mem::take(&mut self.changes).into_iter().collect();
        // A file may be giving way to a folder, or a folder to a file.
        changes.sort_by_key(|(_, [_, after])| after.is_some());
        let mut folders = BTreeSet::new();
        for (path, [before, after]) in changes {
            if self.on_disk(&path)? != before {
                return Err(Error::invalid(
                    format!("`{path}` has been changed meanwhile"),
                    "run the command again",
                ));
            }
            self.put(&path, after).with_path("write", self.root.join(&path))?;
            folders.extend(ancestors(&path).chain([TreePath::default()]));
        }
        folders
            .iter()
            .try_for_each(|folder| {
                if_found(sync_entry("recipe-sync", &self.folder, folder)).map(drop).or_else(
                    |error| {
                        if error.kind() == io::ErrorKind::NotADirectory {
                            Ok(())
                        } else {
                            Err(error)
                        }
                    },
                )
            })
            .with_path("write in", &self.root)
    }

    fn put(&self, path: &TreePath, file: Option<File>) -> io::Result<()> {
        failpoint("recipe-write")?;
        let Some(File { bytes, mode }) = file else {
            self.folder.remove_file(path)?;
            let above = Vec::from_iter(ancestors(path));
            // The first folder that is not empty ends it.
            let _ = above
                .iter()
                .rev()
                .take_while(|folder| !self.kept_folders.contains(folder))
                .try_for_each(|folder| self.folder.remove_dir(folder));
            return Ok(());
        };
        let path: &Path = path.as_ref();
        let temporary = Path::new(".").join(path).with_file_name(UNFINISHED);
        self.folder.create_dir_all(temporary.parent().unwrap_or(path))?;
        if_found(self.folder.remove_file(&temporary))?;
        let write = || match mode {
            None => files::create_symlink(&self.folder, &temporary, &bytes),
            Some(mode) => {
                let mut new =
                    files::create_new_file(&self.folder, &temporary, FileMode::PRIVATE_FILE)?
                        .into_std();
                new.write_all(&bytes)?;
                files::set_file_mode(&new, FileMode::from_bits(mode))?;
                new.sync_data()
            }
        };
        write()
            .and_then(|()| self.folder.rename(&temporary, &self.folder, path))
            .inspect_err(|_| _ = self.folder.remove_file(&temporary))
    }
}

/// The folders above `path`, the highest first, without the root.
pub(crate) fn ancestors(path: &TreePath) -> impl Iterator<Item = TreePath> {
    let above = path.names().take(path.names().count().saturating_sub(1));
    above.scan(TreePath::default(), |folder, name| {
        *folder = folder.join(&name);
        Some(folder.clone())
    })
}
