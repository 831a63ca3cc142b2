//! The rule by which every stat cache decides whether a file's timestamps can be trusted.
//!
//! Clocks tick coarsely, so a file that is written twice within one tick keeps its timestamps. Git
//! calls such a file "racily clean". A stat proves that a file is unchanged only if the file's last
//! change was in an earlier tick than the read whose result is cached.

use std::io::{self, Write as _};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_std::fs::Dir;

use super::stat::{FileStat, FileTime};

/// The longest tick of any file system's clock, which is FAT's.
const COARSEST_TICK: Duration = Duration::from_secs(2);

/// A moment such that any later write gets a change time at or after it.
///
/// Take the cutoff before reading files, and cache only those whose change time it [`trusts`].
///
/// [`trusts`]: Self::trusts
#[derive(Clone, Copy, Debug)]
pub(crate) struct RacyCutoff(FileTime);

impl RacyCutoff {
    /// Reads the file system's own clock, by writing the file `name` in `folder`.
    pub(crate) fn from_clock_file(folder: &Dir, name: &str) -> io::Result<Self> {
        let mut file = folder.create(name)?;
        // Recent Linux kernels give a finer time to a file whose times have been looked at.
        FileStat::of(&file)?;
        file.write_all(b"\n")?;
        Ok(Self::at(FileStat::of(&file)?.changed))
    }

    /// Estimates the cutoff from this machine's clock, for a folder in which nothing may be
    /// written.
    pub(crate) fn from_system_clock() -> Self {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        Self(FileTime(
            now.saturating_sub(COARSEST_TICK).as_nanos().cast_signed(),
        ))
    }

    /// Takes the moment at which a file was last changed as the cutoff.
    pub(crate) fn at(changed: FileTime) -> Self {
        Self(changed)
    }

    /// Whether any write since the cutoff is sure to alter the change time `changed`.
    pub(crate) fn trusts(self, changed: FileTime) -> bool {
        changed < self.0
    }

    /// Whether a file with the change time `changed` was certainly touched after the cutoff. A time
    /// in the cutoff's own tick is neither trusted nor certainly later.
    pub(crate) fn precedes(self, changed: FileTime) -> bool {
        self.0 < changed
    }
}
