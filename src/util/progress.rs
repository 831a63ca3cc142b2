//! Lets the library, which never prints, tell its caller that work is under way.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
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

    /// Git or ssh may now ask for credentials on the terminal, so nothing should be drawn there
    /// until [`Self::resume`].
    fn pause(&self) {}

    /// The terminal is free again.
    fn resume(&self) {}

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

/// Passes reports on, and keeps to one task at a time while several jobs run side by side.
pub(crate) struct SharedProgress {
    receiver: Arc<dyn Progress>,
    /// How many calls of [`Self::as_one_task`] are under way.
    groups: AtomicUsize,
}

impl SharedProgress {
    pub(crate) fn new(receiver: Arc<dyn Progress>) -> Self {
        Self {
            receiver,
            groups: AtomicUsize::new(0),
        }
    }

    /// Reports `work` as one task of `total` units, and drops the tasks that begin meanwhile.
    pub(crate) fn as_one_task<T>(
        &self,
        name: &str,
        total: usize,
        work: impl FnOnce(&Task<'_>) -> T,
    ) -> T {
        let is_outermost = self.groups.fetch_add(1, Ordering::SeqCst) == 0;
        let receiver: &dyn Progress = if is_outermost { &*self.receiver } else { &() };
        let result = work(&Task::begin(receiver, name, Some(total)));
        self.groups.fetch_sub(1, Ordering::SeqCst);
        result
    }

    fn shows_tasks(&self) -> bool {
        self.groups.load(Ordering::SeqCst) == 0
    }
}

impl Progress for SharedProgress {
    fn begin(&self, task: &str, total: Option<usize>) {
        if self.shows_tasks() {
            self.receiver.begin(task, total);
        }
    }

    fn advance(&self) {
        if self.shows_tasks() {
            self.receiver.advance();
        }
    }

    fn end(&self) {
        if self.shows_tasks() {
            self.receiver.end();
        }
    }

    fn pause(&self) {
        self.receiver.pause();
    }

    fn resume(&self) {
        self.receiver.resume();
    }

    fn waiting(&self, path: &Path) {
        self.receiver.waiting(path);
    }

    fn patience(&self) -> Duration {
        self.receiver.patience()
    }
}
