//! Running a skill's commands, and noting what they did to the project's files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use super::directive::Purpose;
use super::edit::{Change, Edit};
use super::env_files::QuotingCheck;
use super::inputs::VARIABLE_PREFIX;
use super::session::{Interpreter, Live, RecipeCommand, RecipeSkill, RecipeTest};
use super::shell::{self, Script};
use super::snapshot::WorktreeSnapshot;
use super::worktree::project_path;
use crate::platform::process::{Bounds, Ending, Survivors, supervise};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::Need;
use crate::util::progress::Task;
use crate::util::text::one_line;

/// Tells a command which project a recipe is at work in, unless it may start something that lasts.
pub(crate) const ROOT_VARIABLE: &str = "SKILLSTOW_RECIPE_ROOT";
const MAX_OUTPUT: usize = 64 << 20;
const SHOWN_LINES: usize = 12;

/// A command that is ready to run.
#[derive(Clone)]
pub(crate) struct Call {
    pub(super) listed: RecipeCommand,
    pub(super) values: BTreeMap<String, String>,
    pub(super) folder: Option<PathBuf>,
}

impl Call {
    pub(super) fn of(skill: &RecipeSkill, command: &str, purpose: Purpose) -> Self {
        // What it copies from a branch may well be what its commands run.
        let subject = serde_json::json!([skill.entry.tree, skill.entry.branches]).to_string();
        let listed = RecipeCommand {
            skill: Some(skill.id.clone()),
            purpose,
            command: command.into(),
            subject,
        };
        Self { listed, values: BTreeMap::new(), folder: Some(skill.folder.clone()) }
    }

    /// `subject` names the code that the command comes with.
    pub(crate) fn of_upstream(subject: &str, command: &str, purpose: Purpose) -> Self {
        let listed = RecipeCommand {
            skill: None,
            purpose,
            command: command.into(),
            subject: format!("{subject} {command}"),
        };
        Self { listed, values: BTreeMap::new(), folder: None }
    }

    pub(super) fn with_purpose(mut self, purpose: Purpose) -> Self {
        self.listed.purpose = purpose;
        self
    }
}

pub(crate) fn interrupted() -> Error {
    Error::refused(
        Need::rerun(Code::Interrupted, "it was interrupted", &[]),
        "run the command again",
    )
}

impl Interpreter<'_> {
    pub(crate) fn check_cancellation(&self) -> Result<()> {
        if self.live.as_ref().is_some_and(|live| live.cancellation.is_requested()) {
            Err(interrupted())
        } else {
            Ok(())
        }
    }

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

    /// Returns what it printed, unless this is a rehearsal. What it changes counts as its skill's edits.
    pub(crate) fn execute(&mut self, call: &Call) -> Result<Option<String>> {
        self.flush()?;
        let owner = call
            .listed
            .skill
            .as_ref()
            .filter(|_| !matches!(call.listed.purpose, Purpose::Remove | Purpose::Check));
        let surveyor = self.live.as_ref().map(|live| live.surveyor).filter(|_| owner.is_some());
        let before = surveyor.map(|surveyor| surveyor.survey(&self.named)).transpose()?;
        // Its files as they are now are what removal goes back to.
        before.iter().try_for_each(|before| {
            before.keep(self.store, &self.tree.root, |path| !self.records.is_private(path))
        })?;
        let output = self.spawn(call)?;
        if let (Some(id), Some(surveyor), Some(before)) = (owner, surveyor, &before) {
            self.note_changes(id, call, before, &surveyor.survey_after(before)?)?;
        }
        Ok(output)
    }

    fn spawn(&mut self, call: &Call) -> Result<Option<String>> {
        self.check_cancellation()?;
        let RecipeCommand { command: written, skill, purpose, .. } = &call.listed;
        let shown = one_line(written, 200);
        if self
            .live
            .as_ref()
            .and_then(|live| live.approved)
            .is_some_and(|approved| !approved.contains(&call.listed))
        {
            return Err(Error::invalid(
                format!("`{shown}` was not in the plan"),
                "allow any of the skill's commands with `--allow-commands`",
            ));
        }
        let Script { text: mut script, variables } = shell::script(written, &call.values)?;
        self.list(call);
        let Some(Live { environment, timeout, cancellation, progress, surveyor, .. }) = &self.live
        else {
            return Ok(None);
        };
        let mut command =
            Command::new(environment.find_program("bash").unwrap_or_else(|| "/bin/sh".into()));
        command
            .current_dir(&self.tree.root)
            .env_clear()
            .envs(
                environment
                    .variables_from("")
                    .filter(|(name, _)| !name.starts_with(VARIABLE_PREFIX)),
            )
            .envs(variables)
            .envs((!purpose.reaches_outside()).then_some((ROOT_VARIABLE, &*self.tree.root)));
        if let Some((id, folder)) = skill.as_ref().zip(call.folder.as_ref()) {
            command.env("SKILLSTOW_SKILL_DIR", folder);
            // Skills of this format take themselves to be deployed there.
            let usual = format!(".claude/skills/{id}/");
            if !self.tree.root.join(&usual).exists() {
                script = script.replace(&format!(" {usual}"), " \"$SKILLSTOW_SKILL_DIR\"/");
            }
        }
        let survivors =
            if purpose.reaches_outside() { Survivors::Spared } else { Survivors::Killed };
        let (_task, bounds) = (
            Task::begin(*progress, &one_line(written, 60), None),
            Bounds { time: *timeout, output: MAX_OUTPUT, cancellation, survivors },
        );
        let quoting = QuotingCheck::begin(&self.tree.root, &call.values);
        if let Some(journal) = &self.journal {
            journal.before_command(&call.listed)?;
        }
        let finished = supervise(command.args(["-c", &script]), b"", bounds)?;
        if let Some(journal) = &self.journal {
            journal.after_command(surveyor)?;
        }
        let [stdout, stderr] =
            [&finished.stdout, &finished.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let (how, hint) = match finished.ending {
            Ending::Exited(status) if status.success() => {
                if let Some(quoting) = quoting {
                    quoting.finish(&self.tree.root)?;
                }
                return Ok(Some(stdout.into()));
            }
            Ending::Exited(status) => {
                (format!("ended with {status}"), "mend the cause, and try again")
            }
            Ending::TimedOut => {
                (format!("was stopped after {timeout:?}"), "if it is only slow, raise `--timeout`")
            }
            Ending::Flooded => {
                (format!("printed more than {} MiB", MAX_OUTPUT >> 20), "make it quieter")
            }
            Ending::Suspended => (
                "wants the terminal, which commands do not get".into(),
                "run it by hand; the skill should mark it `effect:step`",
            ),
            Ending::Cancelled => return Err(interrupted()),
        };
        let mut hidden = self.printed.clone();
        hidden.0.extend(self.transcript.secrets.0.clone());
        hidden.add_environment_files(&self.tree);
        let said = hidden.hide(&format!("{stdout}\n{stderr}"));
        let mut last: Vec<_> = said
            .lines()
            .rev()
            .filter(|line| !line.trim().is_empty())
            .take(SHOWN_LINES)
            .map(|line| one_line(line, 200))
            .collect();
        last.reverse();
        let said = if last.is_empty() { String::new() } else { format!(" ({})", last.join(" | ")) };
        Err(Error::new(ErrorKind::InvalidInput, format!("`{shown}` {how}{said}"), hint))
    }

    fn note_changes(
        &mut self,
        id: &SkillId,
        call: &Call,
        before: &WorktreeSnapshot,
        after: &WorktreeSnapshot,
    ) -> Result<()> {
        let mut changes = before.differences(after);
        changes.retain(|(path, _)| {
            project_path(&path.to_string()).is_ok_and(|parsed| parsed == *path)
                && !self.records.is_private(path)
        });
        after.keep(self.store, &self.tree.root, |path| {
            changes.binary_search_by(|(changed, _)| changed.cmp(path)).is_ok()
        })?;
        if !changes.is_empty() {
            let names = Vec::from_iter(changes.iter().map(|(path, _)| path.to_string())).join(", ");
            let message = format!(
                "a command of `{id}` has changed {}, which its removal takes back",
                one_line(&names, 300)
            );
            self.transcript.notices.warn_once(Code::ChangedByCommand, message);
        }
        for (path, [old, new]) in changes {
            let ([before, after], mode) =
                ([old, new].map(|item| item.map(|item| item.node)), old.map(|item| item.mode));
            self.records.follow(&path, [before, after], mode);
            let Some(record) = self.records.skills.get_mut(id) else { break };
            let touch = record.files.entry(path).or_default();
            if touch.edits.is_empty() {
                (touch.exact, touch.mode) = (Some([before, before]), mode);
            }
            touch.exact =
                touch.exact.filter(|[_, last]| *last == before).map(|[first, _]| [first, after]);
            match touch.edits.last_mut().map(|edit| &mut edit.change) {
                Some(Change::Command { after: last, .. }) if *last == before => *last = after,
                _ => {
                    let what = format!("what `{}` did", one_line(&call.listed.command, 60));
                    touch.edits.push(Edit {
                        what,
                        change: Change::Command { before, mode, after },
                        private: false,
                    });
                }
            }
        }
        Ok(())
    }

    /// Runs the builds and tests of `skills`, and then `upstream`'s. One that several have is run once.
    pub(crate) fn test(
        &mut self,
        skills: &[&RecipeSkill],
        upstream: Vec<Call>,
    ) -> Result<Vec<RecipeTest>> {
        let mut calls = Vec::new();
        for skill in skills {
            let own = self.commands_of(skill, |_, run| {
                if run.purpose.is_test() { run.commands.clone() } else { Vec::new() }
            })?;
            calls.extend(own.into_iter().map(|call| (Some(skill.id.clone()), call)));
        }
        self.flush()?;
        let (mut tests, mut known) = (Vec::new(), BTreeMap::new());
        for (skill, call) in
            calls.into_iter().chain(upstream.into_iter().map(|call| (None, Ok(call))))
        {
            let call = match call {
                Ok(call) => call,
                Err(name) => {
                    let failure =
                        Some(format!("a test needs the value `{name}`; give it with `--value`"));
                    tests.push(RecipeTest { skill, command: String::new(), failure });
                    continue;
                }
            };
            let is_own =
                ["SKILLSTOW_SKILL_DIR", "{{"].iter().any(|part| call.listed.command.contains(part));
            let key = (call.listed.command.clone(), skill.clone().filter(|_| is_own));
            if !known.contains_key(&key) {
                let failure = self.spawn(&call).err();
                self.check_cancellation()?;
                known.insert(key.clone(), failure.map(|error| error.to_string()));
            }
            tests.push(RecipeTest {
                skill,
                failure: known.get(&key).cloned().flatten(),
                command: key.0,
            });
        }
        Ok(tests)
    }
}

impl RecipeTest {
    pub(crate) fn need(&self) -> Option<Need> {
        let subject = self
            .skill
            .as_ref()
            .map_or_else(|| "upstream's own test".into(), |id| format!("`{id}`"));
        self.failure
            .as_ref()
            .map(|failure| Need::manual(Code::TestFailed, format!("{subject}: {failure}")))
    }
}
