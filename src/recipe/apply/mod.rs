//! Going through a skill's steps.

mod commands;

use super::capture::is_environment_file;
use super::directive::{Action, ENV_FILE, Prompt, Purpose, Run, Step};
use super::dotenv;
use super::edit::{Change, Edit};
use super::inputs::{Question, ValueKey};
use super::lines::Lines;
use super::record::Record;
use super::run::Call;
use super::session::{ApplyMode, Interpreter, RecipeSkill, RecipeStep, StepState};
use super::values::Values;
use super::worktree::File;
use crate::object::TreePath;
use crate::project::Applied;
use crate::skill::{SkillId, secrets};
use crate::util::code::Code;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::Need;

mod edits;
mod merge;
mod text;

/// One skill's way through its steps.
pub(super) struct Pass<'p, 'a> {
    session: &'p mut Interpreter<'a>,
    skill: &'p RecipeSkill,
    occasion: ApplyMode,
    values: Values,
    /// The values that a command will give, which a rehearsal does not run.
    promised: Vec<String>,
    /// What a person has been told to do since the last question.
    instructions: Vec<String>,
    /// Something has been left undone, so nothing may go live.
    is_held: bool,
    /// It has been applied here before, and has done its work outside.
    is_known: bool,
    /// Something has changed in this pass, so that commands which have been run are run again.
    has_changed: bool,
}

/// What stands in the way of a step, without being an error.
enum Wait {
    /// The value of that name.
    For(String),
    Because(&'static str),
}

type Outcome = Result<Result<StepState, Wait>>;

impl<'a> Interpreter<'a> {
    /// Another version of the skill is taken off first.
    pub(crate) fn apply(&mut self, skill: &RecipeSkill, occasion: ApplyMode) -> Result<()> {
        let id = &skill.id;
        let is_known = self.records.skills.contains_key(id);
        let is_other =
            |old: &Applied| (old.tree, &old.branches) != (skill.entry.tree, &skill.entry.branches);
        let has_other_tree =
            self.records.skills.get(id).is_some_and(|record| record.tree != skill.entry.tree);
        if occasion == ApplyMode::Apply
            && (has_other_tree || self.project.lock.recipes.get(id).is_some_and(is_other))
        {
            self.lift(id)?;
        }
        let record =
            self.records.skills.entry(id.clone()).or_insert_with(|| Record::new(skill.entry.tree));
        let has_changed = record.tree != skill.entry.tree || record.broken.is_some();
        if std::mem::replace(&mut record.tree, skill.entry.tree) != skill.entry.tree {
            record.ran.clear();
        }
        record.broken = None;
        let has_changed = has_changed || self.force || self.lacks_output_of(id)?;
        self.named.extend(skill.steps.iter().flat_map(Step::paths));
        let mut pass = Pass::new(self, skill, occasion);
        (pass.is_known, pass.has_changed) = (is_known, has_changed);
        skill.steps.iter().try_for_each(|step| pass.take(step))?;
        if occasion != ApplyMode::Recognize {
            let files = self.records.skills.get(id).into_iter().flat_map(|record| &record.files);
            let extended = files.clone().filter(|(path, touch)| {
                let adds = |edit: &Edit| {
                    !matches!(edit.change, Change::File { .. } | Change::Command { .. })
                };
                !touch.created && !is_environment_file(path) && touch.edits.iter().all(adds)
            });
            let replacing = files.filter(|(_, touch)| {
                touch.lacks_original || touch.edits.iter().any(|edit| edit.change.replaces())
            });
            let entry = Applied {
                replaced: replacing.map(|(path, _)| path.clone()).collect(),
                extends: extended.map(|(path, _)| path.clone()).collect(),
                ..skill.entry.clone()
            };
            self.project.lock.put_recipe(id, entry);
        }
        Ok(())
    }

    /// Whether a file that one of its commands wrote has been taken back.
    fn lacks_output_of(&self, id: &SkillId) -> Result<bool> {
        for (path, touch) in
            self.records.skills.get(id).into_iter().flat_map(|record| &record.files)
        {
            if let Some(Change::Command { before, .. }) =
                touch.edits.last().map(|edit| &edit.change)
                && self.tree.read(path)?.as_ref().map(File::node) == *before
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Has the values that a skill has in this checkout serve as answers in any other.
    pub(crate) fn share_values(&mut self, skill: &RecipeSkill) -> Result<()> {
        let mut pass = Pass::new(self, skill, ApplyMode::Recognize);
        for step in &skill.steps {
            if let Action::Prompt(prompt) = &step.action {
                pass.ask(prompt)?;
            }
        }
        pass.session.inputs.remember(&skill.id, pass.values.known);
        Ok(())
    }

    /// The commands of a skill's blocks that are `wanted`, with the values that can be had without asking.
    pub(super) fn commands_of(
        &mut self,
        skill: &'_ RecipeSkill,
        wanted: impl Fn(&Step, &Run) -> Vec<String>,
    ) -> Result<Vec<Result<Call, String>>> {
        let (mut pass, mut calls) = (Pass::new(self, skill, ApplyMode::Recognize), Vec::new());
        for step in skill.steps.iter() {
            match &step.action {
                _ if !pass.is_due(step) => {}
                Action::Prompt(prompt) => _ = pass.ask(prompt)?,
                Action::Run(run) => calls.extend(
                    wanted(step, run).iter().map(|command| pass.call(command, run.purpose)),
                ),
                _ => {}
            }
        }
        Ok(calls)
    }
}

impl<'p, 'a> Pass<'p, 'a> {
    fn new(session: &'p mut Interpreter<'a>, skill: &'p RecipeSkill, occasion: ApplyMode) -> Self {
        Self {
            session,
            skill,
            occasion,
            values: Values::default(),
            promised: Vec::new(),
            instructions: Vec::new(),
            is_held: false,
            is_known: false,
            has_changed: false,
        }
    }

    fn is_due(&self, step: &Step) -> bool {
        step.when.as_ref().is_none_or(|(name, wanted)| self.values.known.get(name) == Some(wanted))
    }

    fn take(&mut self, step: &Step) -> Result<()> {
        self.session.check_cancellation()?;
        for name in step.unknown.iter().filter(|_| self.occasion == ApplyMode::Apply) {
            let message = format!(
                "`{}`, line {}: `{name}:` means nothing here, and is passed over",
                self.skill.id, step.line
            );
            self.session.transcript.notices.warn_once(Code::UnknownAttribute, message);
        }
        let guard =
            step.when.as_ref().map(|(name, _)| name).filter(|name| self.promised.contains(name));
        let outcome = match guard {
            Some(name) => Ok(Err(Wait::For(name.clone()))),
            None if self.is_due(step) => self.act(step, &step.action),
            None => return Ok(()),
        };
        let (id, mut what) = (&self.skill.id, step.describe());
        let state = match outcome {
            Ok(Ok(state)) => state,
            Ok(Err(Wait::For(name))) if self.promised.contains(&name) => self.foresee(step),
            Ok(Err(wait)) => {
                let why = match wait {
                    Wait::For(name) => format!("it needs the value `{name}`"),
                    Wait::Because(why) => why.into(),
                };
                if self.occasion == ApplyMode::Apply {
                    self.session.transcript.notices.needs.push(Need::manual(
                        Code::NotDone,
                        format!("`{id}`, line {}: {what}; not done, since {why}", step.line),
                    ));
                }
                (self.is_held, what) = (true, format!("{what} ({why})"));
                StepState::NotDone
            }
            Err(error) if error.kind() == ErrorKind::NotFound && self.session.is_uncertain => {
                StepState::Later
            }
            Err(error) if error.need().is_some_and(|need| need.code == Code::Interrupted) => {
                return Err(error);
            }
            Err(error) => {
                let message = self
                    .session
                    .transcript
                    .secrets
                    .hide(&format!("`{id}`, line {}: {error}", step.line));
                return Err(Error::refused(
                    Need::manual(Code::StepFailed, format!("{message}; {}", error.hint())),
                    error.hint(),
                ));
            }
        };
        self.has_changed |= state == StepState::Apply && !matches!(step.action, Action::Run(_));
        if let Action::Operator(_) = step.action {
            what = self.values.show(&what, &self.session.transcript.secrets);
            self.instructions.push(what.clone());
        }
        self.session.transcript.steps.push(RecipeStep {
            skill: id.clone(),
            line: step.line,
            state,
            what,
        });
        Ok(())
    }

    /// Lists the commands of a step that waits on another command, so that consent covers them.
    fn foresee(&mut self, step: &Step) -> StepState {
        let (purpose, commands) = match &step.action {
            Action::Run(run) => {
                self.promised.extend(run.captures.iter().map(|(name, _)| name.clone()));
                (run.purpose, run.commands.clone())
            }
            Action::Depend(dependencies) => {
                (Purpose::Change, Vec::from_iter(self.installer(dependencies)))
            }
            Action::Prompt(prompt) => {
                self.promised.push(prompt.name.clone());
                return StepState::Later;
            }
            _ => return StepState::Later,
        };
        commands
            .iter()
            .for_each(|command| self.session.list(&Call::of(self.skill, command, purpose)));
        StepState::Later
    }

    fn act(&mut self, step: &Step, action: &Action) -> Outcome {
        let is_repeat = self.is_known || self.occasion == ApplyMode::Recognize;
        match action {
            Action::Copy { branch, files } => {
                self.copy(branch.as_ref().map(|_| step.line), files).map(Ok)
            }
            Action::Append { to, marker, lines } => self.append(to, marker.as_deref(), lines),
            Action::Patch { to, hunks, takes_values } => self.patch(to, hunks, *takes_values),
            Action::Delete(paths) => self.delete(paths).map(Ok),
            Action::Env { to, pairs } => self.set_variables(to, pairs),
            Action::Merge(merge) => self.merge(merge),
            Action::Depend(dependencies) => self.depend(step, dependencies),
            Action::Run(run) => self.run(step, run),
            Action::Prompt(prompt) => self.ask(prompt).map(Ok),
            Action::Recipe(_) => Ok(Ok(StepState::Skip)),
            Action::Operator(_) | Action::Unknown(_)
                if is_repeat && self.occasion != ApplyMode::Apply =>
            {
                Ok(Ok(StepState::Skip))
            }
            Action::Operator(_) => Ok(Ok(StepState::NotDone)),
            Action::Unknown(_) => Ok(Err(Wait::Because("only an agent can do that"))),
        }
    }

    fn ask(&mut self, prompt: &Prompt) -> Result<StepState> {
        let (id, name) = (&self.skill.id, &prompt.name);
        let whole = format!("{{{{{name}}}}}");
        let mut keys = Vec::from_iter(
            prompt.reuse.iter().map(|key| (TreePath::parse(ENV_FILE).unwrap_or_default(), key)),
        );
        for step in &self.skill.steps {
            if let Action::Env { to, pairs } = &step.action {
                keys.extend(
                    pairs
                        .iter()
                        .filter(|(_, value)| dotenv::value_of(value).replace(' ', "") == whole)
                        .map(|(key, _)| (to.clone(), key)),
                );
            }
        }
        let in_file = |(path, key): (TreePath, &String)| {
            Some(Lines::read(&self.session.tree.read(&path).ok()??.bytes)?.variable(key)?.1)
        };
        let recorded =
            self.session.records.skills.get(id).and_then(|record| record.values.get(name).cloned());
        let earlier: Vec<_> = keys.into_iter().filter_map(in_file).chain(recorded).collect();
        let standing = earlier.iter().find(|value| !value.is_empty()).cloned();
        self.instructions
            .push(self.values.show(&prompt.question, &self.session.transcript.secrets));
        let text = std::mem::take(&mut self.instructions).join("\n\n");
        let may_ask = self.occasion == ApplyMode::Apply
            || (self.occasion == ApplyMode::Replay && !self.is_known);
        let question = may_ask.then(|| Question {
            skill: id.clone(),
            name: name.clone(),
            text,
            is_secret: prompt.is_secret,
        });
        if prompt.is_secret {
            self.values.private.push(name.clone());
        }
        let Some(value) = self.session.inputs.value(id, prompt, earlier, question)? else {
            self.session
                .transcript
                .lacking
                .extend(may_ask.then(|| (ValueKey::new(id, name), prompt.question.clone())));
            return Ok(if may_ask { StepState::NotDone } else { StepState::Skip });
        };
        if standing.is_some_and(|standing| standing != value) {
            let message = format!(
                "the project has another value for `{name}` already, which stays wherever it is written; edit it there"
            );
            self.session.transcript.notices.warn_once(Code::ValueKept, message);
        }
        // A token is a secret even if the skill does not say so.
        if prompt.is_secret || !secrets::find(value.as_bytes()).is_empty() {
            self.values.private.push(name.clone());
            self.session.transcript.secrets.0.insert(value.clone(), name.clone());
        } else if let Some(record) = self.session.records.skills.get_mut(id) {
            record.values.insert(name.clone(), value.clone());
            self.session.transcript.public.insert(ValueKey::new(id, name));
        }
        self.values.known.insert(name.clone(), value);
        Ok(StepState::Skip)
    }
}
