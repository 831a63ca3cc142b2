//! The permissions of a file or folder.

/// Permission bits, numbered as Unix, git and tar number them. They never include the file's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileMode(u32);

impl FileMode {
    /// A file that only its owner may read and write.
    pub(crate) const PRIVATE_FILE: Self = Self(0o600);
    /// A file that only its owner may read, and nobody may write.
    pub(crate) const PRIVATE_READ_ONLY_FILE: Self = Self(0o400);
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

    /// Whether the owner may execute the file. As in git, no other bit counts.
    pub(crate) const fn is_executable(self) -> bool {
        self.0 & 0o100 != 0
    }
}
