//! What the file system says about a file, as evidence that the file has not changed.
//!
//! The system's backend provides the constructors: `FileStat::at` and `FileStat::of`.

use super::mode::FileMode;

/// Nanoseconds since 1970 on a file system's own clock, which may not be this machine's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileTime(pub(super) i128);

/// Identifies a file whatever its name is. Two hard links to one file have the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileId {
    pub(super) device: u64,
    pub(super) inode: u64,
}

impl FileId {
    pub(crate) fn is_on_same_device(self, other: Self) -> bool {
        self.device == other.device
    }
}

/// What kind of thing a folder's entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    File,
    Folder,
    Symlink,
    /// A socket, pipe or device.
    #[cfg_attr(
        windows,
        expect(dead_code, reason = "no such thing is in a folder on Windows")
    )]
    Special,
}

/// The metadata of one file, folder or link at one moment.
///
/// Caches compare it with a later one to skip reading the file. That is sound only for a stat that
/// [`RacyCutoff`](super::RacyCutoff) trusts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileStat {
    pub(crate) kind: FileKind,
    pub(crate) mode: FileMode,
    pub(crate) size: u64,
    pub(crate) id: FileId,
    /// When the content was last written. Programs can set this time.
    pub(crate) modified: FileTime,
    /// When the content or metadata last changed. Programs cannot set this time.
    pub(crate) changed: FileTime,
}

impl FileStat {
    /// Appends the fields to `bytes`, to be hashed. The device is left out, because its number may
    /// differ after a reboot.
    pub(crate) fn digest_into(&self, bytes: &mut Vec<u8>) {
        let kind_bits: u32 = match self.kind {
            FileKind::File => 0o100_000,
            FileKind::Folder => 0o040_000,
            FileKind::Symlink => 0o120_000,
            FileKind::Special => 0,
        };
        bytes.extend((kind_bits | self.mode.bits()).to_le_bytes());
        bytes.extend(self.size.to_le_bytes());
        bytes.extend(self.id.inode.to_le_bytes());
        bytes.extend(self.modified.0.to_le_bytes());
        bytes.extend(self.changed.0.to_le_bytes());
    }
}
