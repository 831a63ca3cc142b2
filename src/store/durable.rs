//! Writes, syncs and renames files so that a crash leaves either the old state or the new.
//!
//! Data is made durable before anything refers to it: the content, then its name, then the folder.
//! Each sync and rename is a failpoint, which the `step` arguments name. The failpoints of a file
//! are named after it, as in `head-rename`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use rayon::prelude::*;
use tempfile::TempPath;
use tracing::debug;

use crate::platform::conventions::UNLINKS_OPEN_FILES;
pub(crate) use crate::platform::files::open_folder;
use crate::platform::files::{self, BUSY_PATIENCE, is_busy, is_unsupported};
use crate::platform::{FileMode, Flush, Rename};
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;

/// One `syncfs` is cheaper than more `fsync`s than this, though it waits for other writers too.
pub(crate) const FEW_FILES: usize = 48;

/// Returns 32 random hex digits.
pub(crate) fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Makes the names in the folder at `path` durable.
pub(crate) fn sync_folder(step: impl Display, path: &Path) -> Result<()> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
        .and_then(|folder| sync_entry(step, &folder, "."))
        .with_path("write in", path)
}

/// Replaces a private file, so that readers and crashes find the old bytes or the new. The caller
/// holds the home's lock.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let (folder, name) = split(path);
    let folder = open_folder(folder).with_path("write", path)?;
    replace_file_in(&folder, name, FileMode::PRIVATE_FILE, |file| {
        file.write_all(bytes)
    })
    .with_path("write", path)
}

/// Like [`replace_file`], through a handle. The caller holds the folder's lock, so one temporary
/// name will do, and crashes cannot make such files pile up.
pub(crate) fn replace_file_in(
    folder: &Dir,
    name: &str,
    mode: FileMode,
    fill: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> io::Result<()> {
    let temporary = format!("{name}.new");
    let step = stem(name);
    let replace = || {
        let file = files::create_file(folder, temporary.as_ref(), mode)?.into_std();
        fill_and_sync(step, &file, |file| fill(file))?;
        drop(file);
        retry_if_busy(|| {
            failpoint(format_args!("{step}-rename"))?;
            folder.rename(&temporary, folder, name)
        })
    };
    if let Err(error) = replace() {
        if let Err(error) = folder.remove_file(&temporary) {
            debug!(file = temporary, %error, "could not remove a temporary file");
        }
        return Err(error);
    }
    sync_entry(format_args!("{step}-folder-sync"), folder, ".")
}

/// Like [`replace_file`], without a lock, for a file of any size that others may read too.
pub(crate) fn write_shared<T>(
    path: &Path,
    fill: impl FnOnce(&mut (dyn io::Write + Send)) -> Result<T>,
) -> Result<T> {
    let (folder, _) = split(path);
    let file =
        files::create_temporary_file(folder, ".skillstow-unfinished-", FileMode::SHARED_FILE)
            .with_path("write", path)?;
    let filled = fill_and_sync("shared", file.as_file(), |file| Ok(fill(file)))
        .with_path("write", path)??;
    persist("shared-rename", file.into_temp_path(), path).with_path("replace", path)?;
    sync_folder("shared-folder-sync", folder)?;
    Ok(filled)
}

/// Renames a temporary file to `path`, over any file that is there. If that fails, it is deleted.
pub(super) fn persist(step: &str, mut temporary: TempPath, path: &Path) -> io::Result<()> {
    retry_if_busy(|| {
        failpoint(step)?;
        #[expect(
            clippy::disallowed_methods,
            reason = "callers name the path in their own words"
        )]
        std::fs::rename(&temporary, path)
    })?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// Deletes a file that other processes may be reading. Its name is gone when this returns.
///
/// On Windows the name of a deleted file may stay for as long as the file is open, and a writer would
/// take the file to be still there. So there it is first moved to `trash`, which is swept.
pub(crate) fn remove_shared_file(step: &str, path: &Path, trash: &Path) -> Result<()> {
    let mut doomed = path.to_owned();
    if !UNLINKS_OPEN_FILES {
        // A pack from another system is read-only, and then cannot be deleted.
        let (folder, name) = split(path);
        open_folder(folder)
            .and_then(|folder| files::set_mode(&folder, name, FileMode::PRIVATE_FILE))
            .with_path("remove", path)?;
        doomed = trash.join(format!("deleted-{}", random_token()?));
        rename_patiently(path, &doomed)?;
    }
    retry_if_busy(|| {
        failpoint(step)?;
        #[expect(
            clippy::disallowed_methods,
            reason = "the error's number must stay visible"
        )]
        std::fs::remove_file(&doomed)
    })
    .with_path("remove", path)
}

/// Runs a rename or a deletion, and tries again for a while if something else is using the file. On
/// Windows, that is every virus scanner and indexer.
pub(crate) fn retry_if_busy<T>(action: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let began = Instant::now();
    let mut pause = Duration::from_millis(5);
    loop {
        match action() {
            Err(error) if is_busy(&error) && began.elapsed() < BUSY_PATIENCE => {
                debug!(%error, ?pause, "waiting for a busy file");
                std::thread::sleep(pause);
                pause *= 2;
            }
            result => return result,
        }
    }
}

/// Renames a file or folder, as soon as nothing else is using it.
pub(crate) fn rename_patiently(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    retry_if_busy(|| fs_err::rename(&from, &to))
}

/// Deletes a folder and all in it, as soon as nothing else is using them.
pub(crate) fn delete_folder_patiently(path: impl AsRef<Path>) -> io::Result<()> {
    retry_if_busy(|| files::remove_folder_tree(path.as_ref()))
}

/// Creates a private file whole, unless another process was first.
pub(crate) fn create_file_once(path: &Path, bytes: &[u8]) -> Result<()> {
    let (folder, name) = split(path);
    let step = stem(name);
    let create = || {
        let file = files::create_temporary_file(folder, ".tmp", FileMode::PRIVATE_FILE)?;
        fill_and_sync(step, file.as_file(), |file| file.write_all(bytes))?;
        failpoint(format_args!("{step}-rename"))?;
        match file.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
            _ => Ok(()),
        }
    };
    create().with_path("create", path)?;
    sync_folder(format_args!("{step}-folder-sync"), folder)
}

fn fill_and_sync<T>(
    step: &str,
    file: &File,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<T>,
) -> io::Result<T> {
    failpoint(format_args!("{step}-write"))?;
    let mut writer = BufWriter::with_capacity(64 << 10, file);
    let filled = fill(&mut writer)?;
    writer.flush()?;
    failpoint(format_args!("{step}-sync"))?;
    file.sync_all()?;
    Ok(filled)
}

/// Returns the folder of `path`, and its name in that folder.
fn split(path: &Path) -> (&Path, &str) {
    let name = path.file_name().and_then(|name| name.to_str());
    (path.parent().unwrap_or(path), name.unwrap_or_default())
}

/// Returns `name` up to its first dot.
fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// Flushes a file or folder beneath `folder`.
pub(crate) fn sync_entry(
    step: impl Display,
    folder: &Dir,
    path: impl AsRef<Path>,
) -> io::Result<()> {
    failpoint(step)?;
    files::flush(folder, path.as_ref(), Flush::Durable)
}

/// Makes the files and folders at `paths` beneath `folder` durable, and `folder` itself.
///
/// Where the system can, many files are flushed with their whole file system. Otherwise each is sent to
/// the drive, in parallel, and the drive's cache is emptied once.
pub(crate) fn sync_entries(step: &str, folder: &Dir, paths: &[PathBuf]) -> io::Result<()> {
    if paths.len() > FEW_FILES && sync_file_system(step, folder)? {
        return Ok(());
    }
    paths.par_iter().try_for_each(|path| {
        failpoint(step)?;
        files::flush(folder, path, Flush::ToDrive)
    })?;
    sync_entry(step, folder, ".")
}

/// Flushes the whole file system of `folder`. Returns `false`, having flushed nothing, if this
/// system has no such call.
pub(crate) fn sync_file_system(step: &str, folder: &Dir) -> io::Result<bool> {
    // With the first failpoint, a test switches the call off at every step.
    let synced = failpoint("syncfs")
        .and_then(|()| failpoint(step))
        .and_then(|()| files::sync_file_system(folder));
    match synced {
        Err(error) if is_unsupported(&error) => Ok(false),
        result => result.map(|()| true),
    }
}

/// A path relative to an open folder. There may or may not be an entry at it.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) folder: &'a Dir,
    pub(crate) name: &'a Path,
}

impl Place<'_> {
    /// Whether there is an entry here. A link that leads nowhere counts.
    pub(crate) fn is_taken(self) -> io::Result<bool> {
        Ok(if_found(self.folder.symlink_metadata(self.name))?.is_some())
    }

    /// Swaps two entries atomically. Returns `false`, having done nothing, if the system cannot.
    pub(crate) fn exchange(self, other: Self) -> io::Result<bool> {
        match failpoint("exchange").and_then(|()| self.rename(other, Rename::Exchange)) {
            Err(error) if is_unsupported(&error) => Ok(false),
            Err(error) => Err(error),
            Ok(()) => Ok(true),
        }
    }

    /// Moves the entry, never over an existing one.
    pub(crate) fn move_to(self, other: Self) -> io::Result<()> {
        failpoint("move")?;
        match self.rename(other, Rename::NeverReplace) {
            Err(error) if is_unsupported(&error) && other.is_taken()? => {
                Err(io::ErrorKind::AlreadyExists.into())
            }
            Err(error) if is_unsupported(&error) => self.even_if_read_only(other, || {
                self.folder.rename(self.name, other.folder, other.name)
            }),
            result => result,
        }
    }

    fn rename(self, other: Self, how: Rename) -> io::Result<()> {
        self.even_if_read_only(other, || {
            files::rename((self.folder, self.name), (other.folder, other.name), how)
        })
    }

    /// Runs `rename`. Only root may give a read-only folder another parent, so if permission is
    /// denied, both entries are made writable for a second try.
    fn even_if_read_only(self, other: Self, rename: impl Fn() -> io::Result<()>) -> io::Result<()> {
        match rename() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            result => return result,
        }
        let own_mode = files::make_writable(self.folder, self.name);
        let other_mode = files::make_writable(other.folder, other.name);
        let result = rename();
        if result.is_ok() {
            other.restore_mode(own_mode);
            self.restore_mode(other_mode);
        } else {
            self.restore_mode(own_mode);
            other.restore_mode(other_mode);
        }
        result
    }

    /// A failure is ignored: the rename stands, and a folder's mode is no part of its content.
    fn restore_mode(self, mode: Option<FileMode>) {
        if let Some(mode) = mode
            && let Err(error) = files::set_mode(self.folder, self.name, mode)
        {
            debug!(name = %self.name.display(), %error, "could not restore a folder's mode");
        }
    }
}
