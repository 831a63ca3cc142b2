//! Starts a program in a process group of its own, reads its pipes without blocking, and finds and
//! kills whatever it has started.

use std::fs::File;
use std::io::{self, Read as _};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};
use tracing::debug;

/// Asks how a child has ended, without waiting for it or reaping it.
const PEEK: WaitIdOptions = WaitIdOptions::EXITED
    .union(WaitIdOptions::NOHANG)
    .union(WaitIdOptions::NOWAIT);
/// The longest that [`Output::wait_briefly`] waits.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 10_000_000,
};

/// What the leader of a [`ProcessGroup`] is doing.
pub(in crate::platform) enum LeaderState {
    Running,
    /// The system has stopped it, as it does when a background program reads from the terminal.
    Suspended,
    Exited,
}

/// A running program, which is the leader, and the processes that it starts.
pub(in crate::platform) struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    /// Starts `command` with its output and errors piped.
    pub(in crate::platform) fn spawn(command: &mut Command) -> io::Result<Self> {
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        Ok(Self {
            leader: command.spawn()?,
        })
    }

    pub(in crate::platform) fn take_output(&mut self) -> io::Result<Output> {
        Ok(Output {
            stdout: Stream::new(self.leader.stdout.take())?,
            stderr: Stream::new(self.leader.stderr.take())?,
        })
    }

    pub(in crate::platform) fn leader_state(&self) -> io::Result<LeaderState> {
        Ok(
            match waitid(WaitId::Pid(self.id()), PEEK | WaitIdOptions::STOPPED)? {
                None => LeaderState::Running,
                Some(status) if status.stopped() => LeaderState::Suspended,
                Some(_) => LeaderState::Exited,
            },
        )
    }

    pub(in crate::platform) fn has_succeeded(&self) -> bool {
        let status = waitid(WaitId::Pid(self.id()), PEEK);
        matches!(status, Ok(Some(status)) if status.exit_status() == Some(0))
    }

    /// Kills every process that is still in the group.
    pub(in crate::platform) fn kill(&self) {
        // The leader has not been reaped, so the group's id cannot be anyone else's yet.
        if let Err(error) = kill_process_group(self.id(), Signal::KILL) {
            debug!(%error, "could not kill a process group");
        }
    }

    /// Waits for the leader to exit, and reaps it.
    pub(in crate::platform) fn wait(mut self) -> io::Result<ExitStatus> {
        self.leader.wait()
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }
}

/// The two output streams of a [`ProcessGroup`].
pub(in crate::platform) struct Output {
    pub(in crate::platform) stdout: Stream,
    pub(in crate::platform) stderr: Stream,
}

impl Output {
    /// Waits until a stream has more to read, but no longer than a few milliseconds.
    pub(in crate::platform) fn wait_briefly(&self) {
        let mut pipes = Vec::new();
        for stream in [&self.stdout, &self.stderr] {
            if let Some(pipe) = &stream.pipe {
                pipes.push(PollFd::new(pipe, PollFlags::IN));
            }
        }
        // An error means that a signal has ended the wait early.
        let _ = poll(&mut pipes, Some(&TICK));
    }
}

/// A pipe from a program, and what has been read from it so far.
pub(in crate::platform) struct Stream {
    /// `None` once the pipe has been read to its end.
    pipe: Option<File>,
    pub(in crate::platform) bytes: Vec<u8>,
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Self> {
        let pipe = pipe.map(|pipe| File::from(pipe.into()));
        if let Some(pipe) = &pipe {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        Ok(Self {
            pipe,
            bytes: Vec::new(),
        })
    }

    /// Reads what is waiting in the pipe, until `bytes` is `max_length` long.
    pub(in crate::platform) fn read_available(&mut self, max_length: usize) {
        let Some(pipe) = &mut self.pipe else { return };
        let room = (max_length - self.bytes.len()) as u64;
        match pipe.take(room).read_to_end(&mut self.bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.pipe = None,
        }
    }
}

/// Kills the processes whose environment has `marker`, which is of the form `NAME=value`.
///
/// Does nothing on a system without `/proc`.
pub(crate) fn kill_strays(marker: &str) {
    /// The processes may be forking while they are looked for.
    const MAX_ROUNDS: usize = 50;
    for _ in 0..MAX_ROUNDS {
        let mut has_killed = false;
        for process in readable_entries(Path::new("/proc")) {
            if let Some(pid) = pid_if_marked(&process, marker) {
                has_killed |= kill_process(pid, Signal::KILL).is_ok();
            }
        }
        if !has_killed {
            return;
        }
    }
}

fn pid_if_marked(process: &fs_err::DirEntry, marker: &str) -> Option<Pid> {
    let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
    let environment = fs_err::read(process.path().join("environ")).ok()?;
    let mut variables = environment.split(|byte| *byte == 0);
    variables
        .any(|variable| variable == marker.as_bytes())
        .then_some(pid)
}

/// Returns the files beneath `folder` that any process has open, relative to `folder`.
///
/// Finds none on a system without `/proc`.
pub(crate) fn open_files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for process in readable_entries(Path::new("/proc")) {
        for handle in readable_entries(&process.path().join("fd")) {
            if let Ok(file) = fs_err::read_link(handle.path())
                && let Ok(relative) = file.strip_prefix(folder)
            {
                files.push(relative.to_owned());
            }
        }
    }
    files
}

/// Lists a folder of `/proc`. Errors are normal there: processes end, or belong to other users.
fn readable_entries(folder: &Path) -> Vec<fs_err::DirEntry> {
    match fs_err::read_dir(folder) {
        Ok(entries) => entries.filter_map(Result::ok).collect(),
        Err(_) => Vec::new(),
    }
}
