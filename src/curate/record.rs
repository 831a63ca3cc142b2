//! Editing skills' labels, constraints, notes and links.

use super::amend::Direction;
use super::triage::Selection;
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Curation, Relations, Skill};
use crate::util::error::{Error, Result};
use crate::util::notice::some_skills;

/// What to put into skills' records, or to take out.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecordEdit {
    pub(crate) curation: Curation,
    pub(crate) relations: Relations,
    pub(crate) direction: Direction,
}

pub(crate) struct EditRecords(pub(crate) Selection, pub(crate) RecordEdit);

impl Edit for EditRecords {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let Self(skills, edit) = self;
        let skills = skills.skills(&session.draft.base)?;
        if edit.direction == Direction::Add {
            session.draft.base.check_categories(&edit.curation.categories)?;
        }
        let message =
            format!("Edit the record of {}", some_skills(skills.iter().map(|skill| &skill.id)));
        for mut skill in skills {
            edit.label(&mut skill)?;
            session.draft.put_skill(&skill)?;
            edit.link(&skill, session)?;
        }
        Ok(message)
    }
}

impl RecordEdit {
    fn label(&self, skill: &mut Skill) -> Result<()> {
        let (way, named, own) = (self.direction, &self.curation, &mut skill.record.curation);
        way.list(&mut own.categories, &named.categories);
        way.list(&mut own.capabilities, &named.capabilities);
        way.list(&mut own.needs, &named.needs);
        way.agents(&mut own.supports, &named.supports)?;
        way.agents(&mut own.incompatible, &named.incompatible)?;
        way.list(&mut own.evidence, &named.evidence);
        way.list(&mut own.suites, &named.suites);
        way.text(&mut own.notes, &named.notes);
        way.text(&mut own.attribution, &named.attribution);
        if named.deprecated {
            own.deprecated = way == Direction::Add;
        }
        match own.supports.intersection(&own.incompatible).next() {
            Some(agent) => Err(Error::invalid(
                format!("`{}` cannot both support `{agent}` and be incompatible with it", skill.id),
                "take one of the two out first, with `--remove`",
            )),
            None => Ok(()),
        }
    }

    fn link(&self, skill: &Skill, session: &mut Session<'_>) -> Result<()> {
        if self.relations == Relations::default() {
            return Ok(());
        }
        let (catalog, named) = (&session.draft.base, &self.relations);
        let mut own = catalog.relations(&skill.id)?;
        for (own, named) in [
            (&mut own.requires, &named.requires),
            (&mut own.conflicts_with, &named.conflicts_with),
            (&mut own.complements, &named.complements),
            (&mut own.overlaps, &named.overlaps),
            (&mut own.supersedes, &named.supersedes),
            (&mut own.derives_from, &named.derives_from),
        ] {
            self.direction.checked(own, named, |other| match catalog.known_skill(other)?.id {
                id if id == skill.id => Err(Error::invalid(
                    format!("`{id}` cannot be linked to itself"),
                    "name another skill",
                )),
                id => Ok(id),
            })?;
        }
        if let Some(other) = own.requires.intersection(&own.conflicts_with).next() {
            return Err(Error::invalid(
                format!("`{}` cannot both require `{other}` and conflict with it", skill.id),
                "take one of the two out first, with `--remove`",
            ));
        }
        session.draft.edit(CatalogDir::Relations.path(&skill.id), |stored| *stored = own)
    }
}
