//! Running `git`, whatever repository the user is in.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::net::proxy::hosts_without_proxy;
use crate::platform::git::{INHERITED, read_in};
use crate::source::{GitUrl, scrub};
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};

const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "fetch.recurseSubmodules=no",
    "fetch.writeCommitGraph=false",
    "gc.auto=0",
    "maintenance.auto=false",
    // One pack is written much faster than many loose objects.
    "fetch.unpackLimit=1",
];

pub(crate) struct Git {
    pub(crate) repository: PathBuf,
    /// Given as `origin` on each call, so that credentials never reach a file.
    pub(crate) url: Option<GitUrl>,
    pub(crate) may_prompt: bool,
    /// From [`network_variables`], if this git may contact a remote.
    pub(crate) variables: Vec<(&'static str, String)>,
}

/// The variables that keep git's requests to this machine away from proxies, and make it give up
/// on a web server that stays silent.
pub(crate) fn network_variables(environment: &Environment) -> Result<Vec<(&'static str, String)>> {
    // Longer than for a download, since a server may first have to pack a large repository.
    const SILENCE: Duration = Duration::from_secs(120);
    let silence = environment.seconds("SKILLSTOW_HTTP_TIMEOUT")?.unwrap_or(SILENCE);
    Ok(vec![
        // Git prefers this name to `NO_PROXY`, and applies it to the setting `http.proxy` too.
        ("no_proxy", hosts_without_proxy(environment)),
        ("GIT_HTTP_LOW_SPEED_LIMIT", "1".into()),
        ("GIT_HTTP_LOW_SPEED_TIME", silence.as_secs().max(1).to_string()),
    ])
}

impl Git {
    /// The repository that `folder` is in, to read from, and the folder's path in it.
    pub(crate) fn around(folder: &Path) -> Option<(Self, String)> {
        let text = Self::ask_in(folder, &["rev-parse", "--absolute-git-dir", "--show-prefix"])?;
        let (repository, prefix) = text.split_once('\n')?;
        Some((
            Self {
                repository: repository.into(),
                url: None,
                may_prompt: false,
                variables: Vec::new(),
            },
            prefix.trim_end_matches('\n').into(),
        ))
    }

    /// Whether `folder` is in a repository that would leave it out of commits.
    pub(crate) fn ignores(folder: &Path) -> bool {
        Self::ask_in(folder, &["check-ignore", "--quiet", "."]).is_some()
    }

    /// The version from which both sides of a conflict in a file of `folder` have come.
    pub(crate) fn merge_base_of(folder: &Path, name: &str) -> Option<String> {
        Self::ask_in(folder, &["cat-file", "blob", &format!(":1:./{name}")])
    }

    /// The answer of a git that only reads, in the user's own checkout.
    fn ask_in(folder: &Path, arguments: &[&str]) -> Option<String> {
        String::from_utf8(read_in(folder, arguments)?).ok()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.arg("--git-dir").arg(&self.repository);
        self.prepare(command, arguments)
    }

    /// Like [`Self::command`], where the repository is the root of a person's own checkout.
    pub(crate) fn in_work_tree(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(["-c", "core.fsmonitor=false", "-C"]).arg(&self.repository);
        let mut command = self.prepare(command, arguments);
        // Theirs may be a partial clone.
        command.env_remove("GIT_NO_LAZY_FETCH").env("GIT_OPTIONAL_LOCKS", "0");
        command
    }

    fn prepare(&self, mut command: Command, arguments: &[&str]) -> Command {
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        if let Some(url) = &self.url {
            command.arg("-c").arg(format!("remote.origin.url={}", url.expose()));
        }
        command.args(arguments);
        for variable in INHERITED {
            command.env_remove(variable);
        }
        // Messages are matched on, and a missing blob must be an error, not a round trip.
        command.env("LC_ALL", "C").env("GIT_NO_LAZY_FETCH", "1");
        command.envs(self.variables.iter().cloned());
        if !self.may_prompt {
            command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
            // ssh asks on `/dev/tty` even without standard input, unless it has a program to ask.
            command.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn spawn(command: &mut Command) -> Result<Child> {
        command.spawn().map_err(|error| {
            Error::new(
                ErrorKind::SourceUnavailable,
                format!("cannot run `git`: {error}"),
                "install git, and put it on `PATH`",
            )
        })
    }

    /// Runs git to its end, and returns its output.
    pub(crate) fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.finish(self.command(arguments), input)
    }

    pub(crate) fn finish(&self, mut command: Command, input: &[u8]) -> Result<Vec<u8>> {
        let mut child = Self::spawn(&mut command)?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // If git stops reading, its exit status tells why.
            scope.spawn(move || {
                stdin.map_or(io::Result::Ok(()), |mut stdin| stdin.write_all(input))
            });
            child.wait_with_output()
        })?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output.stderr)) }
    }

    /// Runs git for the one line that it prints.
    pub(crate) fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"")?).trim().to_owned())
    }

    /// The remote, or else the repository.
    pub(crate) fn place(&self) -> String {
        self.url.as_ref().map_or_else(|| self.repository.display().to_string(), GitUrl::to_string)
    }

    /// Runs git on a file as its input.
    pub(crate) fn feed(&self, arguments: &[&str], input: std::fs::File) -> Result<()> {
        let output = Self::spawn(self.command(arguments).stdin(input))?.wait_with_output()?;
        if output.status.success() { Ok(()) } else { Err(self.failure(&output.stderr)) }
    }

    fn failure(&self, stderr: &[u8]) -> Error {
        let said = String::from_utf8_lossy(stderr);
        let said =
            self.url.as_ref().map_or_else(|| said.to_string(), |url| scrub(url.expose(), &said));
        let place = self.place();
        let lines = said
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("warning:"));
        let cause: Vec<_> = lines.take(3).map(|line| line.trim_start_matches("fatal: ")).collect();
        let message = format!("git failed on `{place}`: {}", cause.join("; "));
        if said.contains("couldn't find remote ref") || said.contains("not our ref") {
            return Error::not_found(
                message,
                "name an existing branch, tag or full commit id after `#`",
            );
        }
        Error::new(
            ErrorKind::SourceUnavailable,
            message,
            format!(
                "check the address and your access with `git ls-remote {place}`; a folder is written `./folder`"
            ),
        )
    }
}
