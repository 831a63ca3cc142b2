//! Differences in content: what waits, what was edited, and what changed between revisions.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::status::inspect_targets;
use crate::catalog::Catalog;
use crate::curate::triage::Selection;
use crate::curate::{CatalogChanges, SkillChange, SkillSummary};
use crate::folder::compare::{Detail, FileChange, Version};
use crate::home::Home;
use crate::home::lookup::find_revision;
use crate::object::TreeId;
use crate::plan::Plan;
use crate::plan::change::{Change, PinChange};
use crate::plan::project::obtain::obtain_pins;
use crate::skill::{Requests, SkillId};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

/// How two versions of one skill differ.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SkillDiff {
    pub(crate) skill: SkillId,
    pub(crate) before: Option<TreeId>,
    pub(crate) after: Option<TreeId>,
    /// Set if this is an edited copy against what was deployed.
    pub(crate) target: Option<RealPath>,
    /// What the later version asks for, and the earlier did not.
    pub(crate) requests: Requests,
    pub(crate) files: Vec<FileChange>,
}

/// Pending versions against accepted ones, then edited copies against what was deployed.
///
/// A candidate is all new, so it is shown only if it is named.
pub(crate) fn diff_skills(home: &Home, skills: &Selection) -> Result<Vec<SkillDiff>> {
    let (catalog, status) =
        (home.current()?.catalog, inspect_targets(home, false, Detail::Patches)?);
    // A copy may outlast its skill, or belong to a project.
    let has_copy = |id: &SkillId| {
        status.targets.iter().flat_map(|target| &target.skills).any(|copy| copy.id == id.as_str())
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

/// How skills differ between two revisions: their accepted trees, or else their pending ones.
pub(crate) fn diff_revisions(
    home: &Home,
    since: &str,
    until: &str,
    skills: &Selection,
) -> Result<Vec<SkillDiff>> {
    let [before, after] =
        [since, until].map(|typed| Catalog::at(&home.store, Some(find_revision(home, typed)?)));
    let (before, after) = (before?, after?);
    if let Selection::Named(ids) = skills {
        ids.iter().try_for_each(|id| {
            before.known_skill(id).or_else(|_| after.known_skill(id)).map(drop)
        })?;
    }
    let changes = CatalogChanges::between(&before, &after)?.skills;
    diff_changes(home, changes.iter().filter(|change| skills.includes(&change.skill)).collect())
}

pub(crate) fn diff_changes(home: &Home, changes: Vec<&SkillChange>) -> Result<Vec<SkillDiff>> {
    let tree =
        |side: &Option<SkillSummary>| side.as_ref().and_then(|side| side.accepted.or(side.pending));
    let differing =
        changes.into_par_iter().filter(|change| tree(&change.before) != tree(&change.after));
    differing
        .map(|change| diff_trees(home, &change.skill, tree(&change.before), tree(&change.after)))
        .collect()
}

pub(crate) fn diff_trees(
    home: &Home,
    skill: &SkillId,
    before: Option<TreeId>,
    after: Option<TreeId>,
) -> Result<SkillDiff> {
    let files = Version::stored(&home.store, before)?
        .changes_to(&Version::stored(&home.store, after)?, Detail::Patches)?;
    Ok(SkillDiff {
        skill: skill.clone(),
        before,
        after,
        target: None,
        requests: Requests::added(&home.store, before, after)?,
        files,
    })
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
        if let Change::Pin(PinChange { skill, before: Some(old), after: Some(new), .. }) = change
            && old != new
        {
            // If the old version can no longer be had, all of the new one is shown.
            let old_pin = project.lock.pins.get_key_value(skill).into_iter().collect();
            let is_obtained = obtain_pins(home, plan.before(), project, old_pin)?.is_empty();
            diffs.push(diff_trees(home, skill, is_obtained.then_some(*old), Some(*new))?);
        }
    }
    Ok(diffs)
}
