//! Running a program that may hang, fork or flood its output, and leaving nothing of it behind.

use std::fs::File;
use std::io::{self, Read as _, Seek as _, Write as _};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};

/// Every descendant inherits it, also one that leaves the process group.
const MARK: &str = "SKILLSTOW_PROCESS";
const PEEK: WaitIdOptions =
    WaitIdOptions::EXITED.union(WaitIdOptions::NOHANG).union(WaitIdOptions::NOWAIT);
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };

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

#[derive(Clone, Copy)]
pub(crate) struct Bounds<'a> {
    pub(crate) time: Duration,
    /// Bytes, for each of the two streams.
    pub(crate) output: usize,
    pub(crate) cancellation: &'a Cancellation,
    pub(crate) survivors: Survivors,
}

/// What becomes of the processes that a program has started, once it has succeeded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Survivors {
    Killed,
    /// It may have been run to start a service.
    Spared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Flooded,
    /// It has been stopped, as by reading from the terminal.
    Suspended,
    Cancelled,
}

pub(crate) struct Finished {
    pub(crate) ending: Ending,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
}

struct Stream {
    /// Until its end.
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl Stream {
    fn of(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Self> {
        let pipe = pipe.map(|pipe| File::from(pipe.into()));
        pipe.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
        Ok(Self { pipe, bytes: Vec::new() })
    }

    /// Reads what is there, and says whether that is more than `limit`.
    fn overflows(&mut self, limit: usize) -> bool {
        let room = (limit + 1 - self.bytes.len()) as u64;
        self.pipe.take_if(|pipe| {
            let read = pipe.take(room).read_to_end(&mut self.bytes);
            !read.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        });
        self.bytes.len() > limit
    }
}

/// Runs `command` on `input`. If it fails or is stopped, all that it has started is killed.
pub(crate) fn supervise(
    command: &mut Command,
    input: &[u8],
    bounds: Bounds<'_>,
) -> io::Result<Finished> {
    // A file, so that a program which never reads cannot block the writer.
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input).and_then(|()| stdin.rewind())?;
    let mark = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?.to_string();
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.env(MARK, &mark).process_group(0).spawn()?;
    let watched = watch(&mut child, bounds);
    let has_succeeded = || {
        let status = waitid(WaitId::Pid(Pid::from_child(&child)), PEEK);
        status.is_ok_and(|status| status.is_some_and(|status| status.exit_status() == Some(0)))
    };
    if bounds.survivors == Survivors::Killed || !has_succeeded() {
        // The leader has not been reaped, so the group's id cannot be anyone else's yet.
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        kill_strays(&format!("{MARK}={mark}"));
    }
    let status = child.wait()?;
    let (cut_short, [stdout, stderr]) = watched?;
    Ok(Finished { ending: cut_short.unwrap_or(Ending::Exited(status)), stdout, stderr })
}

fn watch(child: &mut Child, bounds: Bounds<'_>) -> io::Result<(Option<Ending>, [Vec<u8>; 2])> {
    let mut streams = [Stream::of(child.stdout.take())?, Stream::of(child.stderr.take())?];
    let began = Instant::now();
    let cut_short = loop {
        let status = waitid(WaitId::Pid(Pid::from_child(child)), PEEK | WaitIdOptions::STOPPED)?;
        if streams.iter_mut().any(|stream| stream.overflows(bounds.output)) {
            break Some(Ending::Flooded);
        } else if let Some(status) = status {
            break status.stopped().then_some(Ending::Suspended);
        } else if bounds.cancellation.is_requested() {
            break Some(Ending::Cancelled);
        } else if began.elapsed() >= bounds.time {
            break Some(Ending::TimedOut);
        }
        let pipes = streams.iter().filter_map(|stream| stream.pipe.as_ref());
        let mut pipes: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        // A signal only ends the wait early.
        let _ = poll(&mut pipes, Some(&TICK));
    };
    Ok((cut_short, streams.map(|stream| stream.bytes)))
}

/// Kills the processes that have `mark` in their environment, where the system tells that.
pub(crate) fn kill_strays(mark: &str) {
    /// They may be forking while they are looked for.
    const ROUNDS: usize = 50;
    let marked = |entry: fs_err::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let environment = fs_err::read(entry.path().join("environ")).ok()?;
        environment.split(|byte| *byte == 0).any(|pair| pair == mark.as_bytes()).then_some(pid)
    };
    for _ in 0..ROUNDS {
        let strays = fs_err::read_dir("/proc").into_iter().flatten().flatten().filter_map(marked);
        if strays.filter(|pid| kill_process(*pid, Signal::KILL).is_ok()).count() == 0 {
            return;
        }
    }
}

/// Returns the files beneath `folder` that a process has open, where the system tells that.
pub(crate) fn open_files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for process in fs_err::read_dir("/proc").into_iter().flatten().flatten() {
        for handle in fs_err::read_dir(process.path().join("fd")).into_iter().flatten().flatten() {
            if let Ok(file) = fs_err::read_link(handle.path())
                && let Ok(beneath) = file.strip_prefix(folder)
            {
                files.push(beneath.to_owned());
            }
        }
    }
    files
}
