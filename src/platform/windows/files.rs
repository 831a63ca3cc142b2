//! Opens, creates, renames and flushes files in ways that `std` and `cap-std` do not offer
//! portably. The Unix backend documents what each function promises.
//!
//! Windows refuses to rename or delete a folder while any process has it, or anything in it, open.
//! So callers close their own handles first, and wait for other programs (see [`is_busy`]).

use std::io;
use std::ops::Range;
use std::os::windows::fs::{FileExt as _, FileTypeExt as _, OpenOptionsExt as _};
use std::path::{Component, Path, Prefix};
use std::time::Duration;

use cap_std::fs::{Dir, File, OpenOptions};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_CRC, ERROR_INVALID_FUNCTION, ERROR_INVALID_PARAMETER,
    ERROR_IO_DEVICE, ERROR_LOCK_VIOLATION, ERROR_NOT_SUPPORTED, ERROR_SHARING_VIOLATION,
    ERROR_USER_MAPPED_FILE,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, MOVEFILE_WRITE_THROUGH, MoveFileExW, UnlockFile,
};

use super::access::{make_inherit, make_private};
use super::names::{path_to_bytes, without_verbatim_prefix};
use super::stat::is_deleted;
use super::win32::{check, error_of, is_among, path_in, path_of, raw, wide};
use crate::platform::mode::FileMode;
use crate::platform::shared::{Flush, Rename};
use crate::platform::stat::{FileKind, FileStat};

/// How long a busy file is waited for. Virus scanners and indexers open each new file for a moment.
pub(crate) const BUSY_PATIENCE: Duration = Duration::from_secs(3);

/// Windows has no low limit on open files.
pub(crate) fn allow_many_open_files() {}

/// Opens a folder to work in. `cap-std` cannot rename or delete on a network share, so that is
/// refused here, where the message can say so.
pub(crate) fn open_folder(path: &Path) -> io::Result<Dir> {
    if let Some(Component::Prefix(prefix)) = path.components().next()
        && matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..))
    {
        let message = "it is on a network share, and on Windows skillstow needs a local drive";
        return Err(io::Error::new(io::ErrorKind::Unsupported, message));
    }
    Dir::open_ambient_dir(path, cap_std::ambient_authority())
}

/// A link is followed only if it stays within `folder`. The flag that follows none would also bypass
/// the drivers behind OneDrive's files and deduplicated ones.
pub(crate) fn open_file(folder: &Dir, path: &Path) -> io::Result<File> {
    folder.open(path)
}

pub(crate) fn open_through_links(folder: &Dir, path: &Path) -> io::Result<File> {
    use cap_std::fs::OpenOptionsExt as _;
    // Without this flag, a folder cannot be opened.
    folder.open_with(
        path,
        OpenOptions::new()
            .read(true)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS),
    )
}

pub(crate) fn open_real_folder(parent: &Dir, name: &Path) -> io::Result<Dir> {
    if FileStat::at(parent, name)?.kind != FileKind::Folder {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    parent.open_dir(name)
}

/// A folder cannot be locked, so a temporary file that is named after it stands in.
pub(crate) fn open_to_lock_folder(path: &Path) -> io::Result<std::fs::File> {
    let name = format!(
        "skillstow-{:.32}.lock",
        blake3::hash(&path_to_bytes(path)).to_hex()
    );
    let mut options = fs_err::OpenOptions::new();
    options.read(true).append(true).create(true);
    Ok(options.open(tempfile::env::temp_dir().join(name))?.into())
}

pub(crate) fn create_new_file(folder: &Dir, path: &Path, mode: FileMode) -> io::Result<File> {
    let file = folder.open_with(
        path,
        OpenOptions::new().read(true).write(true).create_new(true),
    )?;
    if mode.is_private() {
        make_private(&path_of(&file)?)?;
    }
    Ok(file)
}

pub(crate) fn create_file(folder: &Dir, path: &Path, mode: FileMode) -> io::Result<File> {
    let file = folder.create(path)?;
    if mode.is_private() {
        make_private(&path_of(&file)?)?;
    }
    Ok(file)
}

/// These options are used only within a home, whose folders pass on that they are private.
pub(crate) fn private_open_options() -> fs_err::OpenOptions {
    fs_err::OpenOptions::new()
}

pub(crate) fn create_temporary_file(
    folder: &Path,
    prefix: &str,
    mode: FileMode,
) -> io::Result<tempfile::NamedTempFile> {
    // `tempfile` renames by this path, and takes a long one only in its canonical form.
    let file = tempfile::Builder::new()
        .prefix(prefix)
        .tempfile_in(fs_err::canonicalize(folder)?)?;
    if mode.is_private() {
        make_private(file.path())?;
    }
    Ok(file)
}

pub(crate) fn create_folder(parent: &Dir, name: &Path, mode: FileMode) -> io::Result<()> {
    parent.create_dir(name)?;
    if mode.is_private() {
        make_private(&path_in(parent, name)?)?;
    }
    Ok(())
}

pub(crate) fn create_private_folders(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path
        .ancestors()
        .take_while(|folder| !folder.exists())
        .collect();
    for folder in missing.into_iter().rev() {
        fs_err::create_dir_all(folder)?;
        make_private(&fs_err::canonicalize(folder)?)?;
    }
    Ok(())
}

/// A symbolic link needs a privilege or Developer Mode. Without those, a link to a folder becomes a
/// junction, which is what other tools make too.
pub(crate) fn create_symlink(folder: &Dir, path: &Path, target: &[u8]) -> io::Result<()> {
    let link = path_in(folder, path)?;
    let target = str::from_utf8(target)
        .map_err(io::Error::other)?
        .replace('/', "\\");
    let leads_to = without_verbatim_prefix(link.parent().unwrap_or(&link).into()).join(&target);
    if leads_to.is_file() {
        return fs_err::os::windows::fs::symlink_file(target, link);
    }
    fs_err::os::windows::fs::symlink_dir(target, &link)
        .or_else(|_| junction::create(std::path::absolute(leads_to)?, &link))
}

/// Returns the text of a symbolic link, or the target of a junction.
pub(crate) fn read_symlink(folder: &Dir, path: &Path) -> io::Result<Vec<u8>> {
    let text = without_verbatim_prefix(fs_err::read_link(path_in(folder, path)?)?);
    Ok(path_to_bytes(&text).into())
}

/// A link to a folder is itself a kind of folder, and is removed like an empty one.
pub(crate) fn remove_file_or_link(folder: &Dir, path: &Path) -> io::Result<()> {
    let path = path_in(folder, path)?;
    let metadata = fs_err::symlink_metadata(&path)?;
    if metadata.file_type().is_symlink_dir() {
        return fs_err::remove_dir(path);
    }
    // Only recent versions of NTFS can delete a read-only file.
    fs_err::remove_file(&path).or_else(|error| {
        if !metadata.permissions().readonly() {
            return Err(error);
        }
        set_read_only(&path, false)?;
        fs_err::remove_file(&path)
    })
}

/// Git makes its objects read-only, and only recent versions of NTFS can delete such files.
pub(crate) fn remove_folder_tree(path: &Path) -> io::Result<()> {
    match fs_err::remove_dir_all(path) {
        Err(error) if is_among(&error, &[ERROR_ACCESS_DENIED]) => {
            make_files_writable(path)?;
            fs_err::remove_dir_all(path)
        }
        result => result,
    }
}

fn make_files_writable(folder: &Path) -> io::Result<()> {
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        // This does not follow a link or a junction, which is then neither folder nor file.
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            make_files_writable(&entry.path())?;
        } else if metadata.is_file() && metadata.permissions().readonly() {
            set_read_only(&entry.path(), false)?;
        }
    }
    Ok(())
}

/// Sets what Windows has of `mode`: whether the file is private, and whether it is read-only.
pub(crate) fn set_mode(folder: &Dir, path: impl AsRef<Path>, mode: FileMode) -> io::Result<()> {
    let path = path.as_ref();
    change_mode(&path_in(folder, path)?, FileStat::at(folder, path)?, mode)
}

pub(crate) fn set_file_mode(file: &std::fs::File, mode: FileMode) -> io::Result<()> {
    change_mode(&path_of(file)?, FileStat::of(file)?, mode)
}

fn change_mode(path: &Path, stat: FileStat, mode: FileMode) -> io::Result<()> {
    if mode.is_private() && !stat.mode.is_private() {
        make_private(path)?;
    } else if !mode.is_private() && stat.mode.is_private() {
        make_inherit(path)?;
    }
    if stat.kind == FileKind::File && mode.is_writable() != stat.mode.is_writable() {
        set_read_only(path, !mode.is_writable())?;
    }
    Ok(())
}

fn set_read_only(path: &Path, is_read_only: bool) -> io::Result<()> {
    let mut permissions = fs_err::metadata(path)?.permissions();
    permissions.set_readonly(is_read_only);
    fs_err::set_permissions(path, permissions)
}

/// No folder is read-only on Windows.
pub(crate) fn make_writable(_parent: &Dir, _name: &Path) -> Option<FileMode> {
    None
}

/// Unlike on Unix, this moves the file's cursor, so a file that is read this way must be written with
/// [`write_at`].
pub(crate) fn read_at(file: &std::fs::File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub(crate) fn read_exact_at(
    file: &std::fs::File,
    buffer: &mut [u8],
    offset: u64,
) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        match read_at(file, &mut buffer[filled..], offset + filled as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => filled += count,
        }
    }
    Ok(())
}

pub(crate) fn write_at(file: &std::fs::File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.seek_write(bytes, offset)
}

/// Windows writes changed pages out by itself within seconds.
pub(crate) fn begin_writing_back(_file: &std::fs::File, _range: Range<u64>) {}

/// A part of a file in memory. It is a copy, because a file that any process has mapped cannot be
/// deleted, and a reader must not keep `gc` or `purge` from deleting a pack.
pub(crate) type LoadedRange = Vec<u8>;

pub(crate) fn load_range(
    file: &std::fs::File,
    offset: u64,
    length: usize,
) -> io::Result<LoadedRange> {
    let mut bytes = vec![0; length];
    read_exact_at(file, &mut bytes, offset)?;
    Ok(bytes)
}

/// The standard library's `unlock` releases twice, in case there is a shared lock too, and Wine takes
/// the second time for an error.
pub(crate) fn unlock(file: &std::fs::File) -> io::Result<()> {
    // SAFETY: the handle is open. The range is the whole file, which is what `lock` takes.
    check(unsafe { UnlockFile(raw(file), 0, 0, u32::MAX, u32::MAX) })
}

pub(crate) fn is_unlinked(file: &std::fs::File) -> bool {
    is_deleted(file).unwrap_or(false)
}

/// A volume is mounted through a junction, which counts as a link and is never entered.
pub(crate) fn is_mount_point(_parent: &Dir, _folder: &Dir) -> io::Result<bool> {
    Ok(false)
}

/// Every flush is durable on Windows, and needs a handle that may write.
pub(crate) fn flush(folder: &Dir, path: &Path, _how: Flush) -> io::Result<()> {
    let path = path_in(folder, path)?;
    let open_and_flush = || {
        let mut options = std::fs::OpenOptions::new();
        options
            .write(true)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
            .open(&path)?
            .sync_all()
    };
    let Err(error) = open_and_flush() else {
        return Ok(());
    };
    let metadata = fs_err::metadata(&path)?;
    if metadata.is_dir() && (is_unsupported(&error) || is_busy(&error)) {
        // Not every file system flushes a folder, and not every folder above ours may be written.
        // NTFS journals names by itself, and a rename is written through.
        Ok(())
    } else if metadata.permissions().readonly() {
        set_read_only(&path, false)?;
        let flushed = open_and_flush();
        set_read_only(&path, true).and(flushed)
    } else {
        Err(error)
    }
}

/// Only an administrator may flush a whole volume.
pub(crate) fn sync_file_system(_folder: &Dir) -> io::Result<()> {
    Err(error_of(ERROR_NOT_SUPPORTED))
}

/// Windows cannot exchange two entries.
pub(crate) fn rename(from: (&Dir, &Path), to: (&Dir, &Path), how: Rename) -> io::Result<()> {
    if matches!(how, Rename::Exchange) {
        return Err(error_of(ERROR_NOT_SUPPORTED));
    }
    let from = wide(path_in(from.0, from.1)?);
    let to = wide(path_in(to.0, to.1)?);
    // SAFETY: both strings end in NUL.
    check(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), MOVEFILE_WRITE_THROUGH) })
}

pub(crate) fn is_unsupported(error: &io::Error) -> bool {
    is_among(
        error,
        &[
            ERROR_NOT_SUPPORTED,
            ERROR_INVALID_FUNCTION,
            ERROR_INVALID_PARAMETER,
        ],
    )
}

/// A folder in which some program has a file open answers a rename with "access is denied".
pub(crate) fn is_busy(error: &io::Error) -> bool {
    let codes = [
        ERROR_SHARING_VIOLATION,
        ERROR_LOCK_VIOLATION,
        ERROR_USER_MAPPED_FILE,
        ERROR_ACCESS_DENIED,
    ];
    is_among(error, &codes) || error.kind() == io::ErrorKind::ResourceBusy
}

pub(crate) fn is_device_failure(error: &io::Error) -> bool {
    is_among(error, &[ERROR_IO_DEVICE, ERROR_CRC])
}
