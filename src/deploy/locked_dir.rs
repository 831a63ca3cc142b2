//! Locks a folder for writing, and opens the handles through which it is written.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};

use super::plan::{SkipReason, Skipped};
use crate::folder::STATE_FOLDER;
use crate::object::TreePath;
use crate::platform::FileStat;
use crate::platform::files::open_real_folder;
use crate::store::{FileLock, durable};
use crate::util::error::{IoContext as _, Result};
use crate::util::path::RealPath;
use crate::util::progress::Progress;

/// A folder in which no other skillstow process writes until this value is dropped.
pub(super) struct LockedDir {
    pub(super) root: RealPath,
    pub(super) folder: Dir,
    /// The folder's `.skillstow`.
    pub(super) state: Dir,
    /// A digest of the lock file's stat. Nothing writes to that file, so the digest survives a
    /// crash and a rename of the folder, and differs in every copy or clone of it.
    pub(super) lock_digest: String,
    _lock: FileLock,
}

impl LockedDir {
    /// Waits for the lock on `root`, which is created if it is missing.
    pub(super) fn lock(root: &RealPath, progress: &dyn Progress) -> Result<Self> {
        let state_path = root.join(STATE_FOLDER);
        let new_folders = state_path
            .ancestors()
            .take_while(|folder| !folder.exists())
            .count();
        fs_err::create_dir_all(&state_path)?;
        for parent in state_path.ancestors().skip(1).take(new_folders) {
            durable::sync_folder("target-create-sync", parent)?;
        }

        let folder = durable::open_folder(root).with_path("open", root)?;
        let state = folder
            .open_dir(STATE_FOLDER)
            .with_path("open", &state_path)?;
        let lock_path = state_path.join("lock");
        let file = state
            .open_with(
                "lock",
                OpenOptions::new().create(true).read(true).append(true),
            )
            .with_path("open", &lock_path)?;
        let lock = FileLock::on(file.into_std(), &lock_path, progress)?;
        if lock.is_unlinked() {
            // `eject` has removed the lock file during the wait.
            return Self::lock(root, progress);
        }

        if !state
            .metadata(".gitignore")
            .is_ok_and(|ignore| ignore.len() > 0)
        {
            state
                .write(".gitignore", "*\n")
                .with_path("write in", &state_path)?;
        }
        let mut stat = Vec::new();
        FileStat::at(&state, "lock")
            .with_path("read", &lock_path)?
            .digest_into(&mut stat);
        let lock_digest = format!("{:.32}", blake3::hash(&stat).to_hex());
        Ok(Self {
            root: root.clone(),
            folder,
            state,
            lock_digest,
            _lock: lock,
        })
    }

    /// Releases the lock, closes the state folder, and returns the folder itself.
    pub(super) fn unlock(self) -> Dir {
        self.folder
    }

    /// Returns the report that `path` in this folder was left as it is.
    pub(super) fn skipped(&self, path: TreePath, reason: SkipReason) -> Skipped {
        Skipped {
            root: self.root.clone(),
            path,
            reason,
        }
    }

    /// Opens the folder that holds `path`, creating it if need be. Returns it and the name in it.
    pub(super) fn parent_of<'a>(&self, path: &'a Path) -> io::Result<(Dir, &'a Path)> {
        let name = path
            .file_name()
            .ok_or(io::ErrorKind::InvalidInput)?
            .as_ref();
        let folder = match path.parent() {
            Some(parent) if !parent.as_os_str().is_empty() => {
                self.folder.create_dir_all(parent)?;
                self.folder.open_dir(parent)?
            }
            _ => self.folder.try_clone()?,
        };
        Ok((folder, name))
    }

    /// Like [`Self::parent_of`], for an intent that was found here. The folder may have changed
    /// since that was planned, so the path may lead through no link, and not into `.git`.
    pub(super) fn guarded_parent_of<'a>(&self, path: &'a Path) -> io::Result<(Dir, &'a Path)> {
        if path.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
            return Err(io::Error::other("skillstow writes nothing in `.git`"));
        }
        let mut names = path.iter().map(Path::new);
        let last_name = names.next_back().ok_or(io::ErrorKind::InvalidInput)?;
        let mut folder = self.folder.try_clone()?;
        for name in names {
            folder.create_dir_all(name)?;
            folder = open_real_folder(&folder, name)?;
        }
        Ok((folder, last_name))
    }
}
