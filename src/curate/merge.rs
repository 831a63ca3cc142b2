//! Taking in history from elsewhere, and hand edits from a pool folder.

use std::collections::{BTreeSet, HashSet};

use super::guard::trespasses;
use super::validate::keep_what_is_named;
use super::{Edit, Session, hand_edits};
use crate::catalog::merge::{Merged, merge_revisions, three_way};
use crate::catalog::{Catalog, Draft};
use crate::object::{Node, ObjectId, SnapshotId, TreeId};
use crate::store::{Closure, History};
use crate::trust::{Fingerprint, Signer, SignerList, admit};
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::merge3::Side;
use crate::util::notice::{Need, pluralize};

pub(crate) struct Merge {
    pub(crate) tips: Vec<SnapshotId>,
    pub(crate) absent: BTreeSet<ObjectId>,
    /// The roots of a pool's catalog as it was signed, and as its files are now.
    pub(crate) hand_edits: Option<Diff<TreeId>>,
    pub(crate) trust: Vec<Fingerprint>,
    pub(crate) prefer: Option<Side>,
    /// Leave this history, if a key signed in it after its revocation, for the incoming one.
    pub(crate) drop_revoked: bool,
    pub(crate) message: String,
}

impl Edit for Merge {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let (ours, head) = (session.draft.base.clone(), session.lineage.parents.first().copied());
        let store = ours.store;
        let history = History::load(store, head.into_iter().chain(self.tips.iter().copied()))
            .map_err(incomplete)?;
        let known = history.ancestors(head);
        let Some(tainted) = self.admit(session, &history, &known)? else {
            return Ok(String::new());
        };
        session.absent = self.check_complete(&history, &known, &ours).map_err(incomplete)?;
        check_writers(session, &history, &known)?;

        let mut parents = history
            .tips(head.filter(|_| tainted.is_empty()).into_iter().chain(self.tips.iter().copied()));
        parents.sort_by_key(|parent| Some(*parent) != head);
        let prefer = self.prefer.unwrap_or(Side::Ours);
        let Merged { mut catalog, mut conflicts, lost_base } =
            merge_revisions(store, &history, &parents, prefer)?;
        if let Some(base) = lost_base.filter(|_| self.prefer.is_none()) {
            let message = format!(
                "both sides come from revision {base:.12}, whose content is not stored, so removals cannot be told from additions; import a bundle that has it, or keep what either side has with `--prefer`"
            );
            session.notices.stop(Need::rerun(Code::NoBase, message, &["--prefer", "ours"]));
        }
        if parents.len() > 1 {
            let sides = parents.iter().filter_map(|parent| Catalog::at(store, Some(*parent)).ok());
            catalog = keep_what_is_named(catalog, &sides.collect::<Vec<_>>())?;
        }
        // The side that a conflict's hint names is the one with this person's own work.
        let mut own = "ours";
        if let Some(Diff { before: signed, after: files }) = self.hand_edits {
            let (signed, files) = (Catalog::unchecked(store, signed), Catalog::open(store, files)?);
            hand_edits::check(&signed, &files, &catalog.trust, &mut session.notices)?;
            let edited = three_way(&signed, &catalog, &files, prefer)?;
            catalog = hand_edits::derive_overlays(&catalog, edited.catalog, &mut session.notices)?;
            if !edited.conflicts.is_empty() {
                own = "theirs";
            }
            conflicts.extend(edited.conflicts);
        }
        for subject in conflicts.iter().filter(|_| self.prefer.is_none()) {
            let message = format!(
                "`{subject}` was changed on both sides; choose with `--prefer ours` or `--prefer theirs`"
            );
            session.notices.stop(Need::rerun(Code::Conflict, message, &["--prefer", own]));
        }

        session.draft = Draft::new(catalog);
        for parent in &parents {
            session
                .draft
                .trust
                .unite(&SignerList::load(store, store.snapshot(*parent)?.body.signers)?);
        }
        if !tainted.is_empty() {
            keep_sound_revocations(session, &history, &known, &tainted)?;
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
    /// Returns the snapshots of ours that no longer count, unless the merge must stop.
    fn admit(
        &self,
        session: &mut Session<'_>,
        history: &History,
        known: &HashSet<SnapshotId>,
    ) -> Result<Option<HashSet<SnapshotId>>> {
        let mut trusted = session.trusted()?;
        trusted.extend(self.trust.iter().cloned());
        let admission =
            admit(session.draft.base.store, history, known, &trusted).map_err(incomplete)?;
        let theirs = history.ancestors(self.tips.iter().copied());
        if let Some((id, key)) = admission.refused.iter().find(|(id, _)| theirs.contains(id)) {
            let message = format!(
                "snapshot {id:.12} was signed by {key} after its revocation, so nothing was taken; `skillstow push --drop-revoked` takes it off a remote"
            );
            session.notices.stop(Need::manual(Code::Revoked, message));
            return Ok(None);
        }
        if !admission.unknown.is_empty() {
            let keys: Vec<_> = admission.unknown.iter().map(ToString::to_string).collect();
            let flags: Vec<_> = keys.iter().flat_map(|key| ["--trust", key]).collect();
            let message = format!(
                "this history is signed by {}, whom you have not trusted; compare with `skillstow key` on their machine",
                keys.join(" and ")
            );
            session.notices.stop(Need::rerun(Code::Trust, message, &flags));
            session.unknown_signers = admission.unknown;
            return Ok(None);
        }
        if let Some(key) = admission.refused.values().next().filter(|_| !self.drop_revoked) {
            let message = format!(
                "{} here by {key} came after its revocation; taking the incoming history drops what is only here",
                pluralize(admission.refused.len(), "snapshot")
            );
            session.notices.stop(Need::rerun(Code::Revoked, message, &["--drop-revoked"]));
            return Ok(None);
        }
        session
            .settings
            .trusted
            .extend(self.trust.iter().filter(|key| admission.signers.contains(key)).cloned());
        Ok(Some(admission.refused.into_keys().collect()))
    }

    /// Returns the trees and files that are missing and were declared to be.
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

/// A purge that comes from elsewhere revokes the tree, and erases nothing that is stored here.
fn warn_of_purges(session: &mut Session<'_>, ours: &Catalog<'_>) {
    for (tree, revoked) in &session.draft.trust.revoked_trees {
        if revoked.purged && !ours.trust.is_purged(*tree) && ours.store.lists_tree(*tree) {
            let message = format!(
                "tree {tree:.12} has been purged elsewhere, and this home still stores it; `skillstow purge {tree:.12}` erases it here too"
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

/// Holds each new snapshot to the writers that its parents name.
fn check_writers(
    session: &mut Session<'_>,
    history: &History,
    known: &HashSet<SnapshotId>,
) -> Result<()> {
    for (id, snapshot) in history.iter().filter(|(id, _)| !known.contains(id)) {
        // What an absent revision changed is laid to the next one that is here.
        let Ok(catalog) = Catalog::at(session.draft.base.store, Some(id)) else { continue };
        let signer = Signer::named_in(snapshot)?.fingerprint;
        for (subject, writer) in
            trespasses(&snapshot.body.parents, &catalog, || Ok(Some(signer.clone())))?
        {
            let message = format!(
                "snapshot {id:.12} by {signer} changes the assignment of the {subject}, which only {writer} may, so nothing was taken; revoke that signer, and run `skillstow push --drop-revoked`"
            );
            session.notices.stop(Need::manual(Code::NotWriter, message));
        }
    }
    Ok(())
}

/// Revocations only grow, so those that sound keys made in a dropped history carry over.
fn keep_sound_revocations(
    session: &mut Session<'_>,
    history: &History,
    known: &HashSet<SnapshotId>,
    tainted: &HashSet<SnapshotId>,
) -> Result<()> {
    let store = session.draft.base.store;
    for (id, snapshot) in
        history.iter().filter(|(id, _)| known.contains(id) && !tainted.contains(id))
    {
        let mut made = SignerList {
            signers: Default::default(),
            ..SignerList::load(store, snapshot.body.signers)?
        };
        for (_, parent) in history.parents(id) {
            let inherited = SignerList::load(store, parent.body.signers)?;
            made.revoked_keys.retain(|key, _| !inherited.revoked_keys.contains_key(key));
            made.revoked_trees.retain(|tree, _| !inherited.revoked_trees.contains_key(tree));
        }
        session.draft.trust.unite(&made);
    }
    Ok(())
}

fn incomplete(error: Error) -> Error {
    if error.kind() != crate::util::error::ErrorKind::Damaged {
        return error;
    }
    let cause = error.to_string();
    Error::damaged(
        "the incoming history",
        cause.strip_prefix("the store is damaged: ").unwrap_or(&cause),
    )
    .with_hint("nothing was taken; get it again, whole, from where it came")
}
