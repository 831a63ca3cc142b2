//! Looks at processes that are not this one's children.

use std::path::{Path, PathBuf};
use std::process::Command;

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;

use super::win32::is_among;

/// Does nothing. The children of a program without a console would each open a window.
pub(crate) fn detach_from_terminal(_command: &mut Command) {}

/// Does nothing, since there are no strays on Windows: every program runs in a job, and the system
/// ends a job's processes when the process that made it ends, however that happens.
pub(crate) fn kill_strays(_marker: &str) {}

/// The files beneath one folder that some process has open.
pub(crate) struct OpenFiles {
    folder: PathBuf,
}

impl OpenFiles {
    pub(crate) fn beneath(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
        }
    }

    /// `path` is relative to the folder. A file is in use if it cannot be opened exclusively.
    pub(crate) fn contains(&self, path: &Path) -> bool {
        use std::os::windows::fs::OpenOptionsExt as _;
        let opened = std::fs::OpenOptions::new()
            .read(true)
            .share_mode(0)
            .open(self.folder.join(path));
        opened.is_err_and(|error| is_among(&error, &[ERROR_SHARING_VIOLATION]))
    }
}
