//! Reads from history when each skill was added and updated, since a catalog holds no times.

use std::collections::HashMap;

use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::object::SnapshotId;
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::error::Result;

/// Times in seconds since 1970.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dates {
    /// When the skill first had a tree.
    pub(crate) added: i64,
    /// When the skill last got an accepted tree, or else when it was added.
    pub(crate) updated: i64,
}

pub(super) fn skill_dates(
    store: &Store,
    head: Option<SnapshotId>,
) -> Result<HashMap<SkillId, Dates>> {
    let mut added = HashMap::new();
    let mut updated = HashMap::new();
    // The walk goes from the newest snapshot to the oldest.
    for found in store.ancestry(head) {
        let (id, snapshot) = found?;
        // If a revision's content is absent, its changes count as those of its child.
        let Ok(catalog) = Catalog::at(store, Some(id)) else {
            continue;
        };
        let parent = Catalog::at(store, snapshot.body.parents.first().copied())
            .unwrap_or_else(|_| Catalog::blank(store));
        for change in parent.differences(&catalog)? {
            if let Some(dir @ (CatalogDir::Skills | CatalogDir::Pending)) = change.dir()
                && let Some(skill) = change.skill()
                && change.after.is_some()
            {
                if dir == CatalogDir::Skills {
                    updated.entry(skill.clone()).or_insert(snapshot.body.time);
                }
                added.insert(skill, snapshot.body.time);
            }
        }
    }

    let mut dates = HashMap::new();
    for (id, added) in added {
        let updated = updated.get(&id).copied().unwrap_or(added);
        dates.insert(id, Dates { added, updated });
    }
    Ok(dates)
}
