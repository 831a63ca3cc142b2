//! The syncs and atomic renames of the home and of targets.
//!
//! A referent is durable before anything refers to it: content, then its name, then the folder.
//! Each sync and rename is a fail point. Those of a file are named after it, as in `head-rename`.

use std::fmt::Display;
use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write as _};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};
use tempfile::NamedTempFile;

use crate::platform::files::{self, Rename, is_unsupported};
use crate::platform::posix::*;
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;

/// 32 random hex digits.
pub(crate) fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

pub(crate) fn open_folder(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
}

pub(crate) fn sync_folder(step: impl Display, path: &Path) -> Result<()> {
    open_folder(path).and_then(|folder| sync_entry(step, &folder, ".")).with_path("write in", path)
}

/// Replaces a private file, so that readers and crashes find the old bytes or the new. The caller
/// holds the home's lock.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let (folder, name) = split(path);
    let replace = |folder| replace_file_in(&folder, name, 0o600, |file| file.write_all(bytes));
    open_folder(folder).and_then(replace).with_path("write", path)
}

/// Like [`replace_file`], through a handle. The caller holds the folder's lock, so one temporary
/// name will do, and crashes cannot make such files pile up.
pub(crate) fn replace_file_in(
    folder: &Dir,
    name: &str,
    mode: u32,
    fill: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> io::Result<()> {
    let (temporary, step) = (format!("{name}.new"), stem(name));
    let replace = || {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).mode(mode);
        let file = folder.open_with(&temporary, &options)?.into_std();
        fill_and_sync(step, &file, |file| fill(file))?;
        failpoint(format_args!("{step}-rename"))?;
        folder.rename(&temporary, folder, name)
    };
    replace().inspect_err(|_| _ = folder.remove_file(&temporary))?;
    sync_entry(format_args!("{step}-folder-sync"), folder, ".")
}

/// Like [`replace_file`], without a lock, for a file of any size that others may read too.
pub(crate) fn write_shared<T>(
    path: &Path,
    fill: impl FnOnce(&mut (dyn io::Write + Send)) -> Result<T>,
) -> Result<T> {
    let (folder, _) = split(path);
    let mut builder = tempfile::Builder::new();
    let file = builder
        .prefix(".skillstow-unfinished-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .with_path("write", path)?;
    let filled = fill_and_sync("shared", file.as_file(), |file| Ok(fill(file)))
        .with_path("write", path)??;
    failpoint("shared-rename").and_then(|()| Ok(file.persist(path)?)).with_path("replace", path)?;
    sync_folder("shared-folder-sync", folder).map(|()| filled)
}

/// Creates a private file whole, unless another process was first.
pub(crate) fn create_file_once(path: &Path, bytes: &[u8]) -> Result<()> {
    let (folder, name) = split(path);
    let step = stem(name);
    let create = || {
        let file = NamedTempFile::new_in(folder)?;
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
    file.sync_all().map(|()| filled)
}

fn split(path: &Path) -> (&Path, &str) {
    let name = path.file_name().and_then(|name| name.to_str());
    (path.parent().unwrap_or(path), name.unwrap_or_default())
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// Flushes a file or folder beneath `folder`.
pub(crate) fn sync_entry(
    step: impl Display,
    folder: &Dir,
    path: impl AsRef<Path>,
) -> io::Result<()> {
    let handle = files::open_to_sync(folder, path.as_ref())?;
    failpoint(step).and_then(|()| handle.sync_all())
}

/// Flushes the whole file system of `folder`, and says whether this system can.
pub(crate) fn sync_file_system(step: &str, folder: &Dir) -> io::Result<bool> {
    let handle = files::open_to_sync(folder, Path::new("."))?;
    failpoint(step).and_then(|()| files::sync_file_system(handle))
}

/// A name in a folder, whether or not anything has it.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) folder: &'a Dir,
    pub(crate) name: &'a Path,
}

impl Place<'_> {
    pub(crate) fn is_taken(self) -> io::Result<bool> {
        Ok(if_found(self.folder.symlink_metadata(self.name))?.is_some())
    }

    /// Swaps two entries atomically, and says whether the system can.
    pub(crate) fn exchange(self, other: Self) -> io::Result<bool> {
        match failpoint("exchange").and_then(|()| self.rename(other, Rename::Exchange)) {
            Err(error) if is_unsupported(&error) => Ok(false),
            result => result.map(|()| true),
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

    /// Only root may give a read-only folder another parent, so it is writable for that moment.
    fn even_if_read_only(self, other: Self, rename: impl Fn() -> io::Result<()>) -> io::Result<()> {
        match rename() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            result => return result,
        }
        let lifted = [self, other].map(|place| files::make_writable(place.folder, place.name));
        let result = rename();
        let now_at = if result.is_ok() { [other, self] } else { [self, other] };
        for (place, permissions) in now_at.into_iter().zip(lifted) {
            // The rename stands, and a folder's mode is no part of its content.
            let _ = permissions.map(|had| place.folder.set_permissions(place.name, had));
        }
        result
    }
}
