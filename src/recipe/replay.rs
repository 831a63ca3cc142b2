//! Putting a whole stack of skills on other code, and testing it there.

use super::record::Record;
use super::run::Call;
use super::session::{ApplyMode, Interpreter, RecipeSkill};
use crate::project::Applied;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, pluralize};

impl Interpreter<'_> {
    /// With `keep_going`, a skill whose step fails is taken off again and marked, as are those that need it.
    pub(crate) fn replay(&mut self, stack: &[RecipeSkill], keep_going: bool) -> Result<()> {
        for skill in stack {
            let failure = match skill.entry.needs.iter().find(|id| self.is_broken(id)) {
                Some(needed) => format!("`{}` needs `{needed}`, which is broken", skill.id),
                None => match self.apply(skill, ApplyMode::Replay) {
                    Ok(()) => continue,
                    Err(error) if error.need().is_none_or(|need| need.code != Code::StepFailed) => {
                        return Err(error);
                    }
                    Err(error) if keep_going => error.to_string(),
                    Err(error) => {
                        return Err(Error::refused(
                            Need::rerun(Code::StepFailed, error.to_string(), &["--keep-going"]),
                            error.hint(),
                        ));
                    }
                },
            };
            self.lift(&skill.id)?;
            self.mark(skill, failure);
        }
        Ok(())
    }

    /// Tests the skills that are on, and then upstream. With `keep_going`, a skill whose test fails is
    /// marked and stays on. Returns whether upstream's own tests passed.
    pub(crate) fn test_stack(
        &mut self,
        stack: &[RecipeSkill],
        upstream: Vec<Call>,
        keep_going: bool,
    ) -> Result<bool> {
        let sound: Vec<_> = stack.iter().filter(|skill| !self.is_broken(&skill.id)).collect();
        let tests = self.test(&sound, upstream)?;
        let failures: Vec<_> =
            tests.iter().filter_map(|test| Some((test.skill.clone(), test.need()?))).collect();
        self.transcript.tests.extend(tests);
        let has_passed = failures.iter().all(|(id, _)| id.is_some());
        let count = failures.len();
        for (id, need) in failures {
            match stack.iter().find(|skill| Some(&skill.id) == id.as_ref()).filter(|_| keep_going) {
                Some(skill) => self.mark(skill, need.message),
                None => self.transcript.notices.needs.push(need),
            }
        }
        if count > 0 && !keep_going {
            let need = Need::rerun(
                Code::TestsFailed,
                format!("{} failed", pluralize(count, "test")),
                &["--keep-going"],
            );
            return Err(Error::refused(need, "mend the skills"));
        }
        Ok(has_passed)
    }

    pub(crate) fn is_broken(&self, id: &SkillId) -> bool {
        self.records.skills.get(id).is_some_and(|record| record.broken.is_some())
    }

    fn mark(&mut self, skill: &RecipeSkill, failure: String) {
        self.transcript.notices.needs.push(Need::manual(Code::Broken, &failure));
        self.records
            .skills
            .entry(skill.id.clone())
            .or_insert_with(|| Record::new(skill.entry.tree))
            .broken = Some(failure);
        let replaced = self
            .project
            .lock
            .recipes
            .get(&skill.id)
            .map(|entry| entry.replaced.clone())
            .unwrap_or_default();
        self.project.lock.put_recipe(&skill.id, Applied { replaced, ..skill.entry.clone() });
    }
}
