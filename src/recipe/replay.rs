//! Applies a whole stack of skills to other code, and tests it there.

use super::call::Call;
use super::interpreter::{ApplyMode, Interpreter};
use super::record::Record;
use super::skill::RecipeSkill;
use crate::project::Applied;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, pluralize};

impl Interpreter<'_> {
    /// Applies each skill in order. When keeping going, a skill whose step fails is taken off again
    /// and marked, as are the skills that need it.
    pub(super) fn replay(&mut self, stack: &[RecipeSkill], on_failure: OnFailure) -> Result<()> {
        for skill in stack {
            let failure = match skill.entry.needs.iter().find(|id| self.is_broken(id)) {
                Some(needed) => format!("`{}` needs `{needed}`, which is broken", skill.id),
                None => {
                    let Err(error) = self.apply(skill, ApplyMode::Replay) else {
                        continue;
                    };
                    if error
                        .need()
                        .is_none_or(|need| need.code != Code::StepFailed)
                    {
                        return Err(error);
                    }
                    if on_failure == OnFailure::Stop {
                        let need =
                            Need::rerun(Code::StepFailed, error.to_string(), &["--keep-going"]);
                        return Err(Error::refused(need, error.hint()));
                    }
                    error.to_string()
                }
            };
            self.unapply(&skill.id)?;
            self.mark_broken(skill, failure);
        }
        Ok(())
    }

    /// Tests the skills that are not broken, and then upstream. When keeping going, a skill whose
    /// test fails is marked and stays applied. Returns whether upstream's own tests passed.
    pub(super) fn test_stack(
        &mut self,
        stack: &[RecipeSkill],
        upstream: Vec<Call>,
        on_failure: OnFailure,
    ) -> Result<bool> {
        let working: Vec<_> = stack
            .iter()
            .filter(|skill| !self.is_broken(&skill.id))
            .collect();
        let tests = self.test(&working, upstream)?;

        let mut failures = 0;
        let mut upstream_passed = true;
        for test in &tests {
            let Some(need) = test.need() else { continue };
            failures += 1;
            upstream_passed &= test.skill.is_some();
            if on_failure == OnFailure::KeepGoing
                && let Some(skill) = stack
                    .iter()
                    .find(|skill| Some(&skill.id) == test.skill.as_ref())
            {
                self.mark_broken(skill, need.message);
            } else {
                self.transcript.notices.needs.push(need);
            }
        }
        self.transcript.tests.extend(tests);

        if failures > 0 && on_failure == OnFailure::Stop {
            let message = format!("{} failed", pluralize(failures, "test"));
            let need = Need::rerun(Code::TestsFailed, message, &["--keep-going"]);
            return Err(Error::refused(need, "mend the skills"));
        }
        Ok(upstream_passed)
    }

    /// Reports `failure`, and notes it in the skill's record. The skill stays in the lock.
    fn mark_broken(&mut self, skill: &RecipeSkill, failure: String) {
        self.transcript
            .notices
            .needs
            .push(Need::manual(Code::Broken, &failure));
        let record = self
            .records
            .skills
            .entry(skill.id.clone())
            .or_insert_with(|| Record::new(skill.entry.tree));
        record.broken = Some(failure);
        let locked = self.project.lock.recipes.get(&skill.id);
        let replaced = locked
            .map(|entry| entry.replaced.clone())
            .unwrap_or_default();
        self.project.lock.put_recipe(
            &skill.id,
            Applied {
                replaced,
                ..skill.entry.clone()
            },
        );
    }

    /// Whether a replay has marked the skill as broken.
    pub(super) fn is_broken(&self, id: &SkillId) -> bool {
        self.records
            .skills
            .get(id)
            .is_some_and(|record| record.broken.is_some())
    }
}

/// What a replay does about a skill that fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnFailure {
    Stop,
    /// Mark the skill as broken, and go on with the others.
    KeepGoing,
}
