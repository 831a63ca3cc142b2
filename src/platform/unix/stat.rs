//! Reads a [`FileStat`] from the system.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

use cap_std::fs::Dir;
use rustix::fs::{AtFlags, FileType, Stat};

use crate::platform::mode::FileMode;
use crate::platform::stat::{FileId, FileKind, FileStat, FileTime};

impl FileStat {
    /// Reads the stat of `path` in `folder`. If that is a link, it is not followed.
    pub(crate) fn at(folder: &Dir, path: impl AsRef<Path>) -> io::Result<Self> {
        let stat = rustix::fs::statat(folder, path.as_ref(), AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(from_raw(&stat))
    }

    /// Reads the stat of an open file or folder.
    pub(crate) fn of(handle: impl AsFd) -> io::Result<Self> {
        Ok(from_raw(&rustix::fs::fstat(handle)?))
    }
}

impl FileTime {
    /// Returns when a file's content or metadata last changed.
    pub(crate) fn of_last_change(metadata: &std::fs::Metadata) -> Self {
        time(metadata.ctime(), metadata.ctime_nsec())
    }
}

impl From<&std::fs::Metadata> for FileMode {
    fn from(metadata: &std::fs::Metadata) -> Self {
        Self::from_bits(metadata.mode())
    }
}

#[allow(
    clippy::useless_conversion,
    clippy::unnecessary_cast,
    reason = "the widths of these fields differ between systems"
)]
fn from_raw(stat: &Stat) -> FileStat {
    FileStat {
        kind: kind_of(stat.st_mode.into()),
        mode: FileMode::from_bits(stat.st_mode.into()),
        size: stat.st_size as u64,
        id: FileId {
            device: stat.st_dev as u64,
            inode: stat.st_ino.into(),
        },
        modified: time(stat.st_mtime, stat.st_mtime_nsec),
        changed: time(stat.st_ctime, stat.st_ctime_nsec),
    }
}

fn kind_of(raw_mode: u32) -> FileKind {
    match FileType::from_raw_mode(raw_mode as _) {
        FileType::RegularFile => FileKind::File,
        FileType::Directory => FileKind::Folder,
        FileType::Symlink => FileKind::Symlink,
        _ => FileKind::Special,
    }
}

fn time(seconds: impl Into<i128>, nanoseconds: impl Into<i128>) -> FileTime {
    FileTime(seconds.into() * 1_000_000_000 + nanoseconds.into())
}
