//! The ways in which a run can end without a score, and waiting within a run's limits.

use std::process::ExitStatus;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use super::record::RunState;
use crate::net::{Answer, Chat, Endpoint};
use crate::platform::process::{Bounds, Ending, Finished};
use crate::util::error::Error;

/// Why a run has no score.
pub(super) struct Stop {
    pub(super) state: RunState,
    pub(super) detail: String,
}

impl Stop {
    pub(super) fn error(detail: impl Into<String>) -> Self {
        Self {
            state: RunState::Errored,
            detail: detail.into(),
        }
    }

    pub(super) fn cancelled() -> Self {
        Self {
            state: RunState::Cancelled,
            detail: "the evaluation was interrupted".into(),
        }
    }

    fn timed_out(bounds: Bounds<'_>) -> Self {
        let detail = format!(
            "it was stopped after {:?}; `--timeout` allows more",
            bounds.time
        );
        Self {
            state: RunState::TimedOut,
            detail,
        }
    }

    /// Says which part of the run has stopped.
    pub(super) fn within(self, part: &str) -> Self {
        Self {
            state: self.state,
            detail: format!("{part}: {}", self.detail),
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::error(error.with_next_step())
    }
}

/// Returns the exit status of a process that has ended by itself.
pub(super) fn exit_status(finished: &Finished, bounds: Bounds<'_>) -> Result<ExitStatus, Stop> {
    match finished.ending {
        Ending::Exited(status) => Ok(status),
        Ending::TimedOut => Err(Stop::timed_out(bounds)),
        Ending::Cancelled => Err(Stop::cancelled()),
        Ending::Suspended => Err(Stop::error("it wants the terminal")),
        Ending::Flooded => Err(Stop::error(format!(
            "it printed more than {} MiB",
            bounds.output >> 20
        ))),
    }
}

/// Sends a request, and waits for the answer until the time is up or the user cancels. A request
/// cannot be taken back, so one that is late is left to its thread.
pub(super) fn chat_within(
    endpoint: &Endpoint,
    model: &str,
    chat: &Chat,
    bounds: Bounds<'_>,
) -> Result<Answer, Stop> {
    let began = Instant::now();
    let (sender, receiver) = channel();
    let endpoint = endpoint.clone();
    let model = model.to_owned();
    let chat = chat.clone();
    let ask = move || sender.send(endpoint.chat(&model, &chat)).ok();
    std::thread::Builder::new()
        .spawn(ask)
        .map_err(Error::from)?;
    loop {
        let received = receiver.recv_timeout(Duration::from_millis(20));
        if began.elapsed() >= bounds.time {
            return Err(Stop::timed_out(bounds));
        }
        match received {
            Ok(answer) => return Ok(answer?),
            Err(RecvTimeoutError::Timeout) if !bounds.cancellation.is_requested() => {}
            Err(_) => return Err(Stop::cancelled()),
        }
    }
}
