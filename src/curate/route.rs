//! The edit of `add NAME --to TARGET`: sends a skill that the catalog has to more targets.

use itertools::Itertools as _;

use super::accept::accept_unless_held_back;
use super::{Edit, Session};
use crate::catalog::NamedTarget;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::name::without_digest;

pub(crate) struct Route {
    pub(crate) id: SkillId,
    pub(crate) targets: Vec<NamedTarget>,
}

impl Edit for Route {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let mut skill = session.draft.base.known_skill(&self.id)?;
        // An update that waits is a decision of its own, so only a first version is accepted here.
        if skill.accepted.is_none() {
            if let Some(rejected) = skill.record.rejected
                && skill.pending.is_none()
            {
                let need = session.draft.base.refused(&self.id, rejected, &[])?;
                session.notices.needs.extend(need);
            }
            accept_unless_held_back(session, &mut skill)?;
        }
        if skill.accepted.is_some() {
            session.route(&mut skill, &self.targets);
            session.draft.put_skill(&skill)?;
            session.remember_targets(&self.targets)?;
            session.focus.insert(skill.id);
        }
        let names = self
            .targets
            .iter()
            .map(|target| without_digest(target.name.as_str()));
        Ok(format!("Add {} to {}", self.id, names.format(", ")))
    }
}
