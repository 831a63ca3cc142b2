//! The edits that go back to earlier content. Each makes a new snapshot: head is never rewound.

use super::category::edit_category;
use super::selection::Selection;
use super::validate::restore_named_records;
use super::{Edit, Session, hand_edits};
use crate::catalog::layout::CatalogDir;
use crate::catalog::merge::three_way;
use crate::catalog::{Catalog, Draft, Set, Settings, Skill};
use crate::object::{SnapshotId, TreeId};
use crate::trust::SignerList;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::merge3::Side;
use crate::util::notice::{Need, some_skills};

/// Brings back a revision's skills and curation. Today's decisions and verdicts stay.
pub(crate) struct Restore {
    pub(crate) revision: SnapshotId,
    pub(crate) skills: Selection,
}

impl Edit for Restore {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let revision = self.revision;
        let now = session.draft.base.clone();
        let then = Catalog::at(now.store, Some(revision))?;
        let Selection::Named(ids) = &self.skills else {
            for difference in now.differences(&then)? {
                if !difference.dir().is_some_and(CatalogDir::is_keyed_by_tree) {
                    session.draft.set(difference.path, difference.after);
                }
            }
            return Ok(format!("Restore {revision:.12}"));
        };

        for id in ids {
            let skill = then.skill(id)?.ok_or_else(|| {
                Error::not_found(
                    format!("revision {revision:.12} has no skill `{id}`"),
                    format!("`skillstow log {id}` lists the revisions that changed it"),
                )
            })?;
            if let Some(tree) = skill.accepted
                && let Some(need) = now.refused(id, tree, &[])?
            {
                session.notices.needs.push(need);
            } else {
                restore_skill(session, &then, &skill)?;
            }
        }
        let draft = std::mem::replace(&mut session.draft, Draft::new(now));
        session.draft = Draft::new(restore_named_records(draft.finish()?, &[then])?);
        Ok(format!(
            "Restore {} from {revision:.12}",
            some_skills(&session.focus)
        ))
    }

    /// A revision that came with a merge has never been head here, and so was never validated.
    fn is_foreign(&self) -> bool {
        true
    }
}

/// Restores one skill from the catalog `then`, with the categories that it names. A skill that was
/// removed returns to its sets too.
fn restore_skill(session: &mut Session<'_>, then: &Catalog<'_>, skill: &Skill) -> Result<()> {
    let now = session.draft.base.clone();
    let id = &skill.id;
    for dir in CatalogDir::OF_SKILLS {
        session.draft.set(dir.path(id), then.node(&dir.path(id))?);
    }

    let categories = now.categories()?;
    for name in &skill.record.curation.categories {
        if !categories.contains_key(name) {
            let old = then.categories()?.remove(name).unwrap_or_default();
            edit_category(session, name, |record| {
                record.description = old.description;
                record.keywords = old.keywords;
            })?;
        }
    }

    if now.skill(id)?.is_none() {
        let sets = now.sets()?;
        for (name, old) in then.sets()? {
            if old.skills.contains(id) && sets.contains_key(&name) {
                session
                    .draft
                    .edit(CatalogDir::Sets.path(name), |set: &mut Set| {
                        set.skills.insert(id.clone());
                    })?;
            }
        }
    }
    session.focus.insert(id.clone());
    Ok(())
}

/// Takes back the change from one head to another, and keeps what has changed since.
pub(crate) struct Revert {
    pub(crate) before: Option<SnapshotId>,
    pub(crate) after: Option<SnapshotId>,
    pub(crate) settings: Option<Diff<Settings>>,
    pub(crate) message: String,
}

impl Edit for Revert {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let made_a_snapshot = self.before != self.after;
        if let Some(Diff { before, after }) = &self.settings {
            session
                .settings
                .revert(before.clone(), after, made_a_snapshot);
        }
        if made_a_snapshot {
            self.revert_catalog(session)?;
        }
        Ok(self.message.clone())
    }
}

impl Revert {
    fn revert_catalog(&self, session: &mut Session<'_>) -> Result<()> {
        let now = session.draft.base.clone();
        let before = Catalog::at(now.store, self.before)?;
        let after = Catalog::at(now.store, self.after)?;
        if before.trust.revoked_keys != after.trust.revoked_keys
            || before.trust.revoked_trees != after.trust.revoked_trees
        {
            session.notices.warn(
                Code::Revoked,
                "that operation brought a revocation, which stays",
            );
        }
        if self.brought_history(session)? {
            let message = "that operation brought in history, which stays, with its signers; \
                a `push` would undo its changes for everyone";
            session.notices.warn(Code::SharedHistory, message);
        }

        let reverted = three_way(&after, &now, &before, Side::Ours)?;
        for subject in reverted.conflicts {
            let message = format!(
                "`{subject}` has changed in the catalog since; \
                 undo that first, or `restore` a revision"
            );
            session
                .notices
                .stop(Need::run(Code::Conflict, message, &["log", "--operations"]));
        }
        let mut catalog = reverted.catalog;
        if now.root() != after.root() {
            catalog = restore_named_records(catalog, &[now.clone(), before, after])?;
        }
        session.draft = Draft::new(catalog);
        session.draft.trust = SignerList::clone(&now.trust);
        Ok(())
    }

    /// Whether the operation moved head to a merge, or to a snapshot that someone else has signed.
    fn brought_history(&self, session: &Session<'_>) -> Result<bool> {
        let Some(head) = self.after else {
            return Ok(false);
        };
        let head = session.draft.base.store.snapshot(head)?.body;
        Ok(head.parents.len() > 1
            || session
                .current_signer()?
                .is_none_or(|own| own.wire != head.signer))
    }
}

/// Makes the catalog exactly this tree, to preview the hand edits in a pool folder.
pub(crate) struct ReplaceCatalog(pub(crate) TreeId);

impl Edit for ReplaceCatalog {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let signed = session.draft.base.clone();
        let edited = Catalog::open(signed.store, self.0)?;
        hand_edits::check(&signed, &edited, &session.draft.trust, &mut session.notices)?;
        let edited = hand_edits::derive_overlays(&signed, edited, &mut session.notices)?;
        for difference in signed.differences(&edited)? {
            session.draft.set(difference.path, difference.after);
        }
        Ok(String::new())
    }

    fn is_foreign(&self) -> bool {
        true
    }
}
