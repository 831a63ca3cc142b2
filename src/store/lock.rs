//! Exclusive locks between processes.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use super::Layout;
use crate::platform::posix::*;
use crate::util::error::{Error, ErrorKind, IoContext as _, Result};
use crate::util::failpoint::failpoint;
use crate::util::progress::Progress;

const POLL: Duration = Duration::from_millis(20);

/// Held until it is dropped, or the process ends.
pub(crate) struct FileLock {
    file: File,
}

impl FileLock {
    pub(crate) fn at(path: &Path, progress: &dyn Progress) -> Result<Self> {
        let file = fs_err::OpenOptions::new().create(true).append(true).open(path)?;
        Self::on(file.into(), path, progress)
    }

    /// Whether the file has been removed, so that this lock keeps nobody out.
    pub(crate) fn is_unlinked(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
    }

    pub(crate) fn on(file: File, path: &Path, progress: &dyn Progress) -> Result<Self> {
        let mut waiting_since = None;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { file }),
                Err(TryLockError::Error(error)) => return Err(error).with_path("lock", path),
                Err(TryLockError::WouldBlock) => {}
            }
            let since = waiting_since.get_or_insert_with(|| {
                progress.waiting(path);
                Instant::now()
            });
            if since.elapsed() >= progress.patience() {
                return Err(Error::new(
                    ErrorKind::Busy,
                    format!(
                        "another process still holds `{}` after {:?}",
                        path.display(),
                        progress.patience()
                    ),
                    "let the other skillstow finish, or end it, then run the command again",
                ));
            }
            std::thread::sleep(POLL);
        }
    }
}

/// Proof that this process is the home's only writer.
pub(crate) struct HomeLock {
    _lock: FileLock,
}

impl HomeLock {
    pub(crate) fn acquire(layout: &Layout, progress: &dyn Progress) -> Result<Self> {
        layout.create()?;
        failpoint("lock")?;
        Ok(Self { _lock: FileLock::at(&layout.lock(), progress)? })
    }
}
