//! The edit that takes in history from a remote, a bundle or a pool folder, and a pool's hand edits.

use std::collections::{BTreeSet, HashSet};

use super::guard::unauthorized_changes;
use super::validate::restore_named_records;
use super::{Edit, Session, hand_edits};
use crate::catalog::merge::{Merged, merge_revisions, three_way};
use crate::catalog::{Catalog, Draft};
use crate::object::{Node, ObjectId, SnapshotId, TreeId};
use crate::store::{Closure, History, Store};
use crate::trust::{Fingerprint, Signer, SignerList, SigningKey, admit};
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::merge3::Side;
use crate::util::notice::{Need, Notices, pluralize};

/// Checks the signatures of incoming snapshots, and merges them with head.
pub(crate) struct Merge {
    /// The newest incoming snapshots.
    pub(crate) tips: Vec<SnapshotId>,
    /// The objects that the sender has declared to be left out.
    pub(crate) absent: BTreeSet<ObjectId>,
    /// The roots of a pool's catalog as it was signed, and as its files are now.
    pub(crate) hand_edits: Option<Diff<TreeId>>,
    /// The keys that the user trusts with `--trust`.
    pub(crate) trust: Vec<Fingerprint>,
    /// The side that wins conflicts. Without one, a conflict stops the merge.
    pub(crate) prefer: Option<Side>,
    /// If a key has signed our history after its revocation, give that history up for the incoming
    /// one.
    pub(crate) drop_revoked: bool,
    pub(crate) message: String,
}

impl Edit for Merge {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let ours = session.draft.base.clone();
        let store = ours.store;
        let head = session.lineage.parents.first().copied();
        let history = History::load(store, head.into_iter().chain(self.tips.iter().copied()))
            .map_err(blame_incoming_history)?;
        let known = history.ancestors(head);
        let Some(dropped) = self.check_signers(session, &history, &known)? else {
            return Ok(String::new());
        };
        session.absent = self
            .check_complete(&history, &known, &ours)
            .map_err(blame_incoming_history)?;
        check_writers(session, &history, &known)?;

        let kept_head = if dropped.is_empty() { head } else { None };
        let mut parents = history.tips(kept_head.into_iter().chain(self.tips.iter().copied()));
        // Our head is the first parent.
        parents.sort_by_key(|parent| Some(*parent) != head);
        let merged = self.merge_catalogs(store, &history, &parents, &mut session.notices)?;

        session.draft = Draft::new(merged);
        for parent in &parents {
            let signers = SignerList::load(store, store.snapshot(*parent)?.body.signers)?;
            session.draft.trust.unite(&signers);
        }
        if !dropped.is_empty() {
            keep_valid_revocations(session, &history, &known, &dropped)?;
        }
        warn_of_purges(session, &ours);
        session.lineage.parents = parents;
        Ok(self.message.clone())
    }

    fn is_foreign(&self) -> bool {
        true
    }
}

impl Merge {
    /// Merges the catalogs of `parents`, and then the hand edits.
    fn merge_catalogs<'a>(
        &self,
        store: &'a Store,
        history: &History,
        parents: &[SnapshotId],
        notices: &mut Notices,
    ) -> Result<Catalog<'a>> {
        let winner = self.prefer.unwrap_or(Side::Ours);
        let Merged {
            mut catalog,
            mut conflicts,
            lost_base,
        } = merge_revisions(store, history, parents, winner)?;
        if let Some(base) = lost_base
            && self.prefer.is_none()
        {
            let message = format!(
                "both sides come from revision {base:.12}, whose content is not stored, so \
                 removals cannot be told from additions; import a bundle that has it, or keep \
                 what either side has with `--prefer`"
            );
            notices.stop(Need::rerun(Code::NoBase, message, &["--prefer", "ours"]));
        }
        if parents.len() > 1 {
            let sides = parents
                .iter()
                .filter_map(|parent| Catalog::at(store, Some(*parent)).ok());
            catalog = restore_named_records(catalog, &sides.collect::<Vec<_>>())?;
        }

        // A conflict's hint names the side that has this person's own work.
        let mut own_side = "ours";
        if let Some(roots) = self.hand_edits {
            let signed = Catalog::unchecked(store, roots.before);
            let files = Catalog::open(store, roots.after)?;
            hand_edits::check(&signed, &files, &catalog.trust, notices)?;
            let edited = three_way(&signed, &catalog, &files, winner)?;
            catalog = hand_edits::derive_overlays(&catalog, edited.catalog, notices)?;
            if !edited.conflicts.is_empty() {
                own_side = "theirs";
            }
            conflicts.extend(edited.conflicts);
        }

        if self.prefer.is_none() {
            for subject in conflicts {
                let message = format!(
                    "`{subject}` was changed on both sides; \
                     choose with `--prefer ours` or `--prefer theirs`"
                );
                notices.stop(Need::rerun(
                    Code::Conflict,
                    message,
                    &["--prefer", own_side],
                ));
            }
        }
        Ok(catalog)
    }

    /// Checks who has signed the snapshots that are not `known`. Returns those of ours that no
    /// longer count, or `None` if the merge must stop.
    fn check_signers(
        &self,
        session: &mut Session<'_>,
        history: &History,
        known: &HashSet<SnapshotId>,
    ) -> Result<Option<HashSet<SnapshotId>>> {
        let mut trusted = trusted_keys(session)?;
        trusted.extend(self.trust.iter().cloned());
        let admission = admit(session.draft.base.store, history, known, &trusted)
            .map_err(blame_incoming_history)?;

        let theirs = history.ancestors(self.tips.iter().copied());
        if let Some((id, key)) = admission.refused.iter().find(|(id, _)| theirs.contains(id)) {
            let message = format!(
                "snapshot {id:.12} was signed by {key} after its revocation, so nothing was \
                 taken; `skillstow push --drop-revoked` takes it off a remote"
            );
            session.notices.stop(Need::manual(Code::Revoked, message));
            return Ok(None);
        }
        if !admission.unknown.is_empty() {
            let keys: Vec<_> = admission.unknown.iter().map(ToString::to_string).collect();
            let flags: Vec<_> = keys.iter().flat_map(|key| ["--trust", key]).collect();
            let message = format!(
                "this history is signed by {}, whom you have not trusted; \
                 compare with what the command `key` prints on their machine",
                keys.join(" and ")
            );
            session
                .notices
                .stop(Need::rerun(Code::Trust, message, &flags));
            session.unknown_signers = admission.unknown;
            return Ok(None);
        }
        if let Some(key) = admission.refused.values().next()
            && !self.drop_revoked
        {
            let message = format!(
                "{} here by {key} came after its revocation; \
                 taking the incoming history drops what is only here",
                pluralize(admission.refused.len(), "snapshot")
            );
            session
                .notices
                .stop(Need::rerun(Code::Revoked, message, &["--drop-revoked"]));
            return Ok(None);
        }

        for key in &self.trust {
            if admission.signers.contains(key) {
                session.settings.trusted.insert(key.clone());
            }
        }
        Ok(Some(admission.refused.into_keys().collect()))
    }

    /// Checks that each new snapshot's content is stored. Returns the trees and files that are
    /// missing and were declared to be.
    fn check_complete(
        &self,
        history: &History,
        known: &HashSet<SnapshotId>,
        ours: &Catalog<'_>,
    ) -> Result<BTreeSet<ObjectId>> {
        let mut objects = Closure::new(ours.store, &self.absent | &ours.store.absent()?);
        for (id, snapshot) in history.iter().filter(|(id, _)| !known.contains(id)) {
            objects.add_snapshot(id, snapshot)?;
            // Only a pool's files can stand in for the content of a tip.
            if self.tips.contains(&id)
                && self.hand_edits.is_none()
                && !objects.absent.is_empty()
                && !is_whole_but_for_purged(ours, snapshot.body.catalog)?
            {
                return Err(Error::damaged(
                    format_args!("snapshot {id:.12}"),
                    "its content is missing",
                ));
            }
        }
        Ok(objects.absent)
    }
}

/// Returns the keys whose snapshots count on this machine, whoever lists them.
fn trusted_keys(session: &Session<'_>) -> Result<BTreeSet<Fingerprint>> {
    let mut own = SigningKey::existing(session.draft.base.store.layout())?;
    own.extend(session.current_signer()?);
    let mut trusted = session.settings.trusted.clone();
    trusted.extend(own.into_iter().map(|signer| signer.fingerprint));
    Ok(trusted)
}

/// A purge that comes from elsewhere revokes the tree, and erases nothing that is stored here.
fn warn_of_purges(session: &mut Session<'_>, ours: &Catalog<'_>) {
    for (tree, revoked) in &session.draft.trust.revoked_trees {
        if revoked.purged && !ours.trust.is_purged(*tree) && ours.store.lists_tree(*tree) {
            let message = format!(
                "tree {tree:.12} has been purged elsewhere, and this home still stores it; \
                 `skillstow purge {tree:.12}` erases it here too"
            );
            session.notices.warn(Code::PurgedElsewhere, message);
        }
    }
}

/// Whether all of `catalog` is stored. What has been purged here may be missing, since someone who
/// has not pulled the purge still names it and the merge takes it out.
fn is_whole_but_for_purged(ours: &Catalog<'_>, catalog: TreeId) -> Result<bool> {
    let mut objects = Closure::new(ours.store, ours.store.purged()?);
    Ok(objects.add(Node::Folder(catalog)).is_ok())
}

/// Stops at a new snapshot that changes an assignment and is not signed by its writer.
fn check_writers(
    session: &mut Session<'_>,
    history: &History,
    known: &HashSet<SnapshotId>,
) -> Result<()> {
    for (id, snapshot) in history.iter().filter(|(id, _)| !known.contains(id)) {
        // If a revision's content is absent, its changes count as those of the next stored one.
        let Ok(catalog) = Catalog::at(session.draft.base.store, Some(id)) else {
            continue;
        };
        let signer = Signer::named_in(snapshot)?.fingerprint;
        let parents = &snapshot.body.parents;
        let changes = unauthorized_changes(parents, &catalog, || Ok(Some(signer.clone())))?;
        for (subject, writer) in changes {
            let message = format!(
                "snapshot {id:.12} by {signer} changes the assignment of the {subject}, which \
                 only {writer} may, so nothing was taken; revoke that signer, and run \
                 `skillstow push --drop-revoked`"
            );
            session.notices.stop(Need::manual(Code::NotWriter, message));
        }
    }
    Ok(())
}

/// A revocation is never taken back. So when our history is given up, the revocations that its valid
/// snapshots made carry over.
fn keep_valid_revocations(
    session: &mut Session<'_>,
    history: &History,
    known: &HashSet<SnapshotId>,
    dropped: &HashSet<SnapshotId>,
) -> Result<()> {
    let store = session.draft.base.store;
    for (id, snapshot) in history.iter() {
        if !known.contains(&id) || dropped.contains(&id) {
            continue;
        }
        let mut made_here = SignerList::load(store, snapshot.body.signers)?;
        made_here.signers.clear();
        for (_, parent) in history.parents(id) {
            let inherited = SignerList::load(store, parent.body.signers)?;
            made_here
                .revoked_keys
                .retain(|key, _| !inherited.revoked_keys.contains_key(key));
            made_here
                .revoked_trees
                .retain(|tree, _| !inherited.revoked_trees.contains_key(tree));
        }
        session.draft.trust.unite(&made_here);
    }
    Ok(())
}

/// Rewords an error about a damaged store, since here the damage is in what came in.
fn blame_incoming_history(error: Error) -> Error {
    if error.kind() != ErrorKind::Damaged {
        return error;
    }
    let message = error.to_string();
    let cause = message
        .strip_prefix("the store is damaged: ")
        .unwrap_or(&message);
    Error::damaged("the incoming history", cause)
        .with_hint("nothing was taken; get it again, whole, from where it came")
        .with_source(error)
}
