//! The permissions of a file or folder.

/// Permission bits, numbered as Unix, git and tar number them. They never include the file's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileMode(u32);

impl FileMode {
    /// A file that only its owner may read and write.
    pub(crate) const PRIVATE_FILE: Self = Self(0o600);
    /// A pack, which only its owner may read and nobody should write. On Windows it stays writable,
    /// since a read-only file there cannot be replaced or deleted either.
    pub(crate) const PACK: Self = Self(if cfg!(windows) { 0o600 } else { 0o400 });
    /// A folder that only its owner may enter.
    pub(crate) const PRIVATE_FOLDER: Self = Self(0o700);
    /// A new file that is as open as the user's umask allows.
    pub(crate) const SHARED_FILE: Self = Self(0o666);

    /// Takes the permission bits of `bits`, and drops any that give the file's type.
    pub(crate) const fn from_bits(bits: u32) -> Self {
        Self(bits & 0o7777)
    }

    pub(crate) const fn bits(self) -> u32 {
        self.0
    }

    /// Whether nobody but the owner may use the file.
    #[cfg(windows)]
    pub(super) const fn is_private(self) -> bool {
        self.0 & 0o077 == 0
    }

    /// Whether the owner may write to the file.
    #[cfg(windows)]
    pub(super) const fn is_writable(self) -> bool {
        self.0 & 0o200 != 0
    }

    /// Lets whoever may read the file execute it too.
    pub(crate) const fn with_execute_bits(self) -> Self {
        Self(self.0 | (self.0 & 0o444) >> 2)
    }

    /// Whether the owner may execute the file. As in git, no other bit counts.
    pub(crate) const fn is_executable(self) -> bool {
        self.0 & 0o100 != 0
    }
}

/// Whether the mode bits that git, an archive or a record gives for a file make it executable.
pub(crate) fn is_executable(mode: u32) -> bool {
    FileMode::from_bits(mode).is_executable()
}
