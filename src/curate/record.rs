//! The edit of `record`: changes skills' labels, constraints, notes and links.

use super::amend::Direction;
use super::selection::Selection;
use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Curation, Relations, Skill};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::notice::some_skills;

/// The entries to put into skills' records, or to take out.
#[derive(Clone, Debug, Default)]
pub(crate) struct RecordEdit {
    pub(crate) curation: Curation,
    pub(crate) relations: Relations,
    pub(crate) direction: Direction,
}

pub(crate) struct EditRecords {
    pub(crate) skills: Selection,
    pub(crate) edit: RecordEdit,
}

impl Edit for EditRecords {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let skills = self.skills.skills(&session.draft.base)?;
        if self.edit.direction == Direction::Add {
            session
                .draft
                .base
                .check_categories(&self.edit.curation.categories)?;
        }
        let names = some_skills(skills.iter().map(|skill| &skill.id));
        for mut skill in skills {
            self.edit.change_curation(&mut skill)?;
            session.draft.put_skill(&skill)?;
            self.edit.change_relations(&skill.id, session)?;
        }
        Ok(format!("Edit the record of {names}"))
    }
}

impl RecordEdit {
    fn change_curation(&self, skill: &mut Skill) -> Result<()> {
        let direction = self.direction;
        let named = &self.curation;
        let own = &mut skill.record.curation;
        direction.amend_list(&mut own.categories, &named.categories);
        direction.amend_list(&mut own.capabilities, &named.capabilities);
        direction.amend_list(&mut own.needs, &named.needs);
        direction.amend_agents(&mut own.supports, &named.supports)?;
        direction.amend_agents(&mut own.incompatible, &named.incompatible)?;
        direction.amend_list(&mut own.evidence, &named.evidence);
        direction.amend_list(&mut own.suites, &named.suites);
        direction.amend_text(&mut own.notes, &named.notes);
        direction.amend_text(&mut own.attribution, &named.attribution);
        if named.deprecated {
            own.deprecated = direction == Direction::Add;
        }
        if let Some(agent) = own.supports.intersection(&own.incompatible).next() {
            return Err(Error::invalid(
                format!(
                    "`{}` cannot both support `{agent}` and be incompatible with it",
                    skill.id
                ),
                "take one of the two out first, with `--remove`",
            ));
        }
        Ok(())
    }

    fn change_relations(&self, id: &SkillId, session: &mut Session<'_>) -> Result<()> {
        let named = &self.relations;
        if *named == Relations::default() {
            return Ok(());
        }
        let catalog = &session.draft.base;
        let check_other = |other: &SkillId| {
            let other = catalog.known_skill(other)?.id;
            if other == *id {
                let message = format!("`{id}` cannot be linked to itself");
                return Err(Error::invalid(message, "name another skill"));
            }
            Ok(other)
        };
        let mut own = catalog.relations(id)?;
        for (own, named) in [
            (&mut own.requires, &named.requires),
            (&mut own.conflicts_with, &named.conflicts_with),
            (&mut own.complements, &named.complements),
            (&mut own.overlaps, &named.overlaps),
            (&mut own.supersedes, &named.supersedes),
            (&mut own.derives_from, &named.derives_from),
        ] {
            self.direction.amend_checked(own, named, check_other)?;
        }
        if let Some(other) = own.requires.intersection(&own.conflicts_with).next() {
            return Err(Error::invalid(
                format!("`{id}` cannot both require `{other}` and conflict with it"),
                "take one of the two out first, with `--remove`",
            ));
        }
        session
            .draft
            .edit(CatalogDir::Relations.path(id), |stored| *stored = own)
    }
}
