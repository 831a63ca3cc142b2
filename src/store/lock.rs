//! Exclusive file locks keep two processes from writing to one home or folder.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use tracing::debug;

use super::layout::Layout;
use crate::platform::conventions::PathText as _;
use crate::platform::files;
use crate::util::error::{Error, ErrorKind, IoContext as _, Result};
use crate::util::failpoint::failpoint;
use crate::util::progress::Progress;

const POLL: Duration = Duration::from_millis(20);

/// An exclusive lock, which is held until it is dropped or the process ends.
pub(crate) struct FileLock {
    file: File,
}

impl FileLock {
    /// Locks the file at `path`, which is created if it is missing. It should hold no data, because on
    /// Windows a lock keeps out readers too.
    pub(crate) fn at(path: &Path, progress: &dyn Progress) -> Result<Self> {
        let file = fs_err::OpenOptions::new()
            .create(true)
            .read(true)
            .append(true)
            .open(path)?;
        Self::on(file.into(), path, progress)
    }

    /// Whether the file has been removed, so that this lock keeps nobody out.
    pub(crate) fn is_unlinked(&self) -> bool {
        files::is_unlinked(&self.file)
    }

    /// Locks an open file. If another process holds it, this waits for as long as `progress`
    /// allows.
    pub(crate) fn on(file: File, path: &Path, progress: &dyn Progress) -> Result<Self> {
        let mut waiting_since = None;
        loop {
            match file.try_lock() {
                Ok(()) => {
                    debug!(path = %path.display(), "took a lock");
                    return Ok(Self { file });
                }
                Err(TryLockError::Error(error)) => return Err(error).with_path("lock", path),
                Err(TryLockError::WouldBlock) => {}
            }
            let since = waiting_since.get_or_insert_with(|| {
                debug!(path = %path.display(), "waiting for a lock");
                progress.waiting(path);
                Instant::now()
            });
            if since.elapsed() >= progress.patience() {
                return Err(Error::new(
                    ErrorKind::Busy,
                    format!(
                        "another process still holds `{}` after {:?}",
                        path.with_slashes(),
                        progress.patience()
                    ),
                    "let the other skillstow finish, or end it, then run the command again",
                ));
            }
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is just starting has the file open too.
        let _ = self.file.unlock();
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
        Ok(Self {
            _lock: FileLock::at(&layout.lock(), progress)?,
        })
    }
}
