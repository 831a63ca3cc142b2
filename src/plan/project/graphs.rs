//! What a project takes from the catalog's records of its skills: their requirements and labels.

use std::collections::BTreeSet;

use crate::catalog::Mode;
use crate::catalog::graph::reach;
use crate::plan::Plan;
use crate::project::Project;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::Need;

impl Plan<'_> {
    /// Lists and pins what `focus` requires, beside it. A requirement that is met only by this
    /// person's own targets would be missing for everyone else.
    pub(crate) fn close_graphs(
        &mut self,
        project: &mut Project,
        focus: &mut BTreeSet<SkillId>,
        is_removal: bool,
    ) -> Result<()> {
        let relations = self.after.catalog.all_relations()?;
        let edges = || {
            relations
                .iter()
                .flat_map(|(id, links)| links.requires.iter().map(move |needed| (id, needed)))
        };
        for (id, pin) in
            project.lock.pins.clone().iter().filter(|(id, _)| relations.contains_key(id))
        {
            let pairs = reach([id], edges())
                .into_iter()
                .flat_map(|needed| pin.targets.keys().map(move |folder| (needed.clone(), folder)));
            for (needed, folder) in pairs.collect::<Vec<_>>() {
                let known = project.lock.pins.get_mut(&needed);
                if known.as_ref().is_some_and(|pin| pin.targets.contains_key(folder))
                    || !focus.contains(if is_removal { &needed } else { id })
                {
                    continue;
                }
                let is_pinned = match known.filter(|_| !is_removal) {
                    Some(pin) => pin
                        .targets
                        .values()
                        .next()
                        .copied()
                        .map(|placement| pin.targets.insert(folder.clone(), placement))
                        .is_some(),
                    None => {
                        !is_removal
                            && self.pin_from_catalog(
                                project,
                                &needed,
                                Some(folder.clone()),
                                None,
                            )?
                    }
                };
                if is_pinned {
                    project.file.add(&format!("./{folder}"), folder, &needed);
                    focus.insert(needed);
                } else {
                    let how = if is_removal { "remove both" } else { "accept that first" };
                    self.notices.stop(Need::manual(
                        "invalid",
                        format!("`{id}` in `{folder}` requires `{needed}`; {how}"),
                    ));
                }
            }
        }
        Ok(())
    }

    /// A catalog that has no such label for a skill leaves the one that a teammate's gave it.
    pub(crate) fn label_pins(
        &self,
        project: &mut Project,
        skills: &BTreeSet<SkillId>,
    ) -> Result<()> {
        for (id, links) in self.after.catalog.all_relations()? {
            let pin = project.lock.pins.get_mut(&id).filter(|_| skills.contains(&id));
            if let Some(pin) = pin.filter(|_| !links.requires.is_empty()) {
                pin.requires = links.requires;
            }
        }
        if project.file.presentations.is_empty() {
            return Ok(());
        }
        let (catalog, presentations) = (&self.after.catalog, &project.file.presentations);
        let overrides = catalog.role_overrides()?;
        for skill in catalog.skills_among(skills.iter().cloned())? {
            let Some(pin) = project.lock.pins.get_mut(&skill.id) else { continue };
            let wanted: Vec<_> =
                pin.targets.keys().filter_map(|folder| presentations.get(folder)).collect();
            if wanted.iter().any(|presentation| presentation.skill_role.is_some()) {
                pin.skill_role = skill
                    .latest_origins()
                    .keys()
                    .find_map(|source| overrides.get(source).copied())
                    .or(pin.skill_role);
            }
            if wanted.iter().any(|presentation| presentation.mode == Mode::Router)
                && !skill.record.curation.categories.is_empty()
            {
                pin.categories = skill.record.curation.categories;
            }
        }
        Ok(())
    }
}
