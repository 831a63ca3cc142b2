//! Opens, creates, renames and flushes files in ways that `std` and `cap-std` do not offer
//! portably.

use std::fs::Permissions;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt as _, FileExt as _, MetadataExt as _, PermissionsExt as _};
use std::path::Path;
use std::time::Duration;

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt as _, File, OpenOptions, OpenOptionsExt as _};
use fs_err::os::unix::fs::OpenOptionsExt as _;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::debug;

use super::names::{path_from_bytes, path_to_bytes};
use crate::platform::mode::FileMode;
use crate::platform::shared::{Flush, Rename};
use crate::platform::stat::{FileKind, FileStat};

/// How long a busy file is waited for.
pub(crate) const BUSY_PATIENCE: Duration = Duration::from_millis(150);

/// Raises this process's limit on open files. A deployment holds a dozen handles for each target,
/// and some shells allow only 256 in all.
pub(crate) fn allow_many_open_files() {
    const ENOUGH: u64 = 4096;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < ENOUGH) {
        let current = Some(maximum.map_or(ENOUGH, |maximum| maximum.min(ENOUGH)));
        if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, maximum }) {
            debug!(%error, "could not raise the limit on open files");
        }
    }
}

/// Opens a handle through which nothing outside the folder can be reached.
pub(crate) fn open_folder(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
}

/// Opens something whose lock stands for the folder at `path`, and that leaves no trace in it.
pub(crate) fn open_to_lock_folder(path: &Path) -> io::Result<std::fs::File> {
    Ok(fs_err::File::open(path)?.into())
}

/// Opens a file for reading. If a link or a pipe has replaced the file, this neither follows the
/// link nor blocks on the pipe.
pub(crate) fn open_file(folder: &Dir, path: &Path) -> io::Result<File> {
    open_with(folder, path, OFlags::NONBLOCK | OFlags::NOFOLLOW)
}

/// Like [`open_file`], but through links that stay within `folder`.
pub(crate) fn open_through_links(folder: &Dir, path: &Path) -> io::Result<File> {
    open_with(folder, path, OFlags::NONBLOCK)
}

/// Opens a folder, and fails if `name` is a link to one.
pub(crate) fn open_real_folder(parent: &Dir, name: &Path) -> io::Result<Dir> {
    let folder = open_with(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW)?;
    Ok(Dir::from_std_file(folder.into_std()))
}

fn open_with(folder: &Dir, path: &Path, flags: OFlags) -> io::Result<File> {
    folder.open_with(
        path,
        OpenOptions::new()
            .read(true)
            .custom_flags(flags.bits().cast_signed()),
    )
}

/// Creates a file for writing, and fails if `path` is taken. The umask applies to `mode`.
pub(crate) fn create_new_file(folder: &Dir, path: &Path, mode: FileMode) -> io::Result<File> {
    folder.open_with(
        path,
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode.bits()),
    )
}

/// Opens a file for writing, and empties it. `mode` applies only if the file is new.
pub(crate) fn create_file(folder: &Dir, path: &Path, mode: FileMode) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options
        .write(true)
        .create(true)
        .truncate(true)
        .mode(mode.bits());
    folder.open_with(path, &options)
}

/// Returns options under which a new file can be read only by its owner.
pub(crate) fn private_open_options() -> fs_err::OpenOptions {
    let mut options = fs_err::OpenOptions::new();
    options.mode(FileMode::PRIVATE_FILE.bits());
    options
}

/// Creates a temporary file in `folder`. The umask applies to `mode`.
pub(crate) fn create_temporary_file(
    folder: &Path,
    prefix: &str,
    mode: FileMode,
) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new()
        .prefix(prefix)
        .permissions(permissions(mode))
        .tempfile_in(folder)
}

/// Creates one folder. The umask applies to `mode`.
pub(crate) fn create_folder(parent: &Dir, name: &Path, mode: FileMode) -> io::Result<()> {
    parent.create_dir_with(name, DirBuilder::new().mode(mode.bits()))
}

/// Creates a folder and any that are missing above it, such that only the owner can enter them.
pub(crate) fn create_private_folders(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(FileMode::PRIVATE_FOLDER.bits())
        .create(path)
}

/// Creates a symbolic link at `path` whose text is `target`, which may lead anywhere.
pub(crate) fn create_symlink(folder: &Dir, path: &Path, target: &[u8]) -> io::Result<()> {
    folder.symlink_contents(path_from_bytes(target), path)
}

/// Returns the text of the symbolic link at `path`.
pub(crate) fn read_symlink(folder: &Dir, path: &Path) -> io::Result<Vec<u8>> {
    Ok(path_to_bytes(&folder.read_link_contents(path)?).into())
}

/// Deletes a file, or a link to anything.
pub(crate) fn remove_file_or_link(folder: &Dir, path: &Path) -> io::Result<()> {
    folder.remove_file(path)
}

/// Sets the permissions of `path` in `folder` to exactly `mode`.
pub(crate) fn set_mode(folder: &Dir, path: impl AsRef<Path>, mode: FileMode) -> io::Result<()> {
    folder.set_permissions(path, cap_std::fs::Permissions::from_std(permissions(mode)))
}

/// Sets the permissions of an open file to exactly `mode`.
pub(crate) fn set_file_mode(file: &std::fs::File, mode: FileMode) -> io::Result<()> {
    file.set_permissions(permissions(mode))
}

fn permissions(mode: FileMode) -> Permissions {
    Permissions::from_mode(mode.bits())
}

/// Lets the owner write in a read-only folder, and returns the mode that it had. Returns `None` if
/// nothing was changed.
pub(crate) fn make_writable(parent: &Dir, name: &Path) -> Option<FileMode> {
    const OWNER_WRITE: u32 = 0o200;
    let stat = FileStat::at(parent, name).ok()?;
    let original = stat.mode;
    if stat.kind != FileKind::Folder || original.bits() & OWNER_WRITE != 0 {
        return None;
    }
    set_mode(
        parent,
        name,
        FileMode::from_bits(original.bits() | OWNER_WRITE),
    )
    .ok()?;
    Some(original)
}

/// Reads at `offset`. Threads may do so at once, since the file's cursor is not used.
pub(crate) fn read_at(file: &std::fs::File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// Like [`read_at`], but fills all of `buffer` or fails.
pub(crate) fn read_exact_at(
    file: &std::fs::File,
    buffer: &mut [u8],
    offset: u64,
) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// Writes at `offset`, and returns how many bytes were written.
pub(crate) fn write_at(file: &std::fs::File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

/// Has the disk begin to take the bytes in `range`, so that a later sync has less to wait for.
#[cfg(target_os = "linux")]
pub(crate) fn begin_writing_back(file: &std::fs::File, range: Range<u64>) {
    use std::os::fd::AsRawFd as _;

    let (Ok(start), Ok(length)) = (range.start.try_into(), (range.end - range.start).try_into())
    else {
        return;
    };
    // The result does not matter, since the sync reports any write that has failed.
    // SAFETY: it takes no pointer, and the file stays open during the call.
    #[expect(unsafe_code)]
    unsafe {
        libc::sync_file_range(file.as_raw_fd(), start, length, libc::SYNC_FILE_RANGE_WRITE);
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn begin_writing_back(_file: &std::fs::File, _range: Range<u64>) {}

/// A part of a file in memory.
pub(crate) type LoadedRange = memmap2::Mmap;

/// Brings a part of a file into memory. The file must never change, though it may be deleted.
pub(crate) fn load_range(
    file: &std::fs::File,
    offset: u64,
    length: usize,
) -> io::Result<LoadedRange> {
    // SAFETY: only packs are loaded. A pack is read-only and never changes once it has its name, and
    // all that is read through the map is checked against bounds or a hash.
    #[expect(unsafe_code)]
    unsafe {
        memmap2::MmapOptions::new()
            .offset(offset)
            .len(length)
            .map(file)
    }
}

/// Deletes a folder and all in it, read-only files included. No link is followed.
pub(crate) fn remove_folder_tree(path: &Path) -> io::Result<()> {
    fs_err::remove_dir_all(path)
}

/// Releases the exclusive lock on a file that stays open.
pub(crate) fn unlock(file: &std::fs::File) -> io::Result<()> {
    file.unlock()
}

/// Whether an open file has been deleted.
pub(crate) fn is_unlinked(file: &std::fs::File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
}

/// Whether something is mounted on `folder`, which lies in `parent`. Only Linux can detect a bind
/// mount from within the same file system.
pub(crate) fn is_mount_point(parent: &Dir, folder: &Dir) -> io::Result<bool> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, StatxAttributes, StatxFlags, statx};
        if let Ok(found) = statx(folder, "", AtFlags::EMPTY_PATH, StatxFlags::empty())
            && found
                .stx_attributes_mask
                .contains(StatxAttributes::MOUNT_ROOT)
        {
            return Ok(found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT));
        }
    }
    Ok(rustix::fs::fstat(parent)?.st_dev != rustix::fs::fstat(folder)?.st_dev)
}

/// Flushes the file or folder at `path`.
pub(crate) fn flush(folder: &Dir, path: &Path, how: Flush) -> io::Result<()> {
    let handle = open_to_flush(folder, path)?;
    match how {
        Flush::ToDrive => Ok(rustix::fs::fsync(handle)?),
        // On macOS this is `F_FULLFSYNC`.
        Flush::Durable => handle.sync_all(),
    }
}

/// Flushes the whole file system that `folder` is on. If this system has no such call, the error
/// [`is_unsupported`].
#[cfg(target_os = "linux")]
pub(crate) fn sync_file_system(folder: &Dir) -> io::Result<()> {
    Ok(rustix::fs::syncfs(open_to_flush(folder, Path::new("."))?)?)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn sync_file_system(_folder: &Dir) -> io::Result<()> {
    Err(Errno::NOSYS.into())
}

/// `cap-std` opens folders with `O_PATH`, and such handles cannot be flushed.
fn open_to_flush(folder: &Dir, path: &Path) -> io::Result<std::fs::File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    Ok(rustix::fs::openat(folder, path, flags, Mode::empty())?.into())
}

/// Renames atomically. If the system or file system cannot, the error [`is_unsupported`].
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
pub(crate) fn rename(from: (&Dir, &Path), to: (&Dir, &Path), how: Rename) -> io::Result<()> {
    let flags = match how {
        Rename::Exchange => rustix::fs::RenameFlags::EXCHANGE,
        Rename::NeverReplace => rustix::fs::RenameFlags::NOREPLACE,
    };
    Ok(rustix::fs::renameat_with(
        from.0, from.1, to.0, to.1, flags,
    )?)
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
pub(crate) fn rename(_: (&Dir, &Path), _: (&Dir, &Path), _: Rename) -> io::Result<()> {
    Err(Errno::NOSYS.into())
}

/// Whether `error` says that the system or file system lacks the call.
pub(crate) fn is_unsupported(error: &io::Error) -> bool {
    Errno::from_io_error(error)
        .is_some_and(|errno| [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&errno))
}

/// Whether `error` says that something else is using the file, so that a later try may succeed.
pub(crate) fn is_busy(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::ResourceBusy
}

/// Whether `error` is `EIO`, for whose kind the standard library has no stable name.
pub(crate) fn is_device_failure(error: &io::Error) -> bool {
    error.kind() == Errno::IO.kind()
}
