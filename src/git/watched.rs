//! A running git that talks to a remote. Its pipes are served by threads, so that the caller can
//! stop waiting when the remote falls silent.

use std::io::{Read, Write as _};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};

use super::command::spawn;
use crate::platform::other_processes::kill_strays;
use crate::util::error::{Cause, Error, ErrorKind, Result};

/// An environment variable that marks the process and all that it starts, such as ssh.
const MARKER: &str = "SKILLSTOW_CONNECTION";
/// How often the process is checked for having exited while its pipes stay open.
const EXIT_CHECK: Duration = Duration::from_millis(200);
/// How long a process gets to end by itself once its input is closed.
const GRACE: Duration = Duration::from_secs(1);

/// What a [`Watched`] process has done.
pub(super) enum Event {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    /// The process has exited, and all its output has been reported.
    Exited(ExitStatus),
    /// The process has written nothing for as long as the caller would wait.
    Silence,
}

pub(super) struct Watched {
    child: Child,
    token: u64,
    /// `None` once the input has been closed.
    input: Option<Sender<Vec<u8>>>,
    output: Receiver<Event>,
}

impl Watched {
    /// Starts `command`, whose three standard streams must be pipes.
    pub(super) fn start(mut command: Command) -> Result<Self> {
        let token = getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?;
        let mut child = spawn(command.env(MARKER, token.to_string()))?;
        let (input, to_write) = channel::<Vec<u8>>();
        // The bound keeps a large download from piling up in memory.
        let (events, output) = sync_channel(16);
        if let Some(mut stdin) = child.stdin.take() {
            std::thread::Builder::new().spawn(move || {
                for bytes in to_write {
                    // If the process stops reading, its output tells why.
                    if stdin.write_all(&bytes).is_err() {
                        break;
                    }
                }
            })?;
        }
        forward(child.stdout.take(), Event::Stdout, events.clone())?;
        forward(child.stderr.take(), Event::Stderr, events)?;
        Ok(Self {
            child,
            token,
            input: Some(input),
            output,
        })
    }

    /// Queues `bytes` for the process's standard input.
    pub(super) fn write(&self, bytes: Vec<u8>) {
        if let Some(input) = &self.input {
            let _ = input.send(bytes);
        }
    }

    pub(super) fn close_input(&mut self) {
        self.input = None;
    }

    /// Waits for the next event, for ever if there is no `timeout`.
    pub(super) fn next(&mut self, timeout: Option<Duration>) -> Result<Event> {
        let began = Instant::now();
        let mut status = None;
        loop {
            match self.output.recv_timeout(EXIT_CHECK) {
                Ok(event) => return Ok(event),
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(Event::Exited(self.child.wait()?));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            // A daemon that the process has started, such as a credential cache, may keep a pipe
            // open. One more wait after the exit collects the last of the output.
            if let Some(status) = status {
                return Ok(Event::Exited(status));
            }
            status = self.child.try_wait()?;
            if status.is_none() && timeout.is_some_and(|timeout| began.elapsed() >= timeout) {
                return Ok(Event::Silence);
            }
        }
    }

    /// Kills the process and whatever it has started.
    pub(super) fn kill(&mut self) {
        let _ = self.child.kill();
        kill_strays(&format!("{MARKER}={}", self.token));
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.close_input();
        let began = Instant::now();
        while began.elapsed() < GRACE && matches!(self.child.try_wait(), Ok(None)) {
            // A process that is still sending data is not about to end.
            if let Ok(Event::Stdout(_)) | Err(RecvTimeoutError::Disconnected) =
                self.output.recv_timeout(EXIT_CHECK)
            {
                break;
            }
        }
        // A child of the process ends when it finds these pipes closed.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Starts a thread that sends what comes through `pipe` to `events`.
fn forward(
    pipe: Option<impl Read + Send + 'static>,
    event: fn(Vec<u8>) -> Event,
    events: SyncSender<Event>,
) -> Result<()> {
    let Some(mut pipe) = pipe else {
        return Ok(());
    };
    std::thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            if events.send(event(buffer[..count].to_vec())).is_err() {
                break;
            }
        }
    })?;
    Ok(())
}

/// Returns the error for a remote at `place` that has sent nothing for `timeout`.
pub(super) fn silence_error(place: &str, timeout: Duration) -> Error {
    Error::new(
        ErrorKind::SourceUnavailable,
        format!("`{place}` timed out: it sent nothing for {timeout:?}"),
        "check your connection and try again, or set `SKILLSTOW_HTTP_TIMEOUT` to more seconds",
    )
    .with_cause(Cause::Silence)
}
