//! Prints results to standard output, and everything else to standard error.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fmt::Display;
use std::io;
use std::io::{IsTerminal as _, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::Style;
use itertools::Itertools as _;
use serde::Serialize;

use super::global_args::GlobalArgs;
use super::json;
use super::line::{BOLD, CYAN, Line, RED, YELLOW, escape_json, quote};
use crate::git::without_credentials;
use crate::platform::conventions::{PathText as _, is_rooted};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::{Need, Remedy, Warning};
use crate::util::progress::Progress;

/// How many things of one kind are listed before a count stands for the rest.
pub(super) const FEW: usize = 8;

/// A command's output. A command may print its result both with `out` and with `print_json`: only
/// one of them has any effect, depending on `--json`. Results are buffered, and are flushed before
/// anything goes to standard error.
pub(super) struct Ui {
    pub(super) json: bool,
    pub(super) quiet: bool,
    pub(super) verbose: bool,
    /// Whether a person can answer a prompt.
    pub(super) interactive: bool,
    stdout: RefCell<AutoStream<io::Stdout>>,
    stderr: RefCell<AutoStream<io::Stderr>>,
    /// Results that are not yet written.
    buffer: RefCell<String>,
    write_error: RefCell<Option<io::Error>>,
    /// The warnings that have been shown. None is shown twice.
    warned: RefCell<HashSet<String>>,
    /// The command's own arguments, without credentials, for hints that repeat it.
    arguments: RefCell<Vec<String>>,
    /// The flags that a terminal has made unnecessary, and that `--plan` would need.
    pub(super) implied_flags: RefCell<BTreeSet<&'static str>>,
    /// The values of `--value` that may be secrets, which no suggested command repeats. At first, that
    /// is all of them.
    pub(super) concealed: RefCell<Vec<String>>,
    home_flag: Option<PathBuf>,
    /// Where the output goes in place of the terminal, if the terminal interface runs the command.
    pub(super) recording: Option<Recording>,
}

/// All that a command has printed, in order and with its colours.
pub(super) struct Recording {
    pub(super) text: RefCell<String>,
    /// The id of the last plan, if that can be applied and changes anything.
    pub(super) plan: RefCell<Option<String>>,
    /// The line that sums up an applied plan, unless there is more that the user must read.
    pub(super) summary: RefCell<Option<String>>,
    pub(super) has_applied: std::cell::Cell<bool>,
    pub(super) progress: Arc<dyn Progress>,
}

impl Ui {
    pub(super) fn new(global: &GlobalArgs, arguments: &[OsString]) -> Self {
        let colour = match global.color {
            clap::ColorChoice::Auto => ColorChoice::Auto,
            clap::ColorChoice::Always => ColorChoice::Always,
            clap::ColorChoice::Never => ColorChoice::Never,
        };
        let arguments: Vec<_> = arguments
            .iter()
            .skip(1)
            .map(|word| without_credentials(&word.to_string_lossy()))
            .collect();
        Self {
            json: global.json,
            quiet: global.quiet,
            verbose: global.verbose,
            interactive: !global.json && io::stdin().is_terminal() && io::stderr().is_terminal(),
            stdout: AutoStream::new(
                io::stdout(),
                if global.json {
                    ColorChoice::Always
                } else {
                    colour
                },
            )
            .into(),
            stderr: AutoStream::new(io::stderr(), colour).into(),
            buffer: RefCell::default(),
            write_error: RefCell::default(),
            concealed: RefCell::new(given_values(&arguments)),
            arguments: RefCell::new(arguments),
            implied_flags: RefCell::default(),
            warned: RefCell::default(),
            home_flag: global.home.clone(),
            recording: None,
        }
    }

    /// Prints a line of the result, unless `--json` was given.
    pub(super) fn out(&self, line: impl Into<Line>) {
        if !self.json {
            self.buffer
                .borrow_mut()
                .extend([line.into().as_str(), "\n"]);
        }
    }

    /// Prints a line of the result that has one style throughout.
    pub(super) fn out_styled(&self, style: Style, text: impl Display) {
        self.out(Line::new().styled(style, text));
    }

    /// Prints `value` if `--json` was given.
    pub(super) fn print_json(&self, value: &impl Serialize) -> Result<()> {
        if self.json {
            self.print_document(value)?;
        }
        Ok(())
    }

    /// Prints `value` as JSON, whatever the flags.
    pub(super) fn print_document(&self, value: &impl Serialize) -> Result<()> {
        let mut text = serde_json::to_string(value).map_err(io::Error::from)?;
        if let Cow::Owned(escaped) = escape_json(&text) {
            text = escaped;
        }
        text.push('\n');
        // The document may be many megabytes, so it becomes the buffer, and is not copied there.
        text.insert_str(0, &self.buffer.borrow());
        self.buffer.replace(text);
        Ok(())
    }

    /// Prints `text` unescaped. It must be of our own making, such as a script for a program to
    /// read.
    pub(super) fn print_verbatim(&self, text: &str) {
        self.buffer.borrow_mut().push_str(text);
    }

    /// Writes the results so far. A closed pipe is no error, and stops no change half-way.
    pub(super) fn flush(&self) {
        let text = self.buffer.take();
        if let Some(recording) = &self.recording {
            recording.text.borrow_mut().push_str(&text);
            return;
        }
        let mut stdout = self.stdout.borrow_mut();
        if let Err(error) = stdout
            .write_all(text.as_bytes())
            .and_then(|()| stdout.flush())
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.write_error.replace(Some(error));
        }
    }

    /// Returns the results that `print` prints, in place of writing them.
    pub(super) fn capture(&self, print: impl FnOnce()) -> String {
        self.flush();
        print();
        let text = self.buffer.take();
        if self.stderr.borrow().current_choice() == ColorChoice::Never {
            anstream::adapter::strip_str(&text).to_string()
        } else {
            text
        }
    }

    /// Flushes, and makes sure that the person about to be asked has seen the results.
    pub(super) fn flush_for_prompt(&self) {
        if !io::stdout().is_terminal() {
            let _ = self
                .stderr
                .borrow_mut()
                .write_all(self.buffer.borrow().as_bytes());
        }
        self.flush();
    }

    /// Flushes, and returns an error if any of the results could not be written.
    pub(super) fn finish(&self) -> Result<()> {
        self.flush();
        match self.write_error.take() {
            None => Ok(()),
            Some(error) => Err(Error::new(
                ErrorKind::Io,
                format!("failed to write the output: {error}"),
                "check where it is sent",
            )),
        }
    }

    /// Prints a line on standard error.
    pub(super) fn note(&self, line: impl Into<Line>) {
        self.flush();
        if let Some(recording) = &self.recording {
            recording
                .text
                .borrow_mut()
                .extend([line.into().as_str(), "\n"]);
            return;
        }
        // There is nowhere left to report this failing.
        let _ = writeln!(self.stderr.borrow_mut(), "{}", line.into().as_str());
    }

    pub(super) fn warn(&self, message: impl Display) {
        if !self.quiet && self.warned.borrow_mut().insert(message.to_string()) {
            self.note(
                Line::new()
                    .styled(YELLOW.bold(), "warning")
                    .styled(BOLD, ": ")
                    .text(with_tildes(&self.for_this_home(&message.to_string()))),
            );
        }
    }

    pub(super) fn warnings<'a>(&self, warnings: impl IntoIterator<Item = &'a Warning>) {
        for warning in warnings {
            self.warn(&warning.message);
        }
    }

    pub(super) fn hint(&self, message: impl Display) {
        if !self.quiet && !self.json {
            self.note(hint(message));
        }
    }

    /// Reports the error that ends a command. Under `--json` it replaces any buffered result.
    pub(super) fn error(&self, code: &str, message: &str, next_step: &str) {
        let next_step = &self.for_this_home(next_step);
        if self.json {
            self.buffer.take();
            let _ = self.print_json(&json::Failure {
                error: json::Cause {
                    code,
                    message,
                    hint: next_step,
                },
            });
        }
        self.note(
            Line::new()
                .styled(RED.bold(), "error")
                .styled(BOLD, ": ")
                .text(message),
        );
        self.note(hint(next_step));
    }

    /// Says what is left undone, even under `--quiet`.
    pub(super) fn needs(&self, needs: &[Need]) {
        let shown = self.at_most(needs.len(), FEW);
        for (index, need) in needs[..shown].iter().enumerate() {
            self.note(
                Line::new()
                    .styled(YELLOW.bold(), need.code)
                    .styled(BOLD, ": ")
                    .text(with_tildes(&self.for_this_home(&need.message))),
            );
            let is_last_of_its_remedy = needs[..shown]
                .get(index + 1)
                .is_none_or(|next| next.remedy != need.remedy);
            if is_last_of_its_remedy && need.remedy != Remedy::Manual {
                self.note(hint(format_args!("run `{}`", self.command(&need.remedy))));
            }
        }
        if shown < needs.len() {
            let waivers = needs.iter().filter_map(|need| need.waiver.as_ref());
            let blocked = waivers.map(|waiver| &waiver.skill).unique().count();
            let mut message = format!("… and {} more", needs.len() - shown);
            if blocked > 1 {
                message += &format!(", so that findings block {blocked} skills in all");
            }
            self.note(format!("{message}; `--verbose` lists them all"));
        }
    }

    /// Converts `needs` to their JSON form.
    pub(super) fn next_steps<'a>(&self, needs: &'a [Need]) -> Vec<json::NextStep<'a>> {
        let step = |Need {
                        code,
                        message,
                        remedy,
                        ..
                    }: &'a Need| json::NextStep {
            code,
            message,
            command: self.command(remedy),
        };
        needs.iter().map(step).collect()
    }

    /// Notes that the command acts as if it had been given `flag`.
    pub(super) fn imply(&self, flag: &'static str) {
        self.implied_flags.borrow_mut().insert(flag);
    }

    /// Makes hints repeat the command with these `arguments`, which the running one goes on as.
    pub(super) fn go_on_as(&self, mut arguments: Vec<String>) {
        if let Some(home) = &self.home_flag {
            arguments.splice(..0, ["--home".into(), home.with_slashes()]);
        }
        self.arguments.replace(arguments);
    }

    /// Returns the command's own arguments, without any `--value` that may be a secret.
    fn own_arguments(&self) -> Vec<String> {
        let concealed = self.concealed.borrow();
        let mut words: Vec<String> = Vec::new();
        for word in self.arguments.borrow().iter() {
            let pair = word.strip_prefix("--value=").unwrap_or(word);
            if concealed.iter().any(|secret| secret == pair) {
                words.pop_if(|last| last == "--value");
            } else {
                words.push(word.clone());
            }
        }
        words
    }

    /// Returns the command's own arguments with `flags` added.
    fn arguments_for_rerun(&self, flags: &[String]) -> Vec<String> {
        let mut words = self.own_arguments();
        // The new flags make another plan, so an id given with `--plan` would not match.
        if let Some(at) = words
            .iter()
            .position(|word| word == "--plan" || word.starts_with("--plan="))
        {
            let length = if words[at] == "--plan" { 2 } else { 1 };
            words.drain(at..words.len().min(at + length));
        }
        let end = words
            .iter()
            .position(|word| word == "--")
            .unwrap_or(words.len());
        words.splice(end..end, flags.iter().cloned());
        words
    }

    /// Returns how many of `count` things to list: `few`, or all of them under `--verbose` or if
    /// only one would be left out.
    pub(super) fn at_most(&self, count: usize, few: usize) -> usize {
        if self.verbose || count <= few + 1 {
            count
        } else {
            few
        }
    }

    /// Spells `remedy` as a command line that can be pasted into a shell.
    pub(super) fn command(&self, remedy: &Remedy) -> String {
        let mut words = vec!["skillstow".to_owned()];
        match remedy {
            Remedy::Run(arguments) => {
                words.extend_from_slice(arguments);
                if let Some(home) = &self.home_flag {
                    words.extend(["--home".into(), home.with_slashes()]);
                }
            }
            Remedy::Manual => words.extend(self.own_arguments()),
            Remedy::Rerun(flags) => words.extend(self.arguments_for_rerun(flags)),
        }
        words.iter().map(|word| quote(word)).join(" ")
    }

    /// Spells the command `skillstow WORDS…`, with `--home` if this command had it.
    pub(super) fn suggest(&self, words: &[&str]) -> String {
        self.command(&Remedy::Run(
            words.iter().map(|word| (*word).into()).collect(),
        ))
    }

    /// Adds `--home` to the commands in `advice`, if this command had it. The library knows nothing
    /// of that flag, so its advice would otherwise change another home when pasted.
    pub(super) fn for_this_home(&self, advice: &str) -> String {
        match self.home_flag {
            Some(_) if !advice.contains(" --home") => {
                advice.replace("`skillstow ", &format!("`{} ", self.suggest(&[])))
            }
            _ => advice.into(),
        }
    }

    /// Returns the terminal's width, or `usize::MAX` if standard output is no terminal.
    pub(super) fn width(&self) -> usize {
        dialoguer::console::Term::stdout()
            .size_checked()
            .map_or(usize::MAX, |(_, columns)| columns.into())
    }
}

fn hint(message: impl Display) -> Line {
    Line::new()
        .text("  ")
        .styled(CYAN.bold(), "hint")
        .styled(BOLD, ": ")
        .text(message)
}

/// Writes `~` for the user's home folder in the paths that `message` quotes.
pub(super) fn with_tildes(message: &str) -> String {
    match std::env::home_dir().filter(|home| home.parent().is_some()) {
        Some(home) => message.replace(&format!("`{}/", home.with_slashes()), "`~/"),
        None => message.into(),
    }
}

/// Like [`tilde`], for a label that may be a path.
pub(super) fn tilde_if_path(label: &str) -> String {
    if is_rooted(label) {
        tilde(label.as_ref())
    } else {
        label.into()
    }
}

/// Displays `path` with `~` for the user's home folder.
pub(super) fn tilde(path: &Path) -> String {
    if let Some(home) = std::env::home_dir()
        && home.parent().is_some()
        && let Ok(rest) = path.strip_prefix(home)
    {
        return format!("~/{}", rest.with_slashes());
    }
    path.with_slashes()
}

/// Returns what each `--value` among a command's `arguments` gives.
fn given_values(arguments: &[String]) -> Vec<String> {
    let mut values = Vec::new();
    let mut previous = "";
    for word in arguments {
        if previous == "--value" {
            values.push(word.clone());
        } else if let Some(value) = word.strip_prefix("--value=") {
            values.push(value.into());
        }
        previous = word;
    }
    values
}
