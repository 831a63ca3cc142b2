//! Going back, which only ever appends: head is never rewound.

use std::collections::BTreeSet;

use super::{Edit, Session};
use crate::base::error::Result;
use crate::base::notice::Need;
use crate::catalog::layout::Shelf;
use crate::catalog::{Catalog, Difference};
use crate::object::SnapshotId;

/// Brings back a revision's skills and curation. Today's rejections stay.
pub(crate) struct Restore(pub(crate) SnapshotId);

impl Edit for Restore {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let then = Catalog::at(session.draft.base.store, Some(self.0))?;
        for difference in session.draft.base.differences(&then)? {
            if difference.shelf() != Some(Shelf::Decisions) {
                session.draft.set(difference.path, difference.after);
            }
        }
        Ok(format!("Restore {:.12}", self.0))
    }
}

/// Takes back the change from one head to another.
pub(crate) struct Revert {
    pub(crate) before: Option<SnapshotId>,
    pub(crate) after: Option<SnapshotId>,
    pub(crate) message: String,
}

impl Edit for Revert {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let now = session.draft.base.clone();
        let (before, after) =
            (Catalog::at(now.store, self.before)?, Catalog::at(now.store, self.after)?);
        let later = after.differences(&now)?;
        let changed_later: BTreeSet<_> = later.iter().filter_map(Difference::skill).collect();
        let mut reported = BTreeSet::new();
        for difference in before.differences(&after)? {
            let current = now.node(&difference.path)?;
            // Later skills may rely on a source or a target that this change brought.
            let is_shared = matches!(difference.shelf(), Some(Shelf::Sources | Shelf::Profiles));
            if current == difference.before || (is_shared && !later.is_empty() && current.is_some())
            {
                continue;
            }
            let skill = difference.skill();
            if current == difference.after
                && !skill.as_ref().is_some_and(|skill| changed_later.contains(skill))
            {
                session.draft.set(difference.path, difference.before);
                continue;
            }
            let subject =
                skill.map_or_else(|| difference.path.to_string(), |skill| skill.to_string());
            if reported.insert(subject.clone()) {
                let message = format!(
                    "`{subject}` has changed in the catalog since; undo that first, or `restore` a revision"
                );
                session.notices.stop(Need::run("conflict", message, &["log", "--operations"]));
            }
        }
        Ok(self.message.clone())
    }
}
