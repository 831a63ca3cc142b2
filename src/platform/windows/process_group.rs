//! Starts a program in a job, reads its pipes without blocking, and kills whatever it has started.
//!
//! A job holds a process and all its descendants. It is set to kill them when its handle is closed,
//! which the system does even if this process is killed.

use std::fs::File;
use std::io::{self, Read as _};
use std::os::windows::io::OwnedHandle;
use std::os::windows::process::CommandExt as _;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::ptr::{null, null_mut};
use std::time::Duration;

use tracing::debug;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME,
};

use super::win32::{check, own, raw};
use crate::platform::shared::LeaderState;

/// A running program, which is the leader, and the processes that it starts.
pub(in crate::platform) struct ProcessGroup {
    leader: Child,
    job: OwnedHandle,
}

impl ProcessGroup {
    /// Starts `command` with its output and errors piped.
    pub(in crate::platform) fn spawn(command: &mut Command) -> io::Result<Self> {
        // SAFETY: the call takes no name and no attributes, and returns a new handle.
        let job = unsafe { own(CreateJobObjectW(null(), null()))? };
        set_limits(&job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;

        // The program starts suspended, so that it can start nothing before it is in the job. In a
        // group of its own, it does not get the Ctrl-C that is meant for us.
        command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP);
        let mut leader = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        // SAFETY: both handles are open.
        let assigned = check(unsafe { AssignProcessToJobObject(raw(&job), raw(&leader)) });
        if let Err(error) = assigned.and_then(|()| resume(leader.id())) {
            leader.kill()?;
            return Err(error);
        }
        Ok(Self { leader, job })
    }

    pub(in crate::platform) fn take_output(&mut self) -> io::Result<Output> {
        Ok(Output {
            stdout: Stream::new(self.leader.stdout.take()),
            stderr: Stream::new(self.leader.stderr.take()),
        })
    }

    pub(in crate::platform) fn leader_state(&mut self) -> io::Result<LeaderState> {
        let has_exited = self.leader.try_wait()?.is_some();
        Ok(if has_exited {
            LeaderState::Exited
        } else {
            LeaderState::Running
        })
    }

    pub(in crate::platform) fn has_succeeded(&mut self) -> bool {
        matches!(self.leader.try_wait(), Ok(Some(status)) if status.success())
    }

    /// Kills every process in the job.
    pub(in crate::platform) fn kill(&self) {
        // SAFETY: the handle is open.
        if let Err(error) = check(unsafe { TerminateJobObject(raw(&self.job), 1) }) {
            debug!(%error, "could not kill a job");
        }
    }

    /// Waits for the leader to exit. Any process that has not been killed by then goes on running.
    pub(in crate::platform) fn wait(mut self) -> io::Result<ExitStatus> {
        let status = self.leader.wait()?;
        set_limits(&self.job, 0)?;
        Ok(status)
    }
}

fn set_limits(job: &OwnedHandle, flags: JOB_OBJECT_LIMIT) -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let size = size_of_val(&limits) as u32;
    // SAFETY: the handle is open, and the call gets the structure that it asks for.
    check(unsafe {
        SetInformationJobObject(
            raw(job),
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size,
        )
    })
}

/// Resumes a process that was started suspended. The standard library does not hand out its only
/// thread, so that is looked up among all threads.
fn resume(process_id: u32) -> io::Result<()> {
    let mut entry = THREADENTRY32 {
        dwSize: size_of::<THREADENTRY32>() as u32,
        ..Default::default()
    };
    // SAFETY: each handle is new when it is taken over, and `entry` states its own size.
    unsafe {
        let threads = own(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0))?;
        check(Thread32First(raw(&threads), &mut entry))?;
        while entry.th32OwnerProcessID != process_id {
            check(Thread32Next(raw(&threads), &mut entry))?;
        }
        let thread = own(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))?;
        if ResumeThread(raw(&thread)) == u32::MAX {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// The two output streams of a [`ProcessGroup`].
pub(in crate::platform) struct Output {
    pub(in crate::platform) stdout: Stream,
    pub(in crate::platform) stderr: Stream,
}

impl Output {
    /// Waits a few milliseconds, unless a stream has more to read.
    pub(in crate::platform) fn wait_briefly(&self) {
        if self.stdout.available() == 0 && self.stderr.available() == 0 {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

/// A pipe from a program, and what has been read from it so far.
pub(in crate::platform) struct Stream {
    pipe: Option<File>,
    pub(in crate::platform) bytes: Vec<u8>,
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedHandle>>) -> Self {
        Self {
            pipe: pipe.map(|pipe| File::from(pipe.into())),
            bytes: Vec::new(),
        }
    }

    /// Returns how many bytes can be read without waiting. That is 0 once the pipe is closed.
    fn available(&self) -> usize {
        let Some(pipe) = &self.pipe else { return 0 };
        let mut count = 0;
        // SAFETY: the handle is open, and the call writes only to `count`.
        unsafe { PeekNamedPipe(raw(pipe), null_mut(), 0, null_mut(), &mut count, null_mut()) };
        count as usize
    }

    /// Reads what is waiting in the pipe, until `bytes` is `max_length` long.
    pub(in crate::platform) fn read_available(&mut self, max_length: usize) {
        let count = self.available().min(max_length - self.bytes.len());
        if let Some(pipe) = &mut self.pipe
            && pipe
                .take(count as u64)
                .read_to_end(&mut self.bytes)
                .is_err()
        {
            self.pipe = None;
        }
    }
}
