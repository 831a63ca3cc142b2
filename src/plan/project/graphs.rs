//! Copies into a project's lock what the catalog records of its skills: requirements and labels.
//!
//! A requirement that only this person's own targets meet would be missing for everyone else, so a
//! project pins each required skill beside the one that needs it.

use std::collections::BTreeSet;

use super::pin::{add_folder, pin_from_catalog};
use crate::catalog::graph::reach;
use crate::catalog::{Catalog, Mode};
use crate::object::TreePath;
use crate::plan::planner::Planner;
use crate::project::Project;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

/// One skill that needs another in the same folder.
struct Requirement {
    skill: SkillId,
    needed: SkillId,
    folder: TreePath,
}

/// Returns all that the project's pins require, directly or not, in each of their folders.
fn requirements(catalog: &Catalog<'_>, project: &Project) -> Result<Vec<Requirement>> {
    let relations = catalog.all_relations()?;
    let mut requirements = Vec::new();
    for (id, pin) in &project.lock.pins {
        if !relations.contains_key(id) {
            continue;
        }
        let edges = relations
            .iter()
            .flat_map(|(id, links)| links.requires.iter().map(move |needed| (id, needed)));
        for needed in reach([id], edges) {
            for folder in pin.targets.keys() {
                requirements.push(Requirement {
                    skill: id.clone(),
                    needed: needed.clone(),
                    folder: folder.clone(),
                });
            }
        }
    }
    Ok(requirements)
}

impl Requirement {
    fn is_met_in(&self, project: &Project) -> bool {
        project
            .lock
            .pins
            .get(&self.needed)
            .is_some_and(|pin| pin.targets.contains_key(&self.folder))
    }

    fn unmet(&self, advice: &str) -> Need {
        let Self {
            skill,
            needed,
            folder,
        } = self;
        Need::manual(
            Code::Invalid,
            format!("`{skill}` in `{folder}` requires `{needed}`; {advice}"),
        )
    }
}

/// Lists and pins what the skills in `focus` require, and adds that to `focus`.
pub(super) fn pin_requirements(
    planner: &mut Planner<'_>,
    project: &mut Project,
    focus: &mut BTreeSet<SkillId>,
) -> Result<()> {
    for requirement in requirements(&planner.catalog.after.catalog, project)? {
        if requirement.is_met_in(project) || !focus.contains(&requirement.skill) {
            continue;
        }
        let Requirement { needed, folder, .. } = &requirement;
        let is_pinned = add_folder(project, needed, folder)
            || pin_from_catalog(planner, project, needed, Some(folder.clone()), None)?;
        if is_pinned {
            project.file.add(&format!("./{folder}"), folder, needed);
            focus.insert(needed.clone());
        } else {
            planner.notices.stop(requirement.unmet("accept that first"));
        }
    }
    Ok(())
}

/// Stops the plan if a skill that stays in the project requires one of those `removed`.
pub(super) fn refuse_removing_requirements(
    planner: &mut Planner<'_>,
    project: &Project,
    removed: &BTreeSet<SkillId>,
) -> Result<()> {
    for requirement in requirements(&planner.catalog.after.catalog, project)? {
        if !requirement.is_met_in(project) && removed.contains(&requirement.needed) {
            planner.notices.stop(requirement.unmet("remove both"));
        }
    }
    Ok(())
}

/// Gives the pins of `skills` their requirements, and the roles and categories that their targets
/// are rendered by. Where this catalog has no such label, the pin keeps the one from a teammate's.
pub(super) fn label_pins(
    catalog: &Catalog<'_>,
    project: &mut Project,
    skills: &BTreeSet<SkillId>,
) -> Result<()> {
    for (id, links) in catalog.all_relations()? {
        if skills.contains(&id)
            && !links.requires.is_empty()
            && let Some(pin) = project.lock.pins.get_mut(&id)
        {
            pin.requires = links.requires;
        }
    }
    if project.file.presentations.is_empty() {
        return Ok(());
    }

    let roles = catalog.role_overrides()?;
    for skill in catalog.skills_among(skills.iter().cloned())? {
        let Some(pin) = project.lock.pins.get_mut(&skill.id) else {
            continue;
        };
        let presentations: Vec<_> = pin
            .targets
            .keys()
            .filter_map(|folder| project.file.presentations.get(folder))
            .collect();
        if presentations
            .iter()
            .any(|presentation| presentation.skill_role.is_some())
            && let Some(role) = skill
                .latest_origins()
                .keys()
                .find_map(|source| roles.get(source))
        {
            pin.skill_role = Some(*role);
        }
        let categories = skill.record.curation.categories;
        let has_router = presentations
            .iter()
            .any(|presentation| presentation.mode == Mode::Router);
        if has_router && !categories.is_empty() {
            pin.categories = categories;
        }
    }
    Ok(())
}
