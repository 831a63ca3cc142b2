//! The steps that run a program: commands, and the installers of dependencies.

use serde_json::Value;

use super::{Outcome, Pass, Wait};
use crate::recipe::dependency::Dependencies;
use crate::recipe::directive::{Purpose, Run, Step};
use crate::recipe::run::Call;
use crate::recipe::session::{ApplyMode, StepState};
use crate::recipe::values::references;
use crate::util::code::Code;
use crate::util::error::{Error, Result};

impl<'p, 'a> Pass<'p, 'a> {
    pub(super) fn installer(&self, dependencies: &Dependencies) -> Option<String> {
        let (_, command) = dependencies
            .installers()
            .find(|(lock, _)| self.session.tree.read(lock).is_ok_and(|file| file.is_some()))?;
        let folder = dependencies.folder.to_string();
        Some(if dependencies.folder.is_root() {
            command.into()
        } else {
            format!("cd ./{} && {command}", shlex::try_quote(&folder).ok()?)
        })
    }

    pub(super) fn depend(&mut self, step: &Step, dependencies: &Dependencies) -> Outcome {
        let manifest = dependencies.manifest()?;
        self.session.named.extend(dependencies.installers().map(|(lock, _)| lock));
        if !manifest.as_bytes().ends_with(b".txt") {
            self.existing(&manifest)?;
        }
        let mut is_new = false;
        for edit in dependencies
            .edits(&self.session.tree.read(&manifest)?.map(|file| file.bytes).unwrap_or_default())?
        {
            is_new |= matches!(self.act(step, &edit)?, Ok(StepState::Apply));
        }
        match self.installer(dependencies) {
            _ if !is_new || self.occasion == ApplyMode::Recognize => return Ok(Ok(StepState::Skip)),
            Some(command) => _ = self.session.execute(&Call::of(self.skill, &command, Purpose::Change))?,
            None => self.session.transcript.notices.warn_once(Code::NotInstalled, format!("`{manifest}` gains a dependency and has no lock file beside it, so install that yourself")),
        }
        Ok(Ok(StepState::Apply))
    }

    /// The error is the name of a value that it lacks.
    pub(super) fn call(&self, command: &str, purpose: Purpose) -> Result<Call, String> {
        self.values.fill(command)?;
        let used =
            references(command).filter_map(|(_, name)| self.values.known.get_key_value(name));
        Ok(Call {
            values: used.map(|(name, value)| (name.clone(), value.clone())).collect(),
            ..Call::of(self.skill, command, purpose)
        })
    }

    pub(super) fn run(&mut self, step: &Step, run: &Run) -> Outcome {
        let names = || run.captures.iter().map(|(name, _)| name.clone());
        self.values.private.extend(names());
        let has_run = self
            .session
            .records
            .skills
            .get(&self.skill.id)
            .is_some_and(|record| record.ran.contains(&step.line));
        match (self.occasion, run.purpose) {
            // What a command prints is not recorded, so one that gives a value is always asked.
            (ApplyMode::Apply, _) if has_run && !self.has_changed && run.captures.is_empty() => {
                return Ok(Ok(StepState::Skip));
            }
            (ApplyMode::Recognize, _)
            | (_, Purpose::Remove)
            | (ApplyMode::Replay, Purpose::Test) => {
                return Ok(Ok(StepState::Skip));
            }
            (ApplyMode::Replay, purpose)
                if purpose.reaches_outside() && self.is_known && purpose != Purpose::Restart =>
            {
                return Ok(Ok(StepState::Skip));
            }
            (ApplyMode::Replay, purpose) if purpose.reaches_outside() => {
                return Ok(Err(Wait::Because("it acts outside the project")));
            }
            (_, Purpose::Step) => {
                return Ok(Err(Wait::Because("it needs a person at the terminal")));
            }
            (_, Purpose::Restart | Purpose::Wire) if self.is_held => {
                return Ok(Err(Wait::Because("an earlier step is not done")));
            }
            _ => {}
        }
        let calls = match run
            .commands
            .iter()
            .map(|command| self.call(command, run.purpose))
            .collect::<Result<Vec<_>, _>>()
        {
            Ok(calls) => calls,
            Err(name) => return Ok(Err(Wait::For(name))),
        };
        self.has_changed |= !has_run;
        let mut output = None;
        for call in &calls {
            output = self.session.execute(call)?;
        }
        match output {
            Some(output) => {
                let captured = run.captured(&output)?;
                // A short one would hide ordinary words.
                let long = captured.iter().filter(|(_, value)| value.len() >= 8);
                self.session
                    .printed
                    .0
                    .extend(long.map(|(name, value)| (value.clone(), name.clone())));
                self.values.known.extend(captured);
            }
            None => self.promised.extend(names()),
        }
        if let Some(record) = self.session.records.skills.get_mut(&self.skill.id) {
            record.ran.insert(step.line);
        }
        Ok(Ok(StepState::Apply))
    }
}

impl Run {
    /// No error repeats the output, which may be a secret.
    fn captured(&self, output: &str) -> Result<Vec<(String, String)>> {
        let json: Value = serde_json::from_str(output).unwrap_or_default();
        let capture = |(name, path): &(String, Option<String>)| {
            let value = match path.as_ref().map(|path| {
                json.pointer(
                    format!(".{}", path.trim_start_matches('.'))
                        .replace(['.', '['], "/")
                        .replace(']', "")
                        .trim_end_matches('/'),
                )
            }) {
                None => Some(output.trim().to_owned()),
                Some(found) => found
                    .filter(|value| !value.is_null())
                    .map(|value| value.as_str().map_or_else(|| value.to_string(), String::from)),
            };
            let value = value.filter(|value| {
                self.validate.as_ref().is_none_or(|pattern| pattern.accepts(value))
            });
            value.map(|value| (name.clone(), value)).ok_or_else(|| {
                Error::invalid(
                    format!("its command printed no fitting `{name}`"),
                    "run that command by hand to see why",
                )
            })
        };
        self.captures.iter().map(capture).collect()
    }
}
