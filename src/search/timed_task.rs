//! Work that is given up at a deadline, so that a slow server costs a turn only that stage.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crate::util::error::{Error, ErrorKind, Result};

pub(crate) struct TimedTask<T> {
    outcome: Receiver<Result<T>>,
    began: Instant,
    allowed: Duration,
}

impl<T: Send + 'static> TimedTask<T> {
    /// Begins `work` on a thread of its own, which is left behind if it is late.
    pub(crate) fn start(
        allowed: Duration,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Self {
        let (sender, outcome) = channel();
        // If there can be no thread, the sender is dropped, which `wait` reports.
        let _ = std::thread::Builder::new().spawn(move || sender.send(work()).ok());
        Self {
            outcome,
            began: Instant::now(),
            allowed,
        }
    }

    pub(crate) fn wait(self) -> Result<T> {
        let remaining = self.allowed.saturating_sub(self.began.elapsed());
        match self.outcome.recv_timeout(remaining) {
            Ok(outcome) => outcome,
            Err(_) => Err(Error::new(
                ErrorKind::SourceUnavailable,
                format!("there was no answer within {:?}", self.allowed),
                "if it is only slow, raise `search.patience` in the settings",
            )),
        }
    }
}
