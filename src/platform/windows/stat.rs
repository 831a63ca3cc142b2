//! Reads a [`FileStat`] from the system.
//!
//! The mode is made up from what Windows has: the read-only attribute, and whether the file is
//! private. No file is executable.

use std::io;
use std::os::windows::fs::MetadataExt as _;
use std::os::windows::io::AsHandle;
use std::path::Path;

use cap_std::fs::Dir;
use fs_err::os::windows::fs::OpenOptionsExt as _;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_READONLY,
    FILE_ATTRIBUTE_REPARSE_POINT, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FILE_STANDARD_INFO, FileBasicInfo,
    FileStandardInfo, GetFileInformationByHandle, GetFileInformationByHandleEx, READ_CONTROL,
};

use super::access::is_private;
use super::win32::{check, path_in, raw};
use crate::platform::mode::FileMode;
use crate::platform::stat::{FileId, FileKind, FileStat, FileTime};

/// Windows counts time in ticks of 100 ns since 1601. This is the year 1970.
const UNIX_EPOCH_TICKS: i128 = 116_444_736_000_000_000;

impl FileStat {
    /// Reads the stat of `path` in `folder`. If that is a link or a junction, it is not followed.
    pub(crate) fn at(folder: &Dir, path: impl AsRef<Path>) -> io::Result<Self> {
        let file = fs_err::OpenOptions::new()
            .access_mode(FILE_READ_ATTRIBUTES | READ_CONTROL)
            .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT)
            .open(path_in(folder, path.as_ref())?)?;
        Self::of(file.file())
    }

    /// Reads the stat of an open file or folder.
    pub(crate) fn of(handle: impl AsHandle) -> io::Result<Self> {
        let mut general = BY_HANDLE_FILE_INFORMATION::default();
        let mut basic = FILE_BASIC_INFO::default();
        // SAFETY: the handle is open, and each call gets the structure that it asks for.
        unsafe {
            check(GetFileInformationByHandle(raw(&handle), &mut general))?;
            let size = size_of_val(&basic) as u32;
            check(GetFileInformationByHandleEx(
                raw(&handle),
                FileBasicInfo,
                (&raw mut basic).cast(),
                size,
            ))?;
        }
        let attributes = general.dwFileAttributes;
        let kind = if attributes & FILE_ATTRIBUTE_REPARSE_POINT != 0 && is_link(&handle)? {
            FileKind::Symlink
        } else if attributes & FILE_ATTRIBUTE_DIRECTORY != 0 {
            FileKind::Folder
        } else {
            FileKind::File
        };
        let mut mode = mode_of(attributes).bits();
        if is_private(&handle) {
            mode &= 0o700;
        }
        Ok(Self {
            kind,
            mode: FileMode::from_bits(mode),
            size: if kind == FileKind::Folder {
                0
            } else {
                join(general.nFileSizeHigh, general.nFileSizeLow)
            },
            id: FileId {
                device: general.dwVolumeSerialNumber.into(),
                inode: join(general.nFileIndexHigh, general.nFileIndexLow),
            },
            modified: time(basic.LastWriteTime),
            // FAT has no change time. With the latest possible one, no cache trusts the stat.
            changed: if basic.ChangeTime == 0 {
                FileTime(i128::MAX)
            } else {
                time(basic.ChangeTime)
            },
        })
    }
}

/// Links and junctions are reparse points, but so are OneDrive's files, which are ordinary.
fn is_link(handle: &impl AsHandle) -> io::Result<bool> {
    let file = std::fs::File::from(handle.as_handle().try_clone_to_owned()?);
    Ok(file.metadata()?.is_symlink())
}

/// Whether an open file has been deleted, or will be once its last handle is closed.
pub(super) fn is_deleted(handle: &impl AsHandle) -> io::Result<bool> {
    let mut standard = FILE_STANDARD_INFO::default();
    let size = size_of_val(&standard) as u32;
    // SAFETY: the handle is open, and the call gets the structure that it asks for.
    check(unsafe {
        GetFileInformationByHandleEx(
            raw(handle),
            FileStandardInfo,
            (&raw mut standard).cast(),
            size,
        )
    })?;
    Ok(standard.DeletePending || standard.NumberOfLinks == 0)
}

impl FileTime {
    /// Returns when a file last changed. Without a handle, Windows tells only of its last write.
    pub(crate) fn of_last_change(metadata: &std::fs::Metadata) -> Self {
        time(metadata.last_write_time())
    }
}

/// The metadata does not tell whether a file is private. [`FileStat`] does.
impl From<&std::fs::Metadata> for FileMode {
    fn from(metadata: &std::fs::Metadata) -> Self {
        mode_of(metadata.file_attributes())
    }
}

fn mode_of(attributes: u32) -> FileMode {
    // On a folder, the read-only attribute only marks one that Explorer has customised.
    FileMode::from_bits(if attributes & FILE_ATTRIBUTE_DIRECTORY != 0 {
        0o755
    } else if attributes & FILE_ATTRIBUTE_READONLY != 0 {
        0o444
    } else {
        0o644
    })
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn time(ticks: impl Into<i128>) -> FileTime {
    FileTime((ticks.into() - UNIX_EPOCH_TICKS) * 100)
}
