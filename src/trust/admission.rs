//! Deciding whether snapshots from elsewhere count.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rayon::prelude::*;

use super::{Fingerprint, Signer, SignerList, verify};
use crate::object::{BlobId, SnapshotId};
use crate::store::{History, Store};
use crate::util::error::{Error, Result};

/// The verdict on a history that has snapshots which are new here.
#[derive(Default)]
pub(crate) struct Admission {
    /// Every signer of a new snapshot.
    pub(crate) signers: BTreeSet<Fingerprint>,
    /// The fewest signers whom a person would have to trust for all of it to count.
    pub(crate) unknown: BTreeSet<Fingerprint>,
    /// Snapshots, new or not, that a revoked key signed after its last good ones.
    pub(crate) refused: BTreeMap<SnapshotId, Fingerprint>,
}

/// `known` are the snapshots that count already, among them `head`. A bad signature is an error.
pub(crate) fn admit(
    store: &Store,
    history: &History,
    known: &HashSet<SnapshotId>,
    trusted: &BTreeSet<Fingerprint>,
) -> Result<Admission> {
    let all: Vec<_> = history.iter().rev().collect();
    let signers = all.par_iter().map(|(id, snapshot)| {
        if known.contains(id) { Signer::named_in(snapshot) } else { verify(*id, snapshot) }
    });
    let signers = signers.collect::<Result<Vec<_>>>()?;
    let ids: HashSet<BlobId> = all.iter().map(|(_, snapshot)| snapshot.body.signers).collect();
    let lists = ids
        .into_iter()
        .map(|id| Ok((id, SignerList::load(store, id)?)))
        .collect::<Result<HashMap<_, _>>>()?;

    // What is known here is judged first, so that a revoked key cannot revoke anyone in return.
    let mut admission = Admission::default();
    let mut revocations = SignerList::default();
    for is_known in [true, false] {
        let in_force = all
            .iter()
            .filter(|(id, _)| known.contains(id) == is_known)
            .map(|(_, snapshot)| snapshot.body.signers);
        in_force.collect::<HashSet<_>>().iter().for_each(|list| revocations.unite(&lists[list]));
        let good: BTreeMap<_, _> = revocations
            .revoked_keys
            .iter()
            .map(|(key, revoked)| (key, history.ancestors(revoked.last_good.iter().copied())))
            .collect();
        for ((id, _), signer) in all.iter().zip(&signers) {
            if good.get(&signer.fingerprint).is_some_and(|good| !good.contains(id)) {
                admission.refused.insert(*id, signer.fingerprint.clone());
            }
        }
        if admission.refused.keys().any(|id| !known.contains(id)) {
            return Ok(admission);
        }
    }

    // After a rotation people know only the new key, which has named the old one's good snapshots.
    let by_trusted =
        all.iter().zip(&signers).filter(|(_, signer)| trusted.contains(&signer.fingerprint));
    let their_lists: HashSet<_> =
        by_trusted.map(|((_, snapshot), _)| snapshot.body.signers).collect();
    let vouched: HashSet<_> = their_lists
        .iter()
        .flat_map(|list| &lists[list].revoked_keys)
        .flat_map(|(key, revoked)| {
            history
                .ancestors(revoked.last_good.iter().copied())
                .into_iter()
                .map(move |id| (key, id))
        })
        .collect();
    for ((id, snapshot), Signer { fingerprint, .. }) in
        all.iter().zip(signers).filter(|((id, _), _)| !known.contains(id))
    {
        history.check_generation(*id, snapshot)?;
        let inherited: Vec<_> =
            history.parents(*id).map(|(_, parent)| &lists[&parent.body.signers]).collect();
        if !inherited.iter().all(|list| lists[&snapshot.body.signers].keeps_revocations_of(list)) {
            return Err(Error::damaged(format_args!("snapshot {id:.12}"), "it lifts a revocation"));
        }
        if !trusted.contains(&fingerprint)
            && !vouched.contains(&(&fingerprint, *id))
            && !inherited.iter().any(|list| list.signers.contains_key(&fingerprint))
        {
            admission.unknown.insert(fingerprint.clone());
        }
        admission.signers.insert(fingerprint);
    }
    Ok(admission)
}
