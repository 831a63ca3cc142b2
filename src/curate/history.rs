//! Going back, which only ever appends: head is never rewound.

use super::triage::Selection;
use super::validate::keep_what_is_named;
use super::{Edit, Session, category, hand_edits};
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
        let (now, revision) = (session.draft.base.clone(), self.revision);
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
            match skill.accepted.map(|tree| now.refused(id, tree, &[])).transpose()?.flatten() {
                Some(need) => session.notices.needs.push(need),
                None => bring_back(session, &then, &skill)?,
            }
        }
        let draft = std::mem::replace(&mut session.draft, Draft::new(now));
        session.draft = Draft::new(keep_what_is_named(draft.finish()?, &[then])?);
        Ok(format!("Restore {} from {revision:.12}", some_skills(&session.focus)))
    }

    /// An ancestor that came with a merge has never been head here.
    fn is_foreign(&self) -> bool {
        true
    }
}

/// With the categories that it names, and the places in sets that `remove` took from it.
fn bring_back(session: &mut Session<'_>, then: &Catalog<'_>, skill: &Skill) -> Result<()> {
    let (now, id) = (session.draft.base.clone(), &skill.id);
    for path in CatalogDir::OF_SKILLS.map(|shelf| shelf.path(id)) {
        session.draft.set(path.clone(), then.node(&path)?);
    }
    let known = now.categories()?;
    for name in skill.record.curation.categories.iter().filter(|name| !known.contains_key(name)) {
        let old = then.categories()?.remove(name).unwrap_or_default();
        category::change(session, name, |record| {
            (record.description, record.keywords) = (old.description, old.keywords)
        })?;
    }
    if now.skill(id)?.is_none() {
        let kept = now.sets()?;
        for (name, _) in then
            .sets()?
            .iter()
            .filter(|(name, set)| set.skills.contains(id) && kept.contains_key(*name))
        {
            session.draft.edit(CatalogDir::Sets.path(name), |set: &mut Set| {
                _ = set.skills.insert(id.clone())
            })?;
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
        if let Some(Diff { before, after }) = &self.settings {
            session.settings.revert(before.clone(), after, self.before != self.after);
        }
        if self.before == self.after {
            return Ok(self.message.clone());
        }
        let now = session.draft.base.clone();
        let (before, after) =
            (Catalog::at(now.store, self.before)?, Catalog::at(now.store, self.after)?);
        if before.trust.revoked_keys != after.trust.revoked_keys
            || before.trust.revoked_trees != after.trust.revoked_trees
        {
            session.notices.warn(Code::Revoked, "that operation brought a revocation, which stays");
        }
        if let Some(head) = self.after.map(|id| now.store.snapshot(id)).transpose()?
            && (head.body.parents.len() > 1
                || session.current_signer()?.is_none_or(|own| own.wire != head.body.signer))
        {
            let message = "that operation brought in history, which stays, with its signers; a `push` would undo its changes for everyone";
            session.notices.warn(Code::SharedHistory, message);
        }
        let reverted = three_way(&after, &now, &before, Side::Ours)?;
        for subject in reverted.conflicts {
            let message = format!(
                "`{subject}` has changed in the catalog since; undo that first, or `restore` a revision"
            );
            session.notices.stop(Need::run(Code::Conflict, message, &["log", "--operations"]));
        }
        let is_latest = now.root() == after.root();
        let catalog = if is_latest {
            reverted.catalog
        } else {
            keep_what_is_named(reverted.catalog, &[now.clone(), before, after])?
        };
        session.draft = Draft::new(catalog);
        session.draft.trust = SignerList::clone(&now.trust);
        Ok(self.message.clone())
    }
}

/// Makes the catalog exactly this tree, to preview a pool's files.
pub(crate) struct Become(pub(crate) TreeId);

impl Edit for Become {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let wanted = Catalog::open(session.draft.base.store, self.0)?;
        hand_edits::check(
            &session.draft.base,
            &wanted,
            &session.draft.trust,
            &mut session.notices,
        )?;
        let wanted =
            hand_edits::derive_overlays(&session.draft.base, wanted, &mut session.notices)?;
        session
            .draft
            .base
            .differences(&wanted)?
            .into_iter()
            .for_each(|difference| session.draft.set(difference.path, difference.after));
        Ok(String::new())
    }

    fn is_foreign(&self) -> bool {
        true
    }
}
