//! Carries out `nc:prompt` steps, which get a value from the user or from an earlier answer.

use super::Pass;
use crate::object::TreePath;
use crate::recipe::directive::{Action, ENV_FILE, Prompt};
use crate::recipe::dotenv;
use crate::recipe::inputs::{Question, ValueKey};
use crate::recipe::interpreter::ApplyMode;
use crate::recipe::lines::Lines;
use crate::recipe::transcript::StepState;
use crate::skill::secrets;
use crate::util::code::Code;
use crate::util::error::Result;

impl Pass<'_, '_> {
    /// Gets the value that `prompt` asks for, and makes it known to the later steps.
    pub(super) fn ask(&mut self, prompt: &Prompt) -> Result<StepState> {
        let id = &self.skill.id;
        let name = &prompt.name;
        let earlier = self.earlier_answers(prompt);
        let in_project = earlier.iter().find(|value| !value.is_empty()).cloned();

        self.instructions.push(
            self.values
                .show(&prompt.question, &self.interpreter.transcript.secrets),
        );
        let text = std::mem::take(&mut self.instructions).join("\n\n");
        let may_ask =
            self.mode == ApplyMode::Apply || (self.mode == ApplyMode::Replay && !self.was_applied);
        let question = may_ask.then(|| Question {
            skill: id.clone(),
            name: name.clone(),
            text,
            is_secret: prompt.is_secret,
        });
        if prompt.is_secret {
            self.values.private.push(name.clone());
        }

        let transcript = &mut self.interpreter.transcript;
        let Some(value) = self
            .interpreter
            .inputs
            .value(id, prompt, earlier, question)?
        else {
            if !may_ask {
                return Ok(StepState::Skip);
            }
            transcript
                .missing_values
                .insert(ValueKey::new(id, name), prompt.question.clone());
            return Ok(StepState::NotDone);
        };
        if in_project.is_some_and(|in_project| in_project != value) {
            let message = format!(
                "the project has another value for `{name}` already, which stays wherever it is \
                 written; edit it there"
            );
            transcript.notices.warn_once(Code::ValueKept, message);
        }

        // A token is a secret even if the skill does not say so.
        if prompt.is_secret || !secrets::find(value.as_bytes()).is_empty() {
            self.values.private.push(name.clone());
            transcript.secrets.0.insert(value.clone(), name.clone());
        } else if let Some(record) = self.interpreter.records.skills.get_mut(id) {
            record.values.insert(name.clone(), value.clone());
            transcript.public.insert(ValueKey::new(id, name));
        }
        self.values.known.insert(name.clone(), value);
        Ok(StepState::Skip)
    }

    /// Returns the answers that the project holds already: in the key that `reuse:` names, in any
    /// key that the skill sets to just this value, and in the skill's record.
    fn earlier_answers(&self, prompt: &Prompt) -> Vec<String> {
        let mut answers = Vec::new();
        if let Some(key) = &prompt.reuse
            && let Some(value) =
                self.variable_in(&TreePath::parse(ENV_FILE).unwrap_or_default(), key)
        {
            answers.push(value);
        }
        let reference = format!("{{{{{}}}}}", prompt.name);
        for step in &self.skill.steps {
            let Action::Env { to, pairs } = &step.action else {
                continue;
            };
            for (key, template) in pairs {
                if dotenv::value_of(template).replace(' ', "") == reference
                    && let Some(value) = self.variable_in(to, key)
                {
                    answers.push(value);
                }
            }
        }
        if let Some(record) = self.interpreter.records.skills.get(&self.skill.id)
            && let Some(value) = record.values.get(&prompt.name)
        {
            answers.push(value.clone());
        }
        answers
    }

    /// Reads `key` from an environment file. A file that cannot be read has no keys.
    fn variable_in(&self, path: &TreePath, key: &str) -> Option<String> {
        let file = self.interpreter.tree.read(path).ok()??;
        let (_, value) = Lines::read(&file.bytes)?.variable(key)?;
        Some(value)
    }
}
