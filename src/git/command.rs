//! Builds and runs git commands, unaffected by whatever repository the user is in.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use itertools::Itertools as _;
use tracing::debug;

use super::id::{CommitId, ObjectFormat};
use super::url::{GitUrl, scrub, without_credentials};
use crate::platform::conventions::PathText as _;
use crate::platform::other_processes::detach_from_terminal;
use crate::util::error::{Cause, Error, ErrorKind, Result};

/// Settings that override the user's, so that a command does nothing besides what it is run for.
const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    // Git for Windows otherwise fails at a path of more than 260 characters.
    "core.longpaths=true",
    "fetch.recurseSubmodules=no",
    "fetch.writeCommitGraph=false",
    "gc.auto=0",
    "maintenance.auto=false",
    // One pack is written much faster than many loose objects.
    "fetch.unpackLimit=1",
];

/// The variables that git sets inside hooks and aliases. If they were inherited, they would point
/// our commands at the user's repository.
const REPOSITORY_VARIABLES: [&str; 12] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// How git and its servers say that a remote lacks a ref or a commit, or will not give it out.
const NOT_FOUND_MESSAGES: [&str; 5] = [
    "couldn't find remote ref",
    "not our ref",
    "unadvertised object",
    // Dumb HTTP.
    "Cannot obtain needed object",
    // JGit, which serves Gerrit. It says "want ID not valid".
    "remote error: want ",
];

/// The failures that callers act on, by the words with which git and its servers report them.
const CAUSES: [(&str, Cause); 4] = [
    ("fatal: not a git repository", Cause::NoRepository),
    ("unadvertised object", Cause::UnadvertisedObject),
    ("dumb http transport", Cause::DumbHttp),
    // Each kind of server has its own sentence for this. The space keeps an address from matching.
    (" filter", Cause::FilterRefused),
];

pub(super) const MISSING_REF_HINT: &str = "name an existing branch, tag or commit after `#`";

/// Runs git on one repository.
///
/// Create it with [`Self::at_git_dir`] or [`Self::in_work_tree`], and call [`Self::run`] or
/// [`Self::line`]. A command that fails gives an error which quotes git, without credentials.
/// A command that contacts a remote is run through [`super::Network`].
pub(crate) struct Git {
    /// The git directory or the work tree, as `path_kind` says.
    pub(crate) repository: PathBuf,
    path_kind: PathKind,
    /// The URL of `origin`. It is passed on each command line, so that its credentials never reach
    /// a file.
    pub(super) origin: Option<GitUrl>,
    /// Whether a command may ask the user for something, such as the passphrase of a signing key.
    pub(crate) may_prompt: bool,
    /// Extra environment variables.
    pub(crate) variables: Vec<(&'static str, String)>,
}

enum PathKind {
    GitDir,
    WorkTree,
}

/// Whether git and ssh may ask for credentials.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prompts {
    Allowed,
    /// Nobody is there to answer. A program that supplies credentials is still asked.
    Never,
    /// A person is there, but this attempt must fail in place of asking them.
    Deferred,
}

impl Git {
    /// Works on the objects and refs in `git_dir`. A missing object is an error, and is never
    /// fetched on demand.
    pub(crate) fn at_git_dir(git_dir: impl Into<PathBuf>) -> Self {
        Self::new(git_dir.into(), PathKind::GitDir)
    }

    /// Works in `folder`, which is in a work tree of the user's.
    pub(crate) fn in_work_tree(folder: impl Into<PathBuf>) -> Self {
        Self::new(folder.into(), PathKind::WorkTree)
    }

    fn new(repository: PathBuf, path_kind: PathKind) -> Self {
        Self {
            repository,
            path_kind,
            origin: None,
            may_prompt: false,
            variables: Vec::new(),
        }
    }

    /// Makes the remote `origin` stand for `url`.
    pub(crate) fn with_origin(self, url: GitUrl) -> Self {
        Self {
            origin: Some(url),
            ..self
        }
    }

    /// Names the remote, or else the repository, for a message.
    pub(crate) fn place(&self) -> String {
        match &self.origin {
            Some(url) => url.to_string(),
            None => self.repository.with_slashes(),
        }
    }

    /// Runs git on `input`, and returns its output.
    pub(crate) fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.run_with_index(None, arguments, input)
    }

    /// Like [`Self::run`], with the file `index` in place of the repository's own index.
    pub(crate) fn run_with_index(
        &self,
        index: Option<&Path>,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        let mut command = self.command(arguments);
        if let Some(index) = index {
            command.env("GIT_INDEX_FILE", index);
        }
        let mut child = spawn(&mut command)?;
        let output = std::thread::scope(|scope| {
            if let Some(mut stdin) = child.stdin.take()
                && !input.is_empty()
            {
                // If git stops reading, its exit status tells why.
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })?;
        self.check(arguments, output)
    }

    /// Runs git without input, and returns its output as trimmed text.
    pub(crate) fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments, b"")?)
            .trim()
            .to_owned())
    }

    /// Runs git with a file as its input.
    pub(crate) fn feed(&self, arguments: &[&str], input: std::fs::File) -> Result<()> {
        let output = spawn(self.command(arguments).stdin(input))?.wait_with_output()?;
        self.check(arguments, output)?;
        Ok(())
    }

    /// Starts a git that keeps running, with pipes to its input and output.
    pub(super) fn start(&self, arguments: &[&str]) -> Result<Child> {
        debug!(repository = %self.place(), arguments = masked(arguments), "started git");
        spawn(self.command(arguments).stderr(Stdio::null()))
    }

    /// Returns the commit that `revision` names in the repository.
    pub(crate) fn resolve_commit(&self, revision: &str) -> Result<CommitId> {
        let commit = format!("{revision}^{{commit}}");
        let id = self.line(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])?;
        Ok(CommitId::from_output(&id))
    }

    /// Returns the format of the repository's objects.
    pub(crate) fn object_format(&self) -> ObjectFormat {
        match self.line(&["rev-parse", "--show-object-format"]) {
            Ok(name) if name == ObjectFormat::Sha256.name() => ObjectFormat::Sha256,
            _ => ObjectFormat::Sha1,
        }
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let prompts = if self.may_prompt {
            Prompts::Allowed
        } else {
            Prompts::Never
        };
        self.command_with(prompts, arguments)
    }

    /// Builds a command whose three standard streams are pipes.
    pub(super) fn command_with(&self, prompts: Prompts, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        match self.path_kind {
            PathKind::GitDir => {
                command.arg("--git-dir").arg(&self.repository);
                command.env("GIT_NO_LAZY_FETCH", "1");
            }
            PathKind::WorkTree => {
                command
                    .args(["-c", "core.fsmonitor=false", "-C"])
                    .arg(&self.repository);
                // The user's repository may be a partial clone.
                command.env_remove("GIT_NO_LAZY_FETCH");
                // Otherwise `status` would write the index.
                command.env("GIT_OPTIONAL_LOCKS", "0");
            }
        }
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        if let Some(url) = &self.origin {
            command
                .arg("-c")
                .arg(format!("remote.origin.url={}", url.expose()));
        }
        command.args(arguments);

        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        // `failure` matches on git's messages, so they must be in English.
        command.env("LC_ALL", "C");
        // A clone of an empty remote that names no format would otherwise get the user's default.
        if let PathKind::GitDir = self.path_kind {
            command.env("GIT_DEFAULT_HASH", "sha1");
        }
        command.envs(self.variables.iter().cloned());
        if prompts != Prompts::Allowed {
            command
                .env("GIT_TERMINAL_PROMPT", "0")
                .env("GCM_INTERACTIVE", "never");
            // ssh asks on `/dev/tty` even without standard input, unless it has a program to ask.
            command
                .env("SSH_ASKPASS_REQUIRE", "force")
                .env("SSH_ASKPASS", "false");
        }
        if prompts == Prompts::Deferred {
            // An empty name also switches off `core.askPass`, which would open a window.
            command.env("GIT_ASKPASS", "");
            detach_from_terminal(&mut command);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Logs a command that has ended, and returns its output if it has succeeded.
    pub(super) fn check(&self, arguments: &[&str], output: Output) -> Result<Vec<u8>> {
        debug!(
            repository = %self.place(),
            arguments = masked(arguments),
            status = output.status.code(),
            "ran git"
        );
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(self.failure(&output.stderr))
        }
    }

    /// Turns what git has written to standard error into an error.
    pub(super) fn failure(&self, stderr: &[u8]) -> Error {
        let mut stderr = String::from_utf8_lossy(stderr).into_owned();
        if let Some(url) = &self.origin {
            stderr = scrub(url.expose(), &stderr);
        }
        let summary = stderr
            .lines()
            // A progress display rewrites its line after a carriage return.
            .filter_map(|line| line.trim().rsplit('\r').next())
            .filter(|line| !is_chatter(line))
            .take(3)
            .map(|line| line.trim_start_matches("fatal: "))
            .join("; ");

        let place = self.place();
        let message = format!("git failed on `{place}`: {summary}");
        let cause = CAUSES
            .iter()
            .find(|(words, _)| stderr.contains(words))
            .map_or(Cause::Other, |(_, cause)| *cause);
        if NOT_FOUND_MESSAGES.iter().any(|text| stderr.contains(text)) {
            return Error::not_found(message, MISSING_REF_HINT).with_cause(cause);
        }
        let hint = format!(
            "check the address and your access with `git ls-remote {place}`; a folder is \
             written `./folder`"
        );
        Error::new(ErrorKind::SourceUnavailable, message, hint).with_cause(cause)
    }
}

/// Whether a line of git's standard error is a warning, a trace or a report of progress.
fn is_chatter(line: &str) -> bool {
    line.is_empty()
        || line.starts_with("warning:")
        || line.starts_with("remote: Total ")
        || line.contains("packet:")
        || line.contains("% (")
        || line.ends_with(", done.")
}

pub(super) fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|error| {
        Error::new(
            ErrorKind::SourceUnavailable,
            format!("cannot run `git`: {error}"),
            "install git, and put it on `PATH`",
        )
        .with_source(error)
    })
}

/// Joins `arguments` for the log, without the credentials of any URL among them.
fn masked(arguments: &[&str]) -> String {
    arguments
        .iter()
        .map(|argument| without_credentials(argument))
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logged_arguments_hold_no_credentials() {
        let arguments = [
            "clone",
            "https://me:s3#cret@h.test/r.git?token=x",
            "ssh://git:pw@h.test/r",
        ];
        assert_eq!(
            masked(&arguments),
            "clone https://h.test/r.git ssh://git@h.test/r"
        );
    }
}
