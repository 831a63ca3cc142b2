//! Streaming blobs out of `git cat-file --batch`, one process for each thread that reads.

use std::io::{self, BufRead as _, BufReader, Read, Write as _};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use parking_lot::Mutex;

use super::command::Git;

#[derive(Default)]
pub(crate) struct Readers {
    idle: Mutex<Vec<Process>>,
}

impl Readers {
    /// An object's bytes and size.
    pub(crate) fn open(&self, git: &Git, id: &str) -> io::Result<(BlobReader<'_>, u64)> {
        let idle = self.idle.lock().pop();
        let mut process = idle.map_or_else(|| Process::start(git), Ok)?;
        process.requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        process.replies.read_line(&mut header)?;
        let size = header.trim_end().rsplit_once(' ').and_then(|(_, size)| size.parse().ok());
        let size = size.ok_or_else(damaged)?;
        Ok((BlobReader { readers: self, process: Some(process), remaining: size }, size))
    }
}

fn damaged() -> io::Error {
    io::Error::other("git cannot read it from its repository")
}

struct Process {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Process {
    fn start(git: &Git) -> io::Result<Self> {
        // Without a low threshold, git would hold each large blob in memory whole.
        let mut command = git.command(&["-c", "core.bigFileThreshold=8m", "cat-file", "--batch"]);
        let mut child = Git::spawn(command.stderr(Stdio::null())).map_err(io::Error::other)?;
        let (requests, replies) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, requests, replies: BufReader::with_capacity(64 << 10, replies) })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It only reads, and may be in the middle of a blob that nobody wants.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) struct BlobReader<'a> {
    readers: &'a Readers,
    process: Option<Process>,
    remaining: u64,
}

impl Read for BlobReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(process) =
            self.process.as_mut().filter(|_| self.remaining > 0 && !buffer.is_empty())
        else {
            return Ok(0);
        };
        match process.replies.by_ref().take(self.remaining).read(buffer)? {
            0 => Err(damaged()),
            count => {
                self.remaining -= count as u64;
                Ok(count)
            }
        }
    }
}

impl Drop for BlobReader<'_> {
    /// A process serves again only if its whole reply, which ends in a newline, has been read.
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take().filter(|_| self.remaining == 0)
            && process.replies.read_exact(&mut [0]).is_ok()
        {
            self.readers.idle.lock().push(process);
        }
    }
}
