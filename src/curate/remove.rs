//! The edit of `remove`: takes skills out of the catalog, or off some targets.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::selection::Selection;
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Catalog, Choice, Set, Skill, SourceRecord, TargetName};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};

pub(crate) struct Remove {
    pub(crate) skills: Selection,
    /// Targets, as they were typed. If there are any, the skills are only taken off those.
    pub(crate) from: Vec<String>,
}

impl Edit for Remove {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let skills = self.skills.skills(&session.draft.base)?;
        let names = some_skills(skills.iter().map(|skill| &skill.id));
        if self.from.is_empty() {
            remove_from_catalog(session, skills)?;
            Ok(format!("Remove {names}"))
        } else {
            let targets = self.remove_from_targets(session, skills)?;
            Ok(format!("Remove {names} from {}", targets.iter().join(", ")))
        }
    }
}

impl Remove {
    /// Removes the skills' direct routes to the targets, and returns those targets.
    fn remove_from_targets(
        &self,
        session: &mut Session<'_>,
        skills: Vec<Skill>,
    ) -> Result<BTreeSet<TargetName>> {
        let profile = session.draft.base.profile(&session.settings.profile)?;
        let mut targets = BTreeSet::new();
        for typed in &self.from {
            targets.extend(profile.find(typed, &session.settings, session.environment)?);
        }
        for mut skill in skills {
            let routes = skill
                .record
                .routes
                .entry(session.settings.profile.clone())
                .or_default();
            if routes.is_disjoint(&targets) && self.skills != Selection::All {
                let id = &skill.id;
                let message = format!(
                    "`{id}` has no direct route to `{}`; \
                     `skillstow why {id}` tells what else brings it",
                    self.from.join("` or `")
                );
                session.notices.warn(Code::NotRouted, message);
            }
            routes.retain(|name| !targets.contains(name));
            skill.record.routes.retain(|_, routes| !routes.is_empty());
            session.draft.put_skill(&skill)?;
        }
        Ok(targets)
    }
}

fn remove_from_catalog(session: &mut Session<'_>, skills: Vec<Skill>) -> Result<()> {
    for skill in &skills {
        session.draft.remove_skill(&skill.id);
        session.settings.editable.remove(&skill.id);
        if skill.record.alias {
            forget_chosen_id(session, skill)?;
        }
    }
    let ids: BTreeSet<_> = skills.into_iter().map(|skill| skill.id).collect();
    report_dependents(session, &ids)?;
    warn_of_frozen_assignments(session, &ids)?;

    // Sets keep their exclusions, so that a skill that comes back does not slip in.
    for (name, set) in session.draft.base.sets()? {
        if !set.skills.is_disjoint(&ids) {
            session
                .draft
                .edit(CatalogDir::Sets.path(name), |set: &mut Set| {
                    set.skills.retain(|id| !ids.contains(id));
                })?;
        }
    }
    Ok(())
}

/// Stops the plan if a skill that stays needs one of those `removed`, and warns if it links to one.
fn report_dependents(session: &mut Session<'_>, removed: &BTreeSet<SkillId>) -> Result<()> {
    let mut relations = session.draft.base.all_relations()?;
    relations.retain(|id, _| !removed.contains(id));
    for gone in removed {
        let mut needing = Vec::new();
        let mut linking = Vec::new();
        for (id, links) in &relations {
            if links.declared.contains(gone) && links.requires.contains(gone) {
                needing.push(id.as_str());
            } else if links.links_to.contains(gone) {
                linking.push(id.as_str());
            }
        }
        if !needing.is_empty() {
            let message = format!(
                "`{gone}` is needed by {}; remove them together, or keep it",
                needing.join(", ")
            );
            session
                .notices
                .stop(Need::manual(Code::Requirement, message));
        } else if !linking.is_empty() {
            let message = format!(
                "the links from {} to `{gone}` will lead nowhere",
                some_skills(linking)
            );
            session.notices.warn(Code::DanglingLink, message);
        }
    }
    Ok(())
}

/// Makes the skill's sources forget the id that `--as` or a rename gave it.
fn forget_chosen_id(session: &mut Session<'_>, skill: &Skill) -> Result<()> {
    let chosen = Choice {
        id: Some(skill.id.clone()),
        skip: false,
    };
    for source in skill.latest_origins().into_keys() {
        session.draft.edit(
            CatalogDir::Sources.path(source),
            |record: &mut SourceRecord| {
                record.choices.retain(|_, choice| *choice != chosen);
            },
        )?;
    }
    Ok(())
}

fn warn_of_frozen_assignments(session: &mut Session<'_>, ids: &BTreeSet<SkillId>) -> Result<()> {
    for at in session.draft.base.frozen_revisions()? {
        let still_there = Catalog::at(session.draft.base.store, Some(at))
            .and_then(|then| then.skills_among(ids.iter().cloned()))
            .unwrap_or_default();
        if !still_there.is_empty() {
            let message = format!(
                "assignments that are frozen at {at:.12} may still deploy {}; see `skillstow why`",
                some_skills(still_there.iter().map(|skill| &skill.id))
            );
            session.notices.warn(Code::Frozen, message);
        }
    }
    Ok(())
}
