//! Starts a program in a process group of its own, reads its pipes without blocking, and kills
//! whatever it has started.

use std::fs::File;
use std::io::{self, Read as _};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt as _;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tracing::debug;

use super::other_processes::has_procfs;
use crate::platform::shared::LeaderState;

/// Asks how a child has ended, without waiting for it or reaping it.
const PEEK: WaitIdOptions = WaitIdOptions::EXITED
    .union(WaitIdOptions::NOHANG)
    .union(WaitIdOptions::NOWAIT);
/// The longest that [`Output::wait_briefly`] waits.
const TICK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 10_000_000,
};

/// A running program, which is the leader, and the processes that it starts.
pub(in crate::platform) struct ProcessGroup {
    leader: Child,
    /// See [`start_watchdog`].
    watchdog: Option<Child>,
}

impl ProcessGroup {
    /// Starts `command` with its output and errors piped.
    pub(in crate::platform) fn spawn(command: &mut Command) -> io::Result<Self> {
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        let leader = command.spawn()?;
        let mut watchdog = None;
        if !has_procfs() {
            // This fails if the group has ended already, and then there is nothing to watch.
            watchdog = start_watchdog(&leader)
                .inspect_err(|error| debug!(%error, "could not start a watchdog"))
                .ok();
        }
        Ok(Self { leader, watchdog })
    }

    pub(in crate::platform) fn take_output(&mut self) -> io::Result<Output> {
        Ok(Output {
            stdout: Stream::new(self.leader.stdout.take())?,
            stderr: Stream::new(self.leader.stderr.take())?,
        })
    }

    pub(in crate::platform) fn leader_state(&mut self) -> io::Result<LeaderState> {
        Ok(
            match waitid(WaitId::Pid(self.id()), PEEK | WaitIdOptions::STOPPED)? {
                None => LeaderState::Running,
                Some(status) if status.stopped() => LeaderState::Suspended,
                Some(_) => LeaderState::Exited,
            },
        )
    }

    pub(in crate::platform) fn has_succeeded(&mut self) -> bool {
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

    /// Waits for the leader to exit. Any process that has not been killed by then goes on running.
    pub(in crate::platform) fn wait(mut self) -> io::Result<ExitStatus> {
        if let Some(mut watchdog) = self.watchdog.take() {
            watchdog.kill()?;
            watchdog.wait()?;
        }
        self.leader.wait()
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }
}

/// Starts a shell in the group of `leader` that kills the whole group if this process dies. It waits on
/// a pipe, which the system closes then.
///
/// Where there is `/proc`, a later command finds such processes by their variables. macOS hides the
/// variables of its own programs, such as the shell, so there they must not be left at all.
fn start_watchdog(leader: &Child) -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", "read _; kill -KILL 0"])
        .process_group(Pid::from_child(leader).as_raw_nonzero().get())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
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

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt as _;

    use super::*;

    #[test]
    fn the_watchdog_kills_the_group_once_its_pipe_is_closed() {
        let mut leader = Command::new("sleep")
            .arg("600")
            .process_group(0)
            .spawn()
            .unwrap();
        let mut watchdog = start_watchdog(&leader).unwrap();
        assert!(leader.try_wait().unwrap().is_none());
        // This is what the system does when skillstow dies.
        drop(watchdog.stdin.take());
        assert_eq!(leader.wait().unwrap().signal(), Some(Signal::KILL.as_raw()));
        watchdog.wait().unwrap();
    }
}
