//! The edit of `reject`.

use super::selection::Selection;
use super::session::with_reason;
use super::{Edit, Session};
use crate::catalog::Decision;
use crate::catalog::layout::CatalogDir;
use crate::skill::secrets;
use crate::util::error::Result;
use crate::util::notice::some_skills;

/// Rejects each skill's pending tree, or else its accepted one. The writer then withdraws that
/// tree from every skill that has it.
pub(crate) struct Reject {
    pub(crate) skills: Selection,
    pub(crate) reason: Option<String>,
}

impl Edit for Reject {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        // The reason may well quote the secret that the skill is rejected for.
        let reason = self
            .reason
            .as_deref()
            .map(|reason| secrets::redact(reason).into_owned());
        let mut rejected = Vec::new();
        for skill in self.skills.skills(&session.draft.base)? {
            let Some(tree) = skill.upstream.or(skill.pending).or(skill.accepted) else {
                continue;
            };
            session.draft.edit(
                CatalogDir::Decisions.path(tree),
                |decision: &mut Decision| {
                    decision.rejected = true;
                    decision.reason = reason.clone();
                    decision.investigating = None;
                },
            )?;
            rejected.push(skill.id);
        }
        Ok(with_reason(
            format!("Reject {}", some_skills(rejected)),
            reason.as_deref(),
        ))
    }
}
