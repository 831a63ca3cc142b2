//! The folder in which new copies are made ready, and into which old ones are swapped.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use cap_std::fs::{Dir, DirEntry, Permissions};
use rayon::prelude::*;

use super::intent::{INTENT, Intent};
use super::site::LockedDir;
use super::stat_cache::TreeStats;
use crate::folder::STATE_FOLDER;
use crate::folder::checkout::Manifests;
use crate::platform::files::open_real_folder;
use crate::platform::posix::*;
use crate::store::durable::{self, Place};
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::path::RealPath;

const INSIDE: &str = "stage";
/// One `syncfs` is cheaper than more `fsync`s than this, though it waits for other writers too.
pub(super) const FEW_FILES: usize = 48;
const FLUSH_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Stage {
    pub(super) path: PathBuf,
    /// The folder that holds the stage.
    pub(super) parent: Dir,
    pub(super) folder: Dir,
    /// Incoming content, and after an exchange what it displaced.
    pub(super) new: Dir,
    /// What was moved out by a plain rename.
    pub(super) old: Dir,
    /// Disguised if the stage had to be inside the target, where agents look.
    pub(super) manifests: Manifests,
}

impl Stage {
    /// The two places where a folder's stage may be: beside it, or else inside.
    fn places(root: &RealPath) -> [PathBuf; 2] {
        let digest = blake3::hash(root.last_name().as_bytes()).to_hex();
        [
            root.with_file_name(format!(".skillstow-stage-{digest:.16}")),
            root.join(STATE_FOLDER).join(INSIDE),
        ]
    }

    pub(super) fn exists(root: &RealPath) -> bool {
        Self::places(root).iter().any(|path| path.exists())
    }

    pub(super) fn find(site: &LockedDir) -> Result<Option<Self>> {
        let found =
            Self::places(&site.root).into_iter().find(|path| path.symlink_metadata().is_ok());
        found.map(|path| Self::open(site, path)).transpose()
    }

    /// Moving the empty stage out proves that copies can be moved in. It fails for a mount point,
    /// and beneath a folder that is not ours to write.
    /// A project's or pool's own files are staged inside, to write nothing beside it.
    pub(super) fn create(site: &LockedDir, is_target: bool) -> Result<Self> {
        let [beside, inside] = Self::places(&site.root);
        site.state.create_dir(INSIDE).with_path("create", &inside)?;
        if !is_target {
            // No agent looks there.
            return Ok(Self { manifests: Manifests::Named, ..Self::open(site, inside)? });
        }
        // Beside a project's target, `git add` would take what a crash leaves.
        site.state
            .write(Path::new(INSIDE).join(".gitignore"), "*\n")
            .with_path("write in", &inside)?;
        let moved = failpoint("stage-beside").and_then(|()| {
            let (parent, name) = open_parent(&beside)?;
            site.state.rename(INSIDE, &parent, name)
        });
        Self::open(site, if moved.is_ok() { beside } else { inside })
    }

    fn open(site: &LockedDir, path: PathBuf) -> Result<Self> {
        let opened = open_parent(&path).and_then(|(parent, name)| {
            // A stage is emptied unseen, so a link that a clone has put here is never followed.
            let folder = open_real_folder(&parent, name)?;
            let [new, old] = ["new", "old"].map(|name| {
                folder.create_dir_all(name)?;
                open_real_folder(&folder, name.as_ref())
            });
            Ok((parent, folder, new?, old?))
        });
        let (parent, folder, new, old) = opened.with_path("open", &path)?;
        let manifests =
            if path.starts_with(&site.root) { Manifests::Disguised } else { Manifests::Named };
        Ok(Self { path, parent, folder, new, old, manifests })
    }

    /// Writes the intent, and makes it and the `staged` content durable.
    pub(super) fn seal<'a>(
        &self,
        intent: &Intent,
        staged: impl Iterator<Item = (usize, &'a TreeStats)> + Clone,
    ) -> Result<()> {
        let sync = || {
            failpoint("intent-write")?;
            let mut file = io::BufWriter::with_capacity(64 << 10, self.folder.create(INTENT)?);
            serde_json::to_writer(&mut file, intent)?;
            file.flush()?;
            let count: usize = staged.clone().map(|(_, copy)| copy.paths().count()).sum();
            if count > FEW_FILES && durable::sync_file_system("stage-sync", &self.folder)? {
                return Ok(());
            }
            for (number, copy) in staged.clone() {
                for path in copy.paths() {
                    let path =
                        Path::new(&number.to_string()).join(path).components().collect::<PathBuf>();
                    if !self.new.symlink_metadata(&path)?.is_symlink() {
                        durable::sync_entry("stage-sync", &self.new, path)?;
                    }
                }
            }
            [INTENT, "new", "."]
                .iter()
                .try_for_each(|name| durable::sync_entry("stage-sync", &self.folder, name))?;
            durable::sync_entry("stage-sync", &self.parent, ".")
        };
        sync().with_path("write in", &self.path)
    }

    pub(super) fn remove(&self) -> Result<()> {
        let remove = || {
            failpoint("stage-remove")?;
            if_found(self.folder.remove_file(INTENT))?;
            for folder in [&self.new, &self.old] {
                let names = folder
                    .entries()?
                    .map(|entry| Ok(entry?.file_name()))
                    .collect::<io::Result<Vec<_>>>()?;
                // All of them, even past one that cannot be deleted. The stage itself then fails.
                names
                    .par_iter()
                    .for_each(|name| _ = remove_entry(Place { folder, name: name.as_ref() }));
            }
            remove_entry(Place { folder: &self.parent, name: open_parent(&self.path)?.1 })
        };
        remove().with_path("remove", &self.path)
    }

    /// Gives the stage a name that no writer looks for, and returns its path.
    pub(super) fn set_aside(self) -> Result<PathBuf> {
        let name = format!(".skillstow-leftover-{:.8}", durable::random_token()?);
        let rename = || self.parent.rename(open_parent(&self.path)?.1, &self.parent, &name);
        rename().with_path("rename", &self.path).map(|()| self.path.with_file_name(&name))
    }
}

/// Runs `work` while the disk of `stage` takes what has been written so far, which shortens the
/// final sync.
///
/// The second result is that of flushing. The kernel reports a failed write only once, so the
/// caller must not drop it.
pub(super) fn flush_during<T>(stage: &Stage, work: impl FnOnce() -> T) -> (T, Result<()>) {
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let flusher = scope.spawn(move || {
            while done.recv_timeout(FLUSH_PAUSE) == Err(RecvTimeoutError::Timeout) {
                durable::sync_file_system("stage-flush", &stage.folder)
                    .with_path("write in", &stage.path)?;
            }
            Ok(())
        });
        let result = work();
        drop(working);
        (result, flusher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn open_parent(path: &Path) -> io::Result<(Dir, &Path)> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
    Ok((durable::open_folder(parent)?, name.as_ref()))
}

/// Deletes a file, link or folder of the stage, read-only folders too.
pub(super) fn remove_entry(Place { folder, name }: Place<'_>) -> io::Result<()> {
    match if_found(folder.symlink_metadata(name))? {
        None => Ok(()),
        Some(found) if !found.is_dir() => folder.remove_file(name),
        Some(_) => folder.remove_dir_all(name).or_else(|_| {
            folder.set_permissions(name, Permissions::from_mode(0o700))?;
            let inside = folder.open_dir(name)?;
            let remove = |entry: io::Result<DirEntry>| {
                remove_entry(Place { folder: &inside, name: entry?.file_name().as_ref() })
            };
            // Past a failure too, so that no `SKILL.md` stays behind with what cannot be deleted.
            inside.entries()?.map(remove).fold(Ok(()), Result::and)?;
            folder.remove_dir(name)
        }),
    }
}
