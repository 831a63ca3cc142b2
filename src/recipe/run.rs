//! Runs a skill's commands and tests, and records what the commands did to the project's files.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use itertools::Itertools as _;

use super::call::Call;
use super::directive::Purpose;
use super::edit::{Change, Edit};
use super::env_files::QuotingCheck;
use super::error::interrupted;
use super::inputs::VARIABLE_PREFIX;
use super::interpreter::{Interpreter, Live};
use super::paths::project_path;
use super::shell::Script;
use super::skill::RecipeSkill;
use super::snapshot::{Difference, WorktreeSnapshot};
use super::transcript::RecipeTest;
use super::{dotenv, env_files, shell};
use crate::platform::conventions::PathText as _;
use crate::platform::process::{Bounds, Ending, Finished, Survivors, supervise};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::progress::Task;
use crate::util::text::one_line;

/// The environment variable that tells a command which project a recipe is at work in. A command
/// that may start a lasting process does not get it.
pub(super) const ROOT_VARIABLE: &str = "SKILLSTOW_RECIPE_ROOT";

/// A command that prints more bytes than this is stopped.
const MAX_OUTPUT: usize = 64 << 20;

/// How many of its last lines of output a failed command's error quotes.
const SHOWN_LINES: usize = 12;

impl Interpreter<'_> {
    /// Fails if the user has cancelled the run.
    pub(super) fn check_cancellation(&self) -> Result<()> {
        if self
            .live
            .as_ref()
            .is_some_and(|live| live.cancellation.is_requested())
        {
            Err(interrupted())
        } else {
            Ok(())
        }
    }

    /// Adds a command to the transcript, once, without running it.
    pub(super) fn list(&mut self, call: &Call) {
        if !self.transcript.commands.contains(&call.listed) {
            self.transcript.commands.push(call.listed.clone());
        }
        self.is_uncertain |= self.live.is_none()
            && matches!(
                call.listed.purpose,
                Purpose::Change | Purpose::External | Purpose::Migration
            );
    }

    /// Runs a command, and records what it changes as edits of its skill. Returns its output, or
    /// `None` in a dry run.
    pub(super) fn execute(&mut self, call: &Call) -> Result<Option<String>> {
        self.flush()?;
        let (Some(id), Some(live)) = (&call.listed.skill, &self.live) else {
            return self.spawn(call);
        };
        if matches!(call.listed.purpose, Purpose::Remove | Purpose::Check) {
            return self.spawn(call);
        }
        let snapshotter = live.snapshotter;
        let before = snapshotter.snapshot(&self.named)?;
        // Removing the skill goes back to the files as they are now.
        before.keep(self.store, &self.tree.root, |path| {
            !self.records.is_private(path)
        })?;
        let output = self.spawn(call)?;
        self.record_changes(id, call, &before, &snapshotter.snapshot_again(&before)?)?;
        Ok(output)
    }

    /// Runs a command that has consent, and fails unless it succeeds. A dry run only lists it.
    pub(super) fn spawn(&mut self, call: &Call) -> Result<Option<String>> {
        self.check_cancellation()?;
        let written = &call.listed.command;
        if let Some(Live {
            approved: Some(approved),
            ..
        }) = &self.live
            && !approved.contains(&call.listed)
        {
            return Err(Error::invalid(
                format!("`{}` was not in the plan", one_line(written, 200)),
                "allow any of the skill's commands with `--allow-commands`",
            ));
        }
        let script = shell::script(written, &call.values)?;
        self.list(call);
        for (name, value) in &call.values {
            if !dotenv::is_safe_without_quotes(value) {
                self.values_to_quote.insert(value.clone(), name.clone());
            }
        }
        let Some(live) = &self.live else {
            return Ok(None);
        };

        let is_same = |build: &Call| build.listed.command == *written;
        if call.is_build && !self.builds.iter().any(is_same) {
            self.builds.push(call.clone());
        }

        // The command's text is not logged, since it may hold a secret.
        tracing::debug!(skill = ?call.listed.skill, "running a recipe's command");
        let mut command = self.shell_command(live, call, script)?;
        let survivors = if call.listed.purpose.reaches_outside() {
            Survivors::Spared
        } else {
            Survivors::Killed
        };
        let bounds = Bounds {
            time: live.timeout,
            output: MAX_OUTPUT,
            cancellation: live.cancellation,
            survivors,
        };
        let quoting = QuotingCheck::begin(&self.tree.root, &self.values_to_quote);
        if let Some(journal) = &self.journal {
            journal.before_command(&call.listed)?;
        }
        let finished =
            if let (Some(output), Some(terminal)) = (call.in_terminal, &self.inputs.terminal) {
                let (status, stdout) = terminal(&mut command, output)?;
                Finished {
                    ending: Ending::Exited(status),
                    stdout,
                    stderr: Vec::new(),
                }
            } else {
                let _task = Task::begin(live.progress, &one_line(written, 60), None);
                supervise(&mut command, b"", bounds)?
            };
        let quoted = quoting.map_or(Ok(()), |quoting| quoting.finish(&self.tree.root));
        if let Some(journal) = &self.journal {
            journal.after_command(live.snapshotter)?;
        }

        if call.is_build && matches!(finished.ending, Ending::TimedOut) {
            self.can_build_again = false;
        }
        self.require_success(written, &finished, live.timeout)?;
        quoted?;
        Ok(Some(String::from_utf8_lossy(&finished.stdout).into()))
    }

    /// Prepares a shell that runs `script` in the project, and that sees no value but its own.
    fn shell_command(&self, live: &Live<'_>, call: &Call, script: Script) -> Result<Command> {
        let Script {
            mut text,
            variables,
        } = script;
        let shell = live.environment.find_shell("bash")?;
        let inherited = live
            .environment
            .variables_from("")
            .filter(|(name, _)| !name.starts_with(VARIABLE_PREFIX));
        let mut command = Command::new(shell);
        command
            .current_dir(&self.tree.root)
            .env_clear()
            .envs(inherited)
            .envs(variables);
        if !call.listed.purpose.reaches_outside() {
            command.env(ROOT_VARIABLE, &*self.tree.root);
        }
        if let (Some(id), Some(folder)) = (&call.listed.skill, &call.folder) {
            command.env("SKILLSTOW_SKILL_DIR", folder.with_slashes());
            // Skills of this format assume that they are deployed in this folder.
            let usual = format!(".claude/skills/{id}/");
            if !self.tree.root.join(&usual).exists() {
                text = text.replace(&format!(" {usual}"), " \"$SKILLSTOW_SKILL_DIR\"/");
            }
        }
        command.args(["-c", &text]);
        Ok(command)
    }

    /// Turns any ending but a successful exit into an error that quotes the command's output.
    fn require_success(&self, written: &str, finished: &Finished, timeout: Duration) -> Result<()> {
        let (how, hint) = match finished.ending {
            Ending::Exited(status) if status.success() => return Ok(()),
            Ending::Exited(status) => (
                format!("ended with {status}"),
                "mend the cause, and try again",
            ),
            Ending::TimedOut => (
                format!("was stopped after {timeout:?}"),
                "if it is only slow, raise `--timeout`",
            ),
            Ending::Flooded => (
                format!("printed more than {} MiB", MAX_OUTPUT >> 20),
                "make it quieter",
            ),
            Ending::Suspended => (
                "wants the terminal, which commands do not get".into(),
                "run it by hand; the skill should mark it `effect:step`",
            ),
            Ending::Cancelled => return Err(interrupted()),
        };
        let mut message = format!("`{}` {how}", one_line(written, 200));
        let last_lines = self.last_lines(finished);
        if !last_lines.is_empty() {
            message += &format!(" ({})", last_lines.join(" | "));
        }
        Err(Error::new(ErrorKind::InvalidInput, message, hint))
    }

    /// Returns the end of a command's output, with secrets hidden.
    fn last_lines(&self, finished: &Finished) -> Vec<String> {
        let mut hidden = self.printed.clone();
        hidden.0.extend(self.transcript.secrets.0.clone());
        env_files::add_credentials(&mut hidden, &self.tree);
        let stdout = String::from_utf8_lossy(&finished.stdout);
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let output = anstream::adapter::strip_str(&format!("{stdout}\n{stderr}")).to_string();
        let output = hidden.hide(&output);
        let lines = output.lines().rev().filter(|line| !line.trim().is_empty());
        let mut last: Vec<_> = lines
            .take(SHOWN_LINES)
            .map(|line| one_line(line, 200))
            .collect();
        last.reverse();
        last
    }

    /// Records the differences between the snapshots around a command as edits of the skill `id`.
    fn record_changes(
        &mut self,
        id: &SkillId,
        call: &Call,
        before: &WorktreeSnapshot,
        after: &WorktreeSnapshot,
    ) -> Result<()> {
        let mut changes = before.differences(after);
        changes.retain(|Difference { path, .. }| {
            project_path(&path.to_string()).is_ok_and(|parsed| parsed == *path)
                && !self.records.is_private(path)
        });
        after.keep(self.store, &self.tree.root, |path| {
            changes
                .binary_search_by(|change| change.path.cmp(path))
                .is_ok()
        })?;
        if !changes.is_empty() {
            let names = changes.iter().map(|change| &change.path).join(", ");
            let message = format!(
                "a command of `{id}` has changed {}, which its removal takes back",
                one_line(&names, 300)
            );
            self.transcript
                .notices
                .warn_once(Code::ChangedByCommand, message);
        }

        for change in changes {
            let nodes = change.nodes();
            let Diff { before, after } = nodes;
            let mode = change.before.map(|entry| entry.mode);
            self.records.follow(&change.path, nodes, mode);
            let Some(record) = self.records.skills.get_mut(id) else {
                break;
            };
            let file_edits = record.files.entry(change.path).or_default();
            file_edits.extend_exact(nodes, mode);
            match file_edits.edits.last_mut().map(|edit| &mut edit.change) {
                Some(Change::Command { after: last, .. }) if *last == before => *last = after,
                _ => file_edits.edits.push(Edit {
                    what: format!("what `{}` did", one_line(&call.listed.command, 60)),
                    change: Change::Command {
                        before,
                        mode,
                        after,
                    },
                    private: false,
                }),
            }
        }
        Ok(())
    }

    /// Runs the builds and tests of `skills`, and then those of `upstream`. A command that several
    /// have is run once.
    pub(super) fn test(
        &mut self,
        skills: &[&RecipeSkill],
        upstream: Vec<Call>,
    ) -> Result<Vec<RecipeTest>> {
        let mut calls = Vec::new();
        for skill in skills {
            let own = self.commands_of(skill, |_, run| {
                if run.purpose.is_test() {
                    run.commands.clone()
                } else {
                    Vec::new()
                }
            })?;
            calls.extend(own.into_iter().map(|call| (Some(skill.id.clone()), call)));
        }
        calls.extend(upstream.into_iter().map(|call| (None, Ok(call))));
        self.flush()?;

        let mut tests = Vec::new();
        let mut results: BTreeMap<_, Option<String>> = BTreeMap::new();
        for (skill, call) in calls {
            let call = match call {
                Ok(call) => call,
                Err(name) => {
                    let failure = Some(format!(
                        "a test needs the value `{name}`; give it with `--value`"
                    ));
                    tests.push(RecipeTest {
                        skill,
                        command: String::new(),
                        failure,
                    });
                    continue;
                }
            };
            // A command that uses its skill's folder or values is not the same as another skill's.
            let command = call.listed.command.clone();
            let depends_on_skill =
                command.contains("SKILLSTOW_SKILL_DIR") || command.contains("{{");
            let key = (
                command.clone(),
                if depends_on_skill {
                    skill.clone()
                } else {
                    None
                },
            );
            let failure = match results.get(&key) {
                Some(failure) => failure.clone(),
                None => {
                    let failure = self.spawn(&call).err().map(|error| error.to_string());
                    self.check_cancellation()?;
                    results.insert(key, failure.clone());
                    failure
                }
            };
            tests.push(RecipeTest {
                skill,
                command,
                failure,
            });
        }
        Ok(tests)
    }
}
