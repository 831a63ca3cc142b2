//! The edit of `restore SKILL`: takes a skill back to the version that it had before.

use super::accept::accept_unless_condemned;
use super::history::Restore;
use super::selection::Selection;
use super::{Edit, Session};
use crate::catalog::{Catalog, Origin, Skill};
use crate::object::{SnapshotId, TreeId};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::notice::some_skills;

/// How the message of such a snapshot begins. Only that tells it from an update to an older version.
const ROLL_BACK: &str = "Roll back";

/// Changes only the version of each skill. Its agents, its labels and its user's edits stay.
pub(crate) struct RollBack {
    /// Each skill, with the revision that has the version to go back to.
    pub(crate) skills: Vec<(SkillId, SnapshotId)>,
}

impl Edit for RollBack {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        for (id, revision) in &self.skills {
            let now = session.draft.skill(id)?;
            match now.filter(|skill| skill.accepted.is_some()) {
                Some(now) => {
                    let then = Catalog::at(session.draft.base.store, Some(*revision))?;
                    take_version_of(session, now, &then.known_skill(id)?)?;
                }
                None => {
                    let restore = Restore {
                        revision: *revision,
                        skills: Selection::Named(vec![id.clone()]),
                    };
                    restore.apply(session)?;
                }
            }
            session.focus.insert(id.clone());
            session.settle()?;
        }
        Ok(format!("{ROLL_BACK} {}", some_skills(&session.focus)))
    }

    /// A revision that came with a merge has never been head here, and so was never validated.
    fn is_foreign(&self) -> bool {
        true
    }
}

/// Takes the version of `then` as an update would, so that any edits are merged onto it.
fn take_version_of(session: &mut Session<'_>, now: Skill, then: &Skill) -> Result<()> {
    let mut plain = now.without_overlay();
    plain.pending = upstream_version(then);
    plain.record.offers.clear();
    for (source, origin) in &then.record.origins {
        if now.latest_origins().contains_key(source) && Some(origin.tree) == plain.pending {
            plain.observe(source, Origin::clone(origin));
        }
    }
    let store = session.draft.base.store;
    let mut skill = now.with_overlay(plain, store, &mut session.notices)?;
    accept_unless_condemned(session, &mut skill)?;
    session.draft.put_skill(&skill)
}

/// Returns the accepted tree without its user's edits.
fn upstream_version(skill: &Skill) -> Option<TreeId> {
    skill.without_overlay().accepted
}

/// Finds the last revision in which `id` had the version before the one that it has at `head`. Versions
/// that have been rolled back do not count, so rolling back twice goes back two versions. For a skill
/// that is gone, it is the last revision that has it.
pub(crate) fn revision_before(
    catalog: &Catalog<'_>,
    head: Option<SnapshotId>,
    id: &SkillId,
) -> Result<SnapshotId> {
    let current = catalog.skill(id)?.as_ref().and_then(upstream_version);
    let mut found = None;
    // Whether the oldest revision so far that has the current version is a rollback.
    let mut was_rolled_back = false;
    for entry in catalog.store.ancestry(head) {
        let (revision, snapshot) = entry?;
        // A bundle may have brought revisions without their content.
        let skill = Catalog::at(catalog.store, Some(revision)).and_then(|then| then.skill(id));
        let Some(tree) = skill.ok().flatten().as_ref().and_then(upstream_version) else {
            continue;
        };
        if Some(tree) == current {
            was_rolled_back = snapshot.body.message.starts_with(ROLL_BACK);
        } else if !was_rolled_back && catalog.refusal(tree)?.is_none() {
            found = Some(revision);
            break;
        }
    }
    found.ok_or_else(|| {
        Error::not_found(
            format!("`{id}` has had no earlier version here"),
            format!("`skillstow log {id}` lists the revisions that changed it"),
        )
    })
}
