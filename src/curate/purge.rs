//! The catalog's part in a purge: a revocation that also takes the tree out as a base.

use std::collections::BTreeSet;

use super::{Edit, Session};
use crate::catalog::Decision;
use crate::catalog::layout::CatalogDir;
use crate::object::TreeId;
use crate::skill::secrets;
use crate::util::error::Result;

/// Marks trees as purged. The writer then withdraws them from every skill.
pub(crate) struct MarkPurged {
    pub(crate) trees: BTreeSet<TreeId>,
}

impl Edit for MarkPurged {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        for tree in &self.trees {
            let revoked = session.draft.trust.revoked_trees.entry(*tree).or_default();
            revoked.purged = true;
            if revoked.reason.is_empty() {
                revoked.reason = "purged".into();
            }
            revoked.reason = secrets::redact(&revoked.reason).into_owned();
            // What was noted about the tree may quote the secret in it.
            session.draft.edit(
                CatalogDir::Decisions.path(tree),
                |decision: &mut Decision| {
                    for note in [&mut decision.reason, &mut decision.investigating]
                        .into_iter()
                        .flatten()
                    {
                        *note = secrets::redact(note).into_owned();
                    }
                },
            )?;
        }
        let ids: Vec<_> = self
            .trees
            .iter()
            .map(|tree| format!("{tree:.12}"))
            .collect();
        Ok(format!("Purge {}", ids.join(", ")))
    }
}
