//! A stage is the folder in which new copies are made ready, and into which old ones are swapped.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use cap_std::fs::Dir;
use rayon::prelude::*;
use tracing::debug;

use super::intent::{INTENT, Intent};
use super::locked_dir::LockedDir;
use super::stat_cache::TreeStats;
use crate::folder::STATE_FOLDER;
use crate::folder::checkout::Manifests;
use crate::platform::files::{open_real_folder, remove_file_or_link, set_mode};
use crate::platform::{FileKind, FileMode, FileStat};
use crate::store::durable::{self, FEW_FILES, Place, retry_if_busy};
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::path::RealPath;

/// The name of a stage that is inside the state folder.
const INSIDE: &str = "stage";
/// How long [`flush_during`] waits between two flushes.
const FLUSH_PAUSE: Duration = Duration::from_millis(25);

/// An open stage. It is on the same file system as its folder, so that copies can be renamed in.
pub(super) struct Stage {
    pub(super) path: PathBuf,
    /// The folder that holds the stage.
    pub(super) parent: Dir,
    pub(super) folder: Dir,
    /// Incoming content, and after an exchange what it displaced.
    pub(super) new: Dir,
    /// What was moved out by a plain rename.
    pub(super) old: Dir,
    /// Manifests are disguised if the stage had to be inside the target, where agents look.
    pub(super) manifests: Manifests,
}

impl Stage {
    /// The usual place of the stage for `root`, which is beside it, where agents do not look.
    fn path_beside(root: &RealPath) -> PathBuf {
        let digest = blake3::hash(root.last_name().as_bytes()).to_hex();
        root.with_file_name(format!(".skillstow-stage-{digest:.16}"))
    }

    /// The place of the stage for `root` if it cannot or should not be beside it.
    fn path_inside(root: &RealPath) -> PathBuf {
        root.join(STATE_FOLDER).join(INSIDE)
    }

    pub(super) fn exists(root: &RealPath) -> bool {
        Self::path_beside(root).exists() || Self::path_inside(root).exists()
    }

    /// Opens the stage that an earlier writer left for `dir`, if there is one.
    pub(super) fn find(dir: &LockedDir) -> Result<Option<Self>> {
        for path in [Self::path_beside(&dir.root), Self::path_inside(&dir.root)] {
            if path.symlink_metadata().is_ok() {
                return Self::open(dir, path).map(Some);
            }
        }
        Ok(None)
    }

    /// Creates an empty stage for `intent`.
    ///
    /// A target's stage is made inside it and then moved out, which proves that copies can be moved
    /// in. The move fails for a mount point, and beneath a folder that is not ours to write, and
    /// the stage then stays inside. That of a project's or pool's own files always does, so that
    /// nothing is written beside them.
    pub(super) fn create(dir: &LockedDir, intent: &Intent) -> Result<Self> {
        let inside = Self::path_inside(&dir.root);
        dir.state.create_dir(INSIDE).with_path("create", &inside)?;
        if !intent.has_skills() {
            // No agent looks there.
            return Ok(Self {
                manifests: Manifests::Named,
                ..Self::open(dir, inside)?
            });
        }
        // Beside a project's target, `git add` would take what a crash leaves.
        dir.state
            .write(Path::new(INSIDE).join(".gitignore"), "*\n")
            .with_path("write in", &inside)?;

        let beside = Self::path_beside(&dir.root);
        let move_out = || {
            failpoint("stage-beside")?;
            let (parent, name) = open_parent(&beside)?;
            retry_if_busy(|| dir.state.rename(INSIDE, &parent, name))
        };
        match move_out() {
            Ok(()) => Self::open(dir, beside),
            Err(error) => {
                debug!(folder = %dir.root, %error, "staging inside the target");
                Self::open(dir, inside)
            }
        }
    }

    fn open(dir: &LockedDir, path: PathBuf) -> Result<Self> {
        let (parent, name) = open_parent(&path).with_path("open", &path)?;
        // A stage is emptied unseen, so a link that a clone has put here is never followed.
        let folder = open_real_folder(&parent, name).with_path("open", &path)?;
        let new = open_or_create(&folder, "new").with_path("open", &path)?;
        let old = open_or_create(&folder, "old").with_path("open", &path)?;
        let manifests = if path.starts_with(&dir.root) {
            Manifests::Disguised
        } else {
            Manifests::Named
        };
        Ok(Self {
            path,
            parent,
            folder,
            new,
            old,
            manifests,
        })
    }

    /// Writes the intent, and makes it and the content durable. `staged` lists the files of each
    /// copy, by step number.
    pub(super) fn sync_to_disk(
        &self,
        intent: &Intent,
        staged: &[Option<Box<TreeStats>>],
    ) -> Result<()> {
        self.write_intent(intent)
            .with_path("write in", &self.path)?;
        self.sync_files(staged).with_path("write in", &self.path)
    }

    fn write_intent(&self, intent: &Intent) -> io::Result<()> {
        failpoint("intent-write")?;
        let mut file = io::BufWriter::with_capacity(64 << 10, self.folder.create(INTENT)?);
        serde_json::to_writer(&mut file, intent)?;
        file.flush()
    }

    fn sync_files(&self, staged: &[Option<Box<TreeStats>>]) -> io::Result<()> {
        let count: usize = staged
            .iter()
            .flatten()
            .map(|copy| copy.paths().count())
            .sum();
        // The list of paths would be long, and is not needed where this works.
        if count > FEW_FILES && durable::sync_file_system("stage-sync", &self.folder)? {
            return Ok(());
        }
        let mut paths = vec![PathBuf::from(INTENT), PathBuf::from("new")];
        for (number, copy) in staged.iter().enumerate() {
            let Some(copy) = copy else { continue };
            for path in copy.paths() {
                // Going through the components drops the slash that joining an empty path leaves.
                let path: PathBuf = Path::new("new")
                    .join(number.to_string())
                    .join(path)
                    .components()
                    .collect();
                if FileStat::at(&self.folder, &path)?.kind != FileKind::Symlink {
                    paths.push(path);
                }
            }
        }
        durable::sync_entries("stage-sync", &self.folder, &paths)?;
        durable::sync_entry("stage-sync", &self.parent, ".")
    }

    /// Deletes the stage and all that is in it.
    pub(super) fn remove(self) -> Result<()> {
        self.empty().with_path("remove", &self.path)?;
        let Self {
            path,
            parent,
            folder,
            new,
            old,
            ..
        } = self;
        // Windows cannot delete a folder that is open.
        drop((folder, new, old));
        let name = Path::new(path.file_name().unwrap_or_default());
        remove_entry(Place {
            folder: &parent,
            name,
        })
        .with_path("remove", &path)
    }

    /// Deletes a stage that will not be committed. If that fails, the next writer removes it.
    pub(super) fn abandon(self) {
        if let Err(error) = self.remove() {
            debug!(%error, "left an unused stage for the next writer");
        }
    }

    /// Deletes the intent and the copies.
    fn empty(&self) -> io::Result<()> {
        failpoint("stage-remove")?;
        if_found(self.folder.remove_file(INTENT))?;
        for folder in [&self.new, &self.old] {
            let mut names = Vec::new();
            for entry in folder.entries()? {
                names.push(entry?.file_name());
            }
            // Every copy is tried. If one cannot be deleted, removing the stage itself fails.
            names.par_iter().for_each(|name| {
                if let Err(error) = remove_entry(Place {
                    folder,
                    name: name.as_ref(),
                }) {
                    debug!(stage = %self.path.display(), %error, "could not delete a copy");
                }
            });
        }
        Ok(())
    }

    /// Gives the closed stage at `path` a name that no writer looks for, and returns its new path.
    pub(super) fn set_aside(path: &Path) -> Result<PathBuf> {
        let name = format!(".skillstow-leftover-{:.8}", durable::random_token()?);
        let (parent, old_name) = open_parent(path).with_path("rename", path)?;
        retry_if_busy(|| parent.rename(old_name, &parent, &name)).with_path("rename", path)?;
        Ok(path.with_file_name(&name))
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
        (
            result,
            flusher
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    })
}

/// Opens the folder that holds `path`. Returns it and the name in it.
fn open_parent(path: &Path) -> io::Result<(Dir, &Path)> {
    let parent = path.parent().ok_or(io::ErrorKind::NotFound)?;
    let name = path.file_name().ok_or(io::ErrorKind::NotFound)?;
    Ok((durable::open_folder(parent)?, name.as_ref()))
}

fn open_or_create(parent: &Dir, name: &str) -> io::Result<Dir> {
    parent.create_dir_all(name)?;
    open_real_folder(parent, name.as_ref())
}

/// Deletes a file, link or folder of the stage, read-only folders too.
pub(super) fn remove_entry(Place { folder, name }: Place<'_>) -> io::Result<()> {
    let Some(found) = if_found(folder.symlink_metadata(name))? else {
        return Ok(());
    };
    if !found.is_dir() {
        return retry_if_busy(|| remove_file_or_link(folder, name));
    }
    if folder.remove_dir_all(name).is_ok() {
        return Ok(());
    }

    set_mode(folder, name, FileMode::PRIVATE_FOLDER)?;
    let inside = folder.open_dir(name)?;
    // This goes on past a failure, so that no `SKILL.md` stays behind with what cannot be deleted.
    let mut result = Ok(());
    for entry in inside.entries()? {
        let removed = entry.and_then(|entry| {
            remove_entry(Place {
                folder: &inside,
                name: entry.file_name().as_ref(),
            })
        });
        result = result.and(removed);
    }
    result?;
    drop(inside);
    retry_if_busy(|| folder.remove_dir(name))
}
