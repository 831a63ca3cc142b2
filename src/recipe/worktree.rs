//! Reads and writes a project's files. Writes stay in memory until they are flushed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::io::{Read as _, Write as _};
use std::path::Path;

use cap_std::fs::Dir;

use super::file::{File, FileDiff};
use super::paths::ancestors;
use crate::object::TreePath;
use crate::platform::names::path_to_bytes;
use crate::platform::{FileMode, FileStat, files};
use crate::store::durable::{open_folder, retry_if_busy, sync_entry};
use crate::util::diff::Diff;
use crate::util::error::{Error, ErrorKind, IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::path::RealPath;

/// The name that a file has while it is being written.
pub(super) const UNFINISHED: &str = ".skillstow-unfinished";

/// A project's folder, with pending changes laid over it.
///
/// [`Self::read`] sees earlier calls of [`Self::write`], and only [`Self::flush`] touches the disk.
/// A dry run never flushes, and shows [`Self::changes`] as its plan.
pub(crate) struct Worktree {
    pub(crate) root: RealPath,
    folder: Dir,
    /// The pending changes, each from what is on disk to what will be.
    changes: BTreeMap<TreePath, FileDiff>,
    /// The folders that stay even if a deletion leaves them empty.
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

    /// Returns the file at `path` as it will be after a flush.
    pub(crate) fn read(&self, path: &TreePath) -> Result<Option<File>> {
        match self.changes.get(path) {
            Some(change) => Ok(change.after.clone()),
            None => self.on_disk(path),
        }
    }

    /// Reads `path` from disk. Fails if it is beyond a link, which could lead anywhere, even into
    /// `.git`.
    fn on_disk(&self, path: &TreePath) -> Result<Option<File>> {
        for above in ancestors(path) {
            let found = if_found(self.folder.symlink_metadata(&above))
                .with_path("read", self.root.join(&above))?;
            let Some(found) = found else { return Ok(None) };
            if found.is_dir() {
                continue;
            }
            if self.will_delete(&above) {
                return Ok(None);
            }
            if found.is_symlink() {
                return Err(Error::new(
                    ErrorKind::LinkOutsideProject,
                    format!("`{path}` is beyond the link `{above}`"),
                    "name the file where it really is",
                ));
            }
            return Err(Error::invalid(
                format!("`{above}` is a file, so there can be no `{path}`"),
                "move that file away",
            ));
        }
        self.read_entry(path)
            .with_path("read", self.root.join(path))
    }

    /// Reads a file or link whose parents are known to be real folders.
    fn read_entry(&self, path: &TreePath) -> io::Result<Option<File>> {
        let Some(found) = if_found(self.folder.symlink_metadata(path))? else {
            return Ok(None);
        };
        if found.is_symlink() {
            let bytes = files::read_symlink(&self.folder, path.as_ref())?;
            return Ok(Some(File { bytes, mode: None }));
        }
        if found.is_dir() && self.is_emptied(path)? {
            return Ok(None);
        }
        if !found.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let mut bytes = Vec::new();
        self.folder.open(path)?.read_to_end(&mut bytes)?;
        Ok(Some(File {
            bytes,
            mode: Some(FileStat::at(&self.folder, path)?.mode.bits()),
        }))
    }

    fn will_delete(&self, path: &TreePath) -> bool {
        self.changes
            .get(path)
            .is_some_and(|change| change.after.is_none())
    }

    fn will_write(&self, path: &TreePath) -> bool {
        self.changes
            .get(path)
            .is_some_and(|change| change.after.is_some())
    }

    /// Whether a folder holds files, and all of them are being deleted.
    fn is_emptied(&self, folder: &TreePath) -> io::Result<bool> {
        let mut has_entries = false;
        for entry in self.folder.read_dir(folder)? {
            let entry = entry?;
            let name =
                TreePath::parse(path_to_bytes(&entry.file_name())).map_err(io::Error::other)?;
            let path = folder.join_path(&name);
            let goes = if entry.file_type()?.is_dir() {
                self.is_emptied(&path)?
            } else {
                self.will_delete(&path)
            };
            if !goes {
                return Ok(false);
            }
            has_entries = true;
        }
        Ok(has_entries)
    }

    /// Replaces the file at `path` in memory, or deletes it if `file` is `None`.
    pub(crate) fn write(&mut self, path: &TreePath, file: Option<File>) -> Result<()> {
        if file.is_some()
            && let Some(above) = ancestors(path).find(|above| self.will_write(above))
        {
            return Err(Error::invalid(
                format!("`{above}` is to be a file, so there can be no `{path}`"),
                "correct the skill",
            ));
        }
        let file = file.map(File::fitted_to_disk);
        let before = match self.changes.remove(path) {
            Some(change) => change.before,
            None => self.on_disk(path)?,
        };
        if before != file {
            self.changes.insert(path.clone(), Diff::new(before, file));
        }
        Ok(())
    }

    pub(crate) fn changes(&self) -> &BTreeMap<TreePath, FileDiff> {
        &self.changes
    }

    /// Returns the folder above `path` that exists on disk and is empty, if there is one.
    pub(super) fn empty_folder_above(&self, path: &TreePath) -> Option<TreePath> {
        ancestors(path).find(|above| {
            self.folder
                .read_dir(above)
                .is_ok_and(|mut entries| entries.next().is_none())
        })
    }

    /// Writes the pending changes, each file atomically. Stops at a file that has been edited since
    /// it was read.
    pub(super) fn flush(&mut self) -> Result<()> {
        let mut changes: Vec<_> = std::mem::take(&mut self.changes).into_iter().collect();
        // Deletions go first, since a file may be giving way to a folder, or a folder to a file.
        changes.sort_by_key(|(_, change)| change.after.is_some());
        let mut folders = BTreeSet::new();
        for (path, Diff { before, after }) in changes {
            if self.on_disk(&path)? != before {
                return Err(Error::invalid(
                    format!("`{path}` has been changed meanwhile"),
                    "run the command again",
                ));
            }
            self.put(&path, after)
                .with_path("write", self.root.join(&path))?;
            folders.extend(ancestors(&path));
            folders.insert(TreePath::default());
        }

        for folder in &folders {
            // The folder may have been deleted, or replaced by a file.
            if let Err(error) = if_found(sync_entry("recipe-sync", &self.folder, folder))
                && error.kind() != io::ErrorKind::NotADirectory
            {
                return Err(error).with_path("write in", &self.root);
            }
        }
        Ok(())
    }

    /// Writes or deletes one file on disk.
    fn put(&self, path: &TreePath, file: Option<File>) -> io::Result<()> {
        failpoint("recipe-write")?;
        let Some(file) = file else {
            return self.delete(path);
        };
        let path: &Path = path.as_ref();
        let temporary = Path::new(".").join(path).with_file_name(UNFINISHED);
        self.folder
            .create_dir_all(temporary.parent().unwrap_or(path))?;
        if_found(self.folder.remove_file(&temporary))?;
        let result = self
            .create(&temporary, &file)
            .and_then(|()| retry_if_busy(|| self.folder.rename(&temporary, &self.folder, path)));
        if result.is_err() {
            let _ = self.folder.remove_file(&temporary);
        }
        result
    }

    fn create(&self, path: &Path, file: &File) -> io::Result<()> {
        let Some(mode) = file.mode else {
            return files::create_symlink(&self.folder, path, &file.bytes);
        };
        let mut new =
            files::create_new_file(&self.folder, path, FileMode::PRIVATE_FILE)?.into_std();
        new.write_all(&file.bytes)?;
        files::set_file_mode(&new, FileMode::from_bits(mode))?;
        new.sync_data()
    }

    /// Deletes a file, and the folders that this leaves empty.
    fn delete(&self, path: &TreePath) -> io::Result<()> {
        files::remove_file_or_link(&self.folder, path.as_ref())?;
        let above: Vec<_> = ancestors(path).collect();
        for folder in above.iter().rev() {
            if self.kept_folders.contains(folder) || self.folder.remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}
