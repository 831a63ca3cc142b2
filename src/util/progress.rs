//! Lets the library, which never prints, tell its caller that work is under way.

use std::path::Path;
use std::time::Duration;

const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(300);

/// Receives reports of long work. Calls come from any thread, and one task runs at a time.
pub trait Progress: Send + Sync {
    /// A task of `total` units begins, or one of unknown length.
    fn begin(&self, _task: &str, _total: Option<usize>) {}

    /// One unit is done.
    fn advance(&self) {}

    /// The task is over, done or not.
    fn end(&self) {}

    /// Another process holds the lock at `path`, and this one now waits for it.
    fn waiting(&self, _path: &Path) {}

    /// How long to wait for a lock before giving up.
    fn patience(&self) -> Duration {
        DEFAULT_LOCK_TIMEOUT
    }
}

/// Ignores all reports.
impl Progress for () {}

/// A task that ends when it is dropped.
pub(crate) struct Task<'a>(&'a dyn Progress);

impl<'a> Task<'a> {
    pub(crate) fn begin(progress: &'a dyn Progress, name: &str, total: Option<usize>) -> Self {
        progress.begin(name, total);
        Self(progress)
    }

    pub(crate) fn advance(&self) {
        self.0.advance();
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}
