//! The limits on the size of a skill or archive, which keep a hostile source from filling the disk.

use serde::{Deserialize, Serialize};

/// The most that one skill or archive may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Limits {
    pub(crate) skill_files: usize,
    pub(crate) skill_size: u64,
    pub(crate) skill_depth: usize,
    pub(crate) file_size: u64,
    pub(crate) download_size: u64,
    /// The most bytes that one source may unpack to.
    pub(crate) archive_size: u64,
    pub(crate) archive_entries: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            skill_files: 20_000,
            skill_size: 512 << 20,
            skill_depth: 32,
            file_size: 256 << 20,
            download_size: 512 << 20,
            archive_size: 1 << 30,
            archive_entries: 200_000,
        }
    }
}
