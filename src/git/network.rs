//! Runs the git commands that contact a remote, with a time limit on silence and with one prompt at
//! a time.

use std::process::Output;
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice as _;

use super::command::{Git, Prompts};
use super::connections::Connections;
use super::watched::{Event, Watched, silence_error};
use crate::net::proxy::hosts_without_proxy;
use crate::util::environment::Environment;
use crate::util::error::{Cause, Error, ErrorKind, Result};
use crate::util::progress::Progress;

/// The arguments with which every `git fetch` begins. Its reports of progress show that a slow
/// transfer is still going on.
pub(crate) const FETCH: [&str; 4] = ["fetch", "--progress", "--no-tags", "--no-write-fetch-head"];

/// This is longer than for a download, since a server may first have to pack a large repository.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// How the current command may reach git remotes.
#[derive(Clone)]
pub(crate) struct Network {
    pub(super) environment: Arc<Environment>,
    pub(super) connections: Arc<Connections>,
    pub(super) progress: Arc<dyn Progress>,
    /// Whether git and ssh may ask for credentials.
    may_prompt: bool,
    /// How long a remote may stay silent.
    pub(super) timeout: Duration,
}

impl Network {
    pub(crate) fn new(
        environment: &Environment,
        connections: Arc<Connections>,
        progress: Arc<dyn Progress>,
        may_prompt: bool,
    ) -> Result<Self> {
        let timeout = environment.seconds("SKILLSTOW_HTTP_TIMEOUT")?;
        Ok(Self {
            environment: Arc::new(environment.clone()),
            connections,
            progress,
            may_prompt,
            timeout: timeout
                .unwrap_or(DEFAULT_TIMEOUT)
                .max(Duration::from_secs(1)),
        })
    }

    /// Returns the variables that keep git's requests to this machine away from proxies, and make it
    /// give up on a web server that stays silent.
    pub(crate) fn variables(&self) -> Vec<(&'static str, String)> {
        vec![
            // Git prefers this name to `NO_PROXY`, and applies it to the setting `http.proxy` too.
            ("no_proxy", hosts_without_proxy(&self.environment)),
            ("GIT_HTTP_LOW_SPEED_LIMIT", "1".into()),
            (
                "GIT_HTTP_LOW_SPEED_TIME",
                self.timeout.as_secs().to_string(),
            ),
        ]
    }

    /// Runs a git command that contacts `remote`, which is a name or a URL, and returns its output.
    pub(crate) fn run(
        &self,
        git: &Git,
        remote: &str,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        self.prompting_if_needed(|prompts| {
            let mut command = git.command_with(prompts, arguments);
            // The trace of the packets shows when the remote has last said something.
            command
                .env("GIT_TRACE_PACKET", "2")
                .env("GIT_TRACE_BARE", "1");
            let mut process = Watched::start(command)?;
            process.write(input.to_vec());
            process.close_input();
            git.check(
                arguments,
                self.collect_output(git, remote, process, prompts)?,
            )
        })
    }

    /// Waits for `process` to exit, and kills it if the remote stays silent.
    fn collect_output(
        &self,
        git: &Git,
        remote: &str,
        mut process: Watched,
        prompts: Prompts,
    ) -> Result<Output> {
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        // Credentials are asked for before the first packet.
        let mut may_be_prompting = prompts == Prompts::Allowed;
        loop {
            match process.next((!may_be_prompting).then_some(self.timeout))? {
                Event::Stdout(bytes) => stdout.extend(bytes),
                Event::Stderr(bytes) => {
                    may_be_prompting &= !bytes.contains_str("packet:");
                    stderr.extend(bytes);
                }
                Event::Exited(status) => {
                    return Ok(Output {
                        status,
                        stdout,
                        stderr,
                    });
                }
                // Over HTTP git has a limit of its own, and may download without a word.
                Event::Silence if is_http(git, remote) => {}
                Event::Silence => {
                    process.kill();
                    return Err(silence_error(&git.place(), self.timeout));
                }
            }
        }
    }

    /// Calls `attempt` without prompts, so that many can run at once and silence can only be the
    /// remote's. If that fails and a person is there, calls it again with the terminal to itself.
    pub(super) fn prompting_if_needed<T>(
        &self,
        mut attempt: impl FnMut(Prompts) -> Result<T>,
    ) -> Result<T> {
        if !self.may_prompt {
            return attempt(Prompts::Never);
        }
        match attempt(Prompts::Deferred) {
            Err(error) if may_pass_on_retry(&error) => {}
            result => return result,
        }
        let _terminal = self.connections.terminal.lock();
        self.progress.pause();
        let result = attempt(Prompts::Allowed);
        self.progress.resume();
        result
    }
}

/// Whether asking in another way might help. It does not if the remote lacks what was asked for, or
/// does not answer at all.
pub(super) fn may_pass_on_retry(error: &Error) -> bool {
    error.kind() == ErrorKind::SourceUnavailable && error.cause() != Cause::Silence
}

fn is_http(git: &Git, remote: &str) -> bool {
    git.line(&["ls-remote", "--get-url", "--", remote])
        .is_ok_and(|url| url.starts_with("http://") || url.starts_with("https://"))
}
