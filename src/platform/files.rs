//! Opening, renaming and flushing, beyond what `cap-std` offers.

use std::io;
use std::path::Path;

use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt as _, Permissions, PermissionsExt as _};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// A deployment holds a dozen handles for each target, and some shells allow only 256 in all.
pub(crate) fn allow_many_open_files() {
    const ENOUGH: u64 = 4096;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < ENOUGH) {
        let current = Some(maximum.map_or(ENOUGH, |maximum| maximum.min(ENOUGH)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}

/// Only the owner's bit counts, as in git.
pub(crate) fn is_executable(mode: u32) -> bool {
    mode & 0o100 != 0
}

/// Opens for reading, and neither follows nor waits on what may have replaced the file.
pub(crate) fn open_file(folder: &Dir, path: &Path) -> io::Result<File> {
    open_with(folder, path, OFlags::NONBLOCK | OFlags::NOFOLLOW)
}

/// Like [`open_file`], but through links that stay within `folder`.
pub(crate) fn open_through_links(folder: &Dir, path: &Path) -> io::Result<File> {
    open_with(folder, path, OFlags::NONBLOCK)
}

/// Fails for a link.
pub(crate) fn open_real_folder(parent: &Dir, name: &Path) -> io::Result<Dir> {
    let folder = open_with(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW)?;
    Ok(Dir::from_std_file(folder.into_std()))
}

fn open_with(folder: &Dir, path: &Path, flags: OFlags) -> io::Result<File> {
    folder.open_with(path, OpenOptions::new().read(true).custom_flags(flags.bits().cast_signed()))
}

/// Lets the owner write in a read-only folder, and returns the permissions that it had.
pub(crate) fn make_writable(parent: &Dir, name: &Path) -> Option<Permissions> {
    let had = parent.symlink_metadata(name).ok().filter(|found| found.is_dir())?.permissions();
    let writable = Some(had.mode() | 0o200).filter(|mode| *mode != had.mode())?;
    parent.set_permissions(name, Permissions::from_mode(writable)).ok().map(|()| had)
}

/// Only Linux can tell a bind mount from within the same file system.
pub(crate) fn is_mount_point(parent: &Dir, folder: &Dir) -> io::Result<bool> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, StatxAttributes, StatxFlags, statx};
        if let Ok(found) = statx(folder, "", AtFlags::EMPTY_PATH, StatxFlags::empty())
            && found.stx_attributes_mask.contains(StatxAttributes::MOUNT_ROOT)
        {
            return Ok(found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT));
        }
    }
    Ok(rustix::fs::fstat(parent)?.st_dev != rustix::fs::fstat(folder)?.st_dev)
}

/// `cap-std` opens folders with `O_PATH`, and such handles cannot be synced.
pub(crate) fn open_to_sync(folder: &Dir, path: &Path) -> io::Result<std::fs::File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    Ok(rustix::fs::openat(folder, path, flags, Mode::empty())?.into())
}

/// Flushes the whole file system that `handle` is on, and says whether this system can.
pub(crate) fn sync_file_system(handle: std::fs::File) -> io::Result<bool> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&handle)?;
    drop(handle);
    Ok(cfg!(target_os = "linux"))
}

#[derive(Clone, Copy)]
pub(crate) enum Rename {
    Exchange,
    NeverReplace,
}

/// Fails in a way that [`is_unsupported`] knows, where the system or the file system cannot.
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
pub(crate) fn rename(from: (&Dir, &Path), to: (&Dir, &Path), how: Rename) -> io::Result<()> {
    let flags = match how {
        Rename::Exchange => rustix::fs::RenameFlags::EXCHANGE,
        Rename::NeverReplace => rustix::fs::RenameFlags::NOREPLACE,
    };
    Ok(rustix::fs::renameat_with(from.0, from.1, to.0, to.1, flags)?)
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
pub(crate) fn rename(_: (&Dir, &Path), _: (&Dir, &Path), _: Rename) -> io::Result<()> {
    Err(Errno::NOSYS.into())
}

pub(crate) fn is_unsupported(error: &io::Error) -> bool {
    Errno::from_io_error(error)
        .is_some_and(|errno| [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&errno))
}

/// The standard library has no stable name for this kind.
pub(crate) fn is_device_failure(error: &io::Error) -> bool {
    error.kind() == Errno::IO.kind()
}
