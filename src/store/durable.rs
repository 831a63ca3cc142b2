//! Every sync and atomic rename, and the calls that differ between systems.
//!
//! A referent is durable before anything refers to it: content, then its name, then the folder.

use std::fs::Permissions;
use std::io::{self, Write as _};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use cap_std::fs::Dir;
use rustix::fs::{Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use tempfile::NamedTempFile;

use crate::base::error::{IoContext as _, Result, if_found};
use crate::base::failpoint::failpoint;

/// 32 random hex digits.
pub(crate) fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

pub(crate) fn open_folder(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
}

pub(crate) fn sync_folder(path: &Path) -> Result<()> {
    Ok(fs_err::File::open(path)?.sync_all()?)
}

/// Replaces a private file, so that readers and crashes find the old bytes or the new.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let (folder, file) = write_beside(path, bytes)?;
    file.persist(path).at("replace", path)?;
    sync_folder(folder)
}

/// Like [`replace_file`], for a file of any size that others may read too.
pub(crate) fn write_shared<T>(
    path: &Path,
    fill: impl FnOnce(&mut dyn io::Write) -> Result<T>,
) -> Result<T> {
    let folder = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    let mut file =
        builder.permissions(Permissions::from_mode(0o666)).tempfile_in(folder).at("write", path)?;
    let filled = fill(&mut file)?;
    file.as_file().sync_all().at("write", path)?;
    file.persist(path).at("replace", path)?;
    sync_folder(folder).map(|()| filled)
}

/// Creates a private file whole, unless another process was first.
pub(crate) fn create_file_once(path: &Path, bytes: &[u8]) -> Result<()> {
    let (folder, file) = write_beside(path, bytes)?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => {}
        result => _ = result.at("create", path)?,
    }
    sync_folder(folder)
}

fn write_beside<'a>(path: &'a Path, bytes: &[u8]) -> Result<(&'a Path, NamedTempFile)> {
    let folder = path.parent().unwrap_or(path);
    let mut file = NamedTempFile::new_in(folder).at("write", path)?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).at("write", path)?;
    Ok((folder, file))
}

/// Like [`replace_file`], through a handle. The caller holds the folder's lock.
pub(crate) fn replace_file_in(folder: &Dir, name: &str, bytes: &[u8]) -> io::Result<()> {
    let temporary = format!("{name}.new");
    let mut file = folder.create(&temporary)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    folder.rename(&temporary, folder, name)?;
    sync_entry(folder, ".")
}

/// Flushes a file or folder beneath `folder`.
pub(crate) fn sync_entry(folder: &Dir, path: impl AsRef<Path>) -> io::Result<()> {
    std::fs::File::from(reopen(folder, path.as_ref())?).sync_all()
}

/// Flushes the whole file system of `folder`, and says whether this system can.
pub(crate) fn sync_file_system(folder: &Dir) -> io::Result<bool> {
    let handle = reopen(folder, Path::new("."))?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&handle)?;
    drop(handle);
    Ok(cfg!(target_os = "linux"))
}

/// `cap-std` opens folders with `O_PATH`, and such handles cannot be synced.
fn reopen(folder: &Dir, path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    Ok(rustix::fs::openat(folder, path, flags, Mode::empty())?)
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
        match failpoint("exchange").and_then(|()| self.rename(other, RenameFlags::EXCHANGE)) {
            Err(error) if is_unsupported(&error) => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// Moves the entry, never over an existing one.
    pub(crate) fn move_to(self, other: Self) -> io::Result<()> {
        failpoint("move")?;
        match self.rename(other, RenameFlags::NOREPLACE) {
            Err(error) if is_unsupported(&error) && other.is_taken()? => Err(Errno::EXIST.into()),
            Err(error) if is_unsupported(&error) => {
                self.folder.rename(self.name, other.folder, other.name)
            }
            result => result,
        }
    }

    fn rename(self, other: Self, flags: RenameFlags) -> io::Result<()> {
        Ok(rustix::fs::renameat_with(self.folder, self.name, other.folder, other.name, flags)?)
    }
}

fn is_unsupported(error: &io::Error) -> bool {
    Errno::from_io_error(error)
        .is_some_and(|errno| [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&errno))
}
