//! What `stat` says of a file, as evidence that it has not changed.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;

pub(crate) use rustix::fs::FileType;
use rustix::fs::{AtFlags, Stat};

/// Nanoseconds on a file system's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileTime(i128);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileStat {
    pub(crate) mode: u32,
    pub(crate) size: u64,
    pub(crate) inode: u64,
    pub(crate) modified: FileTime,
    pub(crate) changed: FileTime,
}

impl FileStat {
    /// Does not follow a link.
    pub(crate) fn at(folder: impl AsFd, path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(rustix::fs::statat(folder, path.as_ref(), AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    pub(crate) fn of(handle: impl AsFd) -> io::Result<Self> {
        Ok(rustix::fs::fstat(handle)?.into())
    }

    pub(crate) fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    pub(crate) fn digest_into(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.mode.to_le_bytes());
        bytes.extend(self.size.to_le_bytes());
        bytes.extend(self.inode.to_le_bytes());
        bytes.extend(self.modified.0.to_le_bytes());
        bytes.extend(self.changed.0.to_le_bytes());
    }
}

impl From<std::time::SystemTime> for FileTime {
    fn from(time: std::time::SystemTime) -> Self {
        Self(
            time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos().cast_signed(),
        )
    }
}

impl From<Stat> for FileStat {
    #[allow(
        clippy::useless_conversion,
        reason = "the widths of these fields differ between systems"
    )]
    fn from(stat: Stat) -> Self {
        let time =
            |seconds: i128, nanoseconds: i128| FileTime(seconds * 1_000_000_000 + nanoseconds);
        Self {
            mode: stat.st_mode.into(),
            size: stat.st_size as u64,
            inode: stat.st_ino.into(),
            modified: time(stat.st_mtime.into(), stat.st_mtime_nsec.into()),
            changed: time(stat.st_ctime.into(), stat.st_ctime_nsec.into()),
        }
    }
}
