//! Runs a program that may hang, fork or flood its output, and leaves nothing of it behind.

use std::io::{self, Seek as _, Write as _};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::other_processes::kill_strays;
use super::process_group::{Output, ProcessGroup};
use super::shared::LeaderState;

/// An environment variable that marks every descendant, also one that leaves the process group.
const MARKER: &str = "SKILLSTOW_PROCESS";

/// Asks long work to end early. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Whether the flag has been set.
    pub(crate) fn is_requested(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

impl From<Arc<AtomicBool>> for Cancellation {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}

/// The limits within which [`supervise`] runs a program.
#[derive(Clone, Copy)]
pub(crate) struct Bounds<'a> {
    pub(crate) time: Duration,
    /// The most bytes that the program may write to each of its two output streams.
    pub(crate) output: usize,
    pub(crate) cancellation: &'a Cancellation,
    pub(crate) survivors: Survivors,
}

/// What becomes of the processes that a program has started, once it has succeeded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Survivors {
    Killed,
    /// They go on running, since the program may have been run to start a service.
    Spared,
}

/// Why a supervised program is no longer running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// The program wrote more than [`Bounds::output`] allows.
    Flooded,
    /// The system stopped the program, as it does when that reads from the terminal.
    Suspended,
    Cancelled,
}

/// How a supervised program ended, and what it wrote.
pub(crate) struct Finished {
    pub(crate) ending: Ending,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
}

/// Runs `command` with `input` on its standard input. If the program fails or is cut short, every
/// process that it has started is killed.
pub(crate) fn supervise(
    command: &mut Command,
    input: &[u8],
    bounds: Bounds<'_>,
) -> io::Result<Finished> {
    // With a pipe in place of a file, a program that never reads would block the writer.
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;

    let token = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
    let mut group = ProcessGroup::spawn(command.stdin(stdin).env(MARKER, token.to_string()))?;
    let watched = watch(&mut group, bounds);
    if bounds.survivors == Survivors::Killed || !group.has_succeeded() {
        group.kill();
        kill_strays(&format!("{MARKER}={token}"));
    }

    let status = group.wait()?;
    let (cut_short, output) = watched?;
    Ok(Finished {
        ending: cut_short.unwrap_or(Ending::Exited(status)),
        stdout: output.stdout.bytes,
        stderr: output.stderr.bytes,
    })
}

/// Collects output until the program exits or breaks a bound. The ending is `None` if it exited.
fn watch(group: &mut ProcessGroup, bounds: Bounds<'_>) -> io::Result<(Option<Ending>, Output)> {
    let mut output = group.take_output()?;
    let began = Instant::now();
    loop {
        // The state is read first, so that all output of a program that has exited is collected.
        let state = group.leader_state()?;
        output.stdout.read_available(bounds.output + 1);
        output.stderr.read_available(bounds.output + 1);
        if output.stdout.bytes.len().max(output.stderr.bytes.len()) > bounds.output {
            return Ok((Some(Ending::Flooded), output));
        }
        match state {
            LeaderState::Exited => return Ok((None, output)),
            LeaderState::Suspended => return Ok((Some(Ending::Suspended), output)),
            LeaderState::Running => {}
        }
        if bounds.cancellation.is_requested() {
            return Ok((Some(Ending::Cancelled), output));
        }
        if began.elapsed() >= bounds.time {
            return Ok((Some(Ending::TimedOut), output));
        }
        output.wait_briefly();
    }
}
