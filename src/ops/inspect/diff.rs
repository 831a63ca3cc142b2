//! Implements `diff`: for pending versions, edited copies, two revisions, or a plan.

use rayon::prelude::*;

use super::skill_diff::{SkillDiff, diff_changes, diff_trees};
use super::status::inspect_targets;
use crate::catalog::Catalog;
use crate::curate::CatalogChanges;
use crate::curate::selection::Selection;
use crate::folder::compare::Detail;
use crate::home::Home;
use crate::home::lookup::find_revision;
use crate::plan::Plan;
use crate::plan::change::{Change, PinChange};
use crate::plan::project::obtain::obtain_pins;
use crate::skill::{Requests, SkillId};
use crate::util::error::{Error, ErrorKind, Result};

/// Compares pending versions with accepted ones, and then edited copies with what was deployed. A
/// skill with no accepted version is all new, so it is shown only if it is named.
pub(crate) fn diff_skills(home: &Home, skills: &Selection) -> Result<Vec<SkillDiff>> {
    let catalog = home.current()?.catalog;
    let status = inspect_targets(home, home.caching(), Detail::Patches)?;
    // A copy may outlast its skill, or belong to a project.
    let has_copy = |id: &SkillId| {
        status
            .targets
            .iter()
            .flat_map(|target| &target.skills)
            .any(|copy| copy.id == id.as_str())
    };
    let mut waiting = match skills {
        Selection::Named(ids) if ids.iter().all(has_copy) => {
            catalog.skills_among(ids.iter().cloned())?
        }
        _ => skills.skills(&catalog)?,
    };
    waiting.retain(|skill| {
        skill.pending.is_some() && (skill.accepted.is_some() || *skills != Selection::All)
    });
    let mut diffs: Vec<_> = waiting
        .par_iter()
        .map(|skill| diff_trees(home, &skill.id, skill.accepted, skill.pending))
        .collect::<Result<_>>()?;
    for target in status.targets {
        for copy in target.skills {
            let Some(skill) = copy.id.parse().ok().filter(|id| skills.includes(id)) else {
                continue;
            };
            if let Some(problem) = copy.problem.as_ref().or(target.problem.as_ref()) {
                return Err(Error::new(
                    ErrorKind::Io,
                    format!("cannot compare `{skill}`: {problem}"),
                    "see `skillstow status`",
                ));
            }
            if !copy.files.is_empty() {
                diffs.push(SkillDiff {
                    skill,
                    before: None,
                    after: None,
                    target: target.path.clone(),
                    requests: Requests::default(),
                    files: copy.files,
                });
            }
        }
    }
    Ok(diffs)
}

/// Compares the skills of two revisions: their accepted trees, or else their pending ones.
pub(crate) fn diff_revisions(
    home: &Home,
    since: &str,
    until: &str,
    skills: &Selection,
) -> Result<Vec<SkillDiff>> {
    let before = Catalog::at(&home.store, Some(find_revision(home, since)?))?;
    let after = Catalog::at(&home.store, Some(find_revision(home, until)?))?;
    if let Selection::Named(ids) = skills {
        for id in ids {
            before.known_skill(id).or_else(|_| after.known_skill(id))?;
        }
    }
    let changes = CatalogChanges::between(&before, &after)?.skills;
    diff_changes(
        home,
        changes
            .iter()
            .filter(|change| skills.includes(&change.skill))
            .collect(),
    )
}

/// Returns how `plan` changes the content of skills: of the project's pins if it moves those, and
/// otherwise of the catalog's.
pub(crate) fn diff_plan(plan: &Plan<'_>) -> Result<Vec<SkillDiff>> {
    let home = plan.home();
    let Some(project) = plan.edited_project() else {
        let skills = plan.changes().iter().filter_map(|change| match change {
            Change::Skill(change) => Some(&**change),
            _ => None,
        });
        return diff_changes(home, skills.collect());
    };
    let mut diffs = Vec::new();
    for change in plan.changes() {
        if let Change::Pin(PinChange {
            skill,
            before: Some(old),
            after: Some(new),
            ..
        }) = change
            && old != new
        {
            // If the old version can no longer be had, all of the new one is shown.
            let old_pin = project.lock.pins.get_key_value(skill).into_iter().collect();
            let is_obtained = obtain_pins(home, plan.before(), project, old_pin)?.is_empty();
            diffs.push(diff_trees(
                home,
                skill,
                is_obtained.then_some(*old),
                Some(*new),
            )?);
        }
    }
    Ok(diffs)
}
