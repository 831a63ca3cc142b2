//! The edit that accepts what the folders of editable skills hold.

use super::accept::accept_unless_held_back;
use super::{Edit, Session};
use crate::catalog::{Origin, SourceName};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::some_skills;

/// What an editable skill's folder holds.
#[derive(Clone)]
pub(crate) struct NewVersion {
    pub(crate) id: SkillId,
    pub(crate) source: SourceName,
    pub(crate) origin: Origin,
}

/// Accepts each version without a review.
pub(crate) struct TakeVersions(pub(crate) Vec<NewVersion>);

impl Edit for TakeVersions {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let catalog = session.draft.base.clone();
        for NewVersion { id, source, origin } in &self.0 {
            // Another command may have removed or held the skill since its folder was read.
            let Some(stored) = session.draft.skill(id)? else {
                continue;
            };
            if stored.record.held {
                continue;
            }
            if let Some(need) = catalog.refused(id, origin.tree, &[])? {
                session.notices.needs.push(need);
                continue;
            }
            let mut plain = stored.without_overlay();
            let is_new = plain.accepted != Some(origin.tree);
            if is_new {
                plain.pending = Some(origin.tree);
            }
            plain.observe(source, origin.clone());
            let mut skill = stored.with_overlay(plain, catalog.store, &mut session.notices)?;
            if is_new {
                accept_unless_held_back(session, &mut skill)?;
            }
            session.draft.put_skill(&skill)?;
            session.focus.insert(id.clone());
        }
        Ok(format!(
            "Take the changes to {}",
            some_skills(&session.focus)
        ))
    }
}
