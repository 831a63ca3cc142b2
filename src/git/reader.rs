//! Streams objects out of `git cat-file --batch`, with one process for each thread that reads.

use std::io::{self, BufRead as _, BufReader, Read, Write as _};
use std::process::{Child, ChildStdin, ChildStdout};

use parking_lot::Mutex;

use super::command::Git;

/// A pool of `cat-file` processes for one repository.
#[derive(Default)]
pub(crate) struct Readers {
    idle: Mutex<Vec<Process>>,
}

impl Readers {
    /// Returns a reader for the bytes of the object `id`, and its size.
    pub(crate) fn open(&self, git: &Git, id: &str) -> io::Result<(BlobReader<'_>, u64)> {
        let idle = self.idle.lock().pop();
        let mut process = match idle {
            Some(process) => process,
            None => Process::start(git)?,
        };
        process.requests.write_all(format!("{id}\n").as_bytes())?;
        // The reply begins with the line `ID TYPE SIZE`, or is only `ID missing`.
        let mut header = String::new();
        process.replies.read_line(&mut header)?;
        let size = header
            .trim_end()
            .rsplit_once(' ')
            .and_then(|(_, size)| size.parse().ok());
        let size = size.ok_or_else(damaged)?;
        Ok((
            BlobReader {
                readers: self,
                process: Some(process),
                remaining: size,
            },
            size,
        ))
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
        let arguments = ["-c", "core.bigFileThreshold=8m", "cat-file", "--batch"];
        let mut child = git.start(&arguments).map_err(io::Error::other)?;
        let requests = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let replies = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            child,
            requests,
            replies: BufReader::with_capacity(64 << 10, replies),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The process only reads, and may be in the middle of a blob that nobody wants.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Reads one object. Dropping it returns its process to the pool.
pub(crate) struct BlobReader<'a> {
    readers: &'a Readers,
    process: Option<Process>,
    remaining: u64,
}

impl Read for BlobReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.remaining == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let Some(process) = &mut self.process else {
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
    /// A process is used again only if its whole reply, which ends in a newline, has been read.
    fn drop(&mut self) {
        if self.remaining == 0
            && let Some(mut process) = self.process.take()
            && process.replies.read_exact(&mut [0]).is_ok()
        {
            self.readers.idle.lock().push(process);
        }
    }
}
