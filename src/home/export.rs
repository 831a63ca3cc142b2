//! What policy lets leave this machine.

use std::collections::BTreeSet;

use super::Home;
use crate::base::error::{Error, Result};
use crate::catalog::Catalog;
use crate::object::{SnapshotId, TreeId};
use crate::skill::SkillId;

impl Home {
    /// Refuses if a skill in any of `revisions` has a licence that may not be exported.
    pub(super) fn check_export(
        &self,
        revisions: impl IntoIterator<Item = SnapshotId>,
    ) -> Result<()> {
        let now = self.current()?.catalog;
        let Some(allowed) = now.policy()?.licenses.export else { return Ok(()) };
        let (mut previous, mut seen) = (Catalog::blank(&self.store), BTreeSet::new());
        // A revision whose content is absent exports none.
        for catalog in
            revisions.into_iter().filter_map(|id| Catalog::at(&self.store, Some(id)).ok())
        {
            for unit in previous.differences(&catalog)? {
                if let (Some(skill), Some(tree)) =
                    (unit.skill(), unit.after.and_then(|node| node.as_folder()))
                    && seen.insert(tree)
                    && let Some(exclusion) = catalog.unlicensed(Some(&allowed), &skill, tree)?
                    && !now.decision(tree)?.waived.contains(exclusion.rule)
                {
                    let outcome = if now.skill(&skill)?.is_some() {
                        "cannot be exported"
                    } else {
                        "is in the history, until `gc --older-than` drops that, and cannot be exported"
                    };
                    return Err(Error::refused(exclusion.need(&skill, tree, outcome), HINT));
                }
            }
            previous = catalog;
        }
        Ok(())
    }

    pub(super) fn check_export_of(&self, skill: &SkillId, tree: TreeId) -> Result<()> {
        let catalog = self.current()?.catalog;
        let exclusion =
            catalog.unlicensed(catalog.policy()?.licenses.export.as_ref(), skill, tree)?;
        exclusion.map_or(Ok(()), |exclusion| {
            Err(Error::refused(exclusion.need(skill, tree, "cannot be exported"), HINT))
        })
    }
}

const HINT: &str = "waive its licence, or change `licenses.export` in the policy";
