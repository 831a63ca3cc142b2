//! Putting skills on a project, and taking them off.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::{DryRun, Job, RecipePlan, Run};
use super::{RecipeContext, RecipeOptions, recipe_context};
use crate::home::Home;
use crate::project::{Applied, PinOrigin};
use crate::recipe::session::{ApplyMode, Interpreter, RecipeSkill};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, some_skills};

struct Rearrange {
    message: String,
    leaving: Vec<RecipeSkill>,
    coming: Vec<RecipeSkill>,
}

/// Plans applying accepted skills to the nearest project, with all that they list and need. With none
/// named, those are the ones that its lock pins.
pub(crate) fn plan_recipe_apply<'a>(
    home: &'a Home,
    skills: &[SkillId],
    options: RecipeOptions,
) -> Result<RecipePlan<'a>> {
    let context = recipe_context(home, options)?;
    let entry = |id: &SkillId| {
        let entry = context.entry(id, context.options.update_skills || skills.contains(id))?;
        Ok(Applied { chosen: entry.chosen || skills.contains(id), ..entry })
    };
    let coming = if skills.is_empty() {
        context.locked_stack(|_| false)?
    } else {
        context.stack(skills, entry)?
    };
    if coming.is_empty() {
        return Err(Error::not_found(
            "the project's lock lists no recipe",
            "name the skill to apply",
        ));
    }
    let message = format!(
        "Apply {}",
        if skills.is_empty() { "the lock's recipes".into() } else { some_skills(skills) }
    );
    let leaving = context.leaving(&coming, &[])?;
    context.plan(Rearrange { message, leaving, coming })
}

/// Plans taking skills off the nearest project, with those that only they have brought.
pub(crate) fn plan_recipe_remove<'a>(
    home: &'a Home,
    skills: &[SkillId],
    options: RecipeOptions,
) -> Result<RecipePlan<'a>> {
    let context = recipe_context(home, options)?;
    let (leaving, lock) = (context.leaving(&[], skills)?, context.project()?.lock);
    let staying =
        lock.recipes.iter().filter(|(id, _)| leaving.iter().all(|skill| skill.id != **id));
    let mut dependents = staying.filter_map(|(id, entry)| {
        Some((id, skills.iter().find(|skill| entry.needs.contains(skill))?))
    });
    if let Some((dependent, needed)) = dependents.next().filter(|_| !context.options.force) {
        let need = Need::run(
            Code::Needed,
            format!("`{needed}` was not removed, since `{dependent}` needs it"),
            &["recipe", "remove", dependent.as_str(), needed.as_str()],
        );
        return Err(Error::refused(need, "remove both"));
    }
    context.plan(Rearrange {
        message: format!("Remove {} from the project", some_skills(skills)),
        leaving,
        coming: Vec::new(),
    })
}

/// The skills that a person has asked for, and all that those list or need.
fn wanted(entries: &BTreeMap<SkillId, Applied>) -> BTreeSet<&SkillId> {
    let mut pending: Vec<_> =
        entries.iter().filter(|(_, entry)| entry.chosen).map(|(id, _)| id).collect();
    let mut all = BTreeSet::new();
    while let Some(id) = pending.pop() {
        pending.extend(
            entries
                .get(id)
                .filter(|_| all.insert(id))
                .into_iter()
                .flat_map(|entry| entry.members.iter().chain(&entry.needs)),
        );
    }
    all
}

impl RecipeContext<'_> {
    /// The skills that are `named`, and those that nothing wants any more, the last applied first.
    pub(crate) fn leaving(
        &self,
        coming: &[RecipeSkill],
        named: &[SkillId],
    ) -> Result<Vec<RecipeSkill>> {
        let (lock, mut leaving) = (self.project()?.lock, Vec::new());
        let mut after = lock.recipes.clone();
        after.extend(coming.iter().map(|skill| (skill.id.clone(), skill.entry.clone())));
        after.retain(|id, _| !named.contains(id));
        // Git may have taken the lock's entry away, and left the edits.
        for id in named.iter().filter(|id| !lock.recipes.contains_key(id)) {
            let tree =
                self.session_in(&self.root, None)?.records.skills.get(id).map(|record| record.tree);
            let tree = tree.ok_or_else(|| {
                Error::not_found(
                    format!("`{id}` is not applied to this project"),
                    "`skillstow recipe status` lists those that are",
                )
            })?;
            leaving.push(self.ingredient(id, Applied::new(tree, PinOrigin::Vendored))?);
        }
        let (was_wanted, is_wanted) = (wanted(&lock.recipes), wanted(&after));
        for (id, entry) in lock.recipes_in_order().into_iter().rev() {
            if named.contains(id)
                || (was_wanted.contains(id)
                    && !is_wanted.contains(id)
                    && coming.iter().all(|skill| skill.id != *id))
            {
                leaving.push(self.ingredient(id, entry.clone())?);
            }
        }
        Ok(leaving)
    }
}

impl Rearrange {
    fn work(&self, session: &mut Interpreter<'_>) -> Result<()> {
        self.leaving.iter().try_for_each(|skill| session.remove(skill))?;
        for skill in &self.coming {
            let (id, notices) = (&skill.id, &mut session.transcript.notices);
            if skill.steps.is_empty() {
                notices.needs.push(Need::manual(
                    Code::NotDone,
                    format!("`{id}` declares no step, so only an agent or a person can follow it"),
                ));
                continue;
            } else if skill.entry.origin == PinOrigin::Vendored
                && !session.project.lock.recipes.contains_key(id)
            {
                notices.warn_once(Code::NoOrigin, "the lock names no origin that others can fetch from, so they need this catalog, or `skillstow bundle export --project`".into());
            }
            session.apply(skill, ApplyMode::Apply)?;
        }
        Ok(())
    }
}

impl Job for Rearrange {
    fn message(&self) -> String {
        self.message.clone()
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        self.leaving.iter().chain(&self.coming).collect()
    }

    fn rehearse(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        DryRun::of(context.session(None)?, |session| self.work(session))
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        run.in_place(|session, _| self.work(session))
    }
}
