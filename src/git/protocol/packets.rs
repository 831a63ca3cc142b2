//! Reads and writes the packets of git's wire protocol. A packet begins with its length in four hex
//! digits, which count themselves. The lengths 0, 1 and 2 are markers.

use std::process::Command;
use std::time::Duration;

use crate::git::command::Git;
use crate::git::watched::{Event, Watched, silence_error};
use crate::util::error::{Error, Result};

/// The most of the program's standard error that is kept for a message.
const MAX_STDERR: usize = 16 << 10;

/// Packets that are to be sent together.
#[derive(Default)]
pub(super) struct Message(Vec<u8>);

impl Message {
    pub(super) fn line(&mut self, text: &str) {
        self.0
            .extend(format!("{:04x}{text}\n", text.len() + 5).bytes());
    }

    /// Ends a section.
    pub(super) fn delimiter(&mut self) {
        self.0.extend(b"0001");
    }

    /// Ends a list or a request.
    pub(super) fn flush(&mut self) {
        self.0.extend(b"0000");
    }
}

/// The program that is connected to a remote, such as ssh. The methods take the `git` that it was
/// started for, to word their errors.
pub(super) struct Packets {
    process: Watched,
    /// What has been received. The bytes before `position` have been read.
    received: Vec<u8>,
    position: usize,
    stderr: Vec<u8>,
    /// How long the remote may stay silent, or `None` while a person may be typing a password.
    pub(super) timeout: Option<Duration>,
}

impl Packets {
    pub(super) fn start(command: Command, timeout: Option<Duration>) -> Result<Self> {
        Ok(Self {
            process: Watched::start(command)?,
            received: Vec::new(),
            position: 0,
            stderr: Vec::new(),
            timeout,
        })
    }

    pub(super) fn send(&self, message: Message) {
        self.process.write(message.0);
    }

    /// Sends a line to a remote helper, and returns the line that it answers with.
    pub(super) fn ask_helper(&mut self, git: &Git, command: &str) -> Result<Vec<u8>> {
        self.process.write(format!("{command}\n").into_bytes());
        let mut answer = Vec::new();
        loop {
            match self.read_bytes(git, 1)? {
                b"\n" => return Ok(answer),
                byte => answer.extend(byte),
            }
        }
    }

    /// Reads the next packet that has data. Returns `None` at the marker that ends a list.
    pub(super) fn read(&mut self, git: &Git) -> Result<Option<Vec<u8>>> {
        loop {
            let digits = String::from_utf8_lossy(self.read_bytes(git, 4)?).into_owned();
            let data = match usize::from_str_radix(&digits, 16) {
                Ok(0) => return Ok(None),
                // These mark the ends of a section and of a response, which the data shows too.
                Ok(1 | 2) => continue,
                Ok(length @ 4..) => self.read_bytes(git, length - 4)?,
                _ => return Err(unexpected(git, &digits)),
            };
            if let Some(message) = data.strip_prefix(b"ERR ") {
                return Err(remote_error(git, message));
            }
            return Ok(Some(data.to_vec()));
        }
    }

    /// Like [`Self::read`], for a packet that is a line of text.
    pub(super) fn read_line(&mut self, git: &Git) -> Result<Option<String>> {
        let packet = self.read(git)?;
        Ok(packet.map(|data| String::from_utf8_lossy(&data).trim_end().into()))
    }

    fn read_bytes(&mut self, git: &Git, count: usize) -> Result<&[u8]> {
        while self.received.len() - self.position < count {
            match self.process.next(self.timeout)? {
                Event::Stdout(bytes) => {
                    self.received.drain(..self.position);
                    self.position = 0;
                    self.received.extend(bytes);
                }
                Event::Stderr(bytes) if self.stderr.len() < MAX_STDERR => self.stderr.extend(bytes),
                Event::Stderr(_) => {}
                Event::Exited(_) if self.stderr.is_empty() => {
                    return Err(git.failure(b"the remote end hung up"));
                }
                Event::Exited(_) => return Err(git.failure(&self.stderr)),
                Event::Silence => {
                    self.process.kill();
                    return Err(silence_error(
                        &git.place(),
                        self.timeout.unwrap_or_default(),
                    ));
                }
            }
        }
        self.position += count;
        Ok(&self.received[self.position - count..self.position])
    }
}

/// Returns the error for a failure that the server has reported.
pub(super) fn remote_error(git: &Git, message: &[u8]) -> Error {
    git.failure(&[b"remote error: ", message].concat())
}

/// Returns the error for an answer that the protocol does not allow.
pub(super) fn unexpected(git: &Git, answer: &str) -> Error {
    git.failure(format!("protocol error: the server sent {answer:.80?}").as_bytes())
}
