//! Decides whether snapshots that come from another machine count here.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools as _;
use rayon::prelude::*;

use super::{Fingerprint, Signer, SignerList, verify};
use crate::object::{BlobId, Snapshot, SnapshotId};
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

/// Checks the snapshots of `history` that are not among the `known` ones, which count already.
/// `trusted` are the keys that this machine trusts without a signer list naming them.
///
/// A bad signature is an error, and so is a snapshot that drops a revocation of its parent's.
pub(crate) fn admit(
    store: &Store,
    history: &History,
    known: &HashSet<SnapshotId>,
    trusted: &BTreeSet<Fingerprint>,
) -> Result<Admission> {
    let history = SignedHistory::load(store, history, known)?;
    let mut admission = Admission {
        refused: history.signed_by_revoked_keys(),
        ..Admission::default()
    };
    if admission.refused.keys().any(|id| !known.contains(id)) {
        return Ok(admission);
    }

    let vouched = history.vouched_for_by(trusted);
    for entry in history.entries.iter().filter(|entry| !entry.is_known) {
        let Entry {
            id,
            snapshot,
            signer,
            ..
        } = entry;
        history.graph.check_generation(*id, snapshot)?;
        let inherited: Vec<_> = history
            .graph
            .parents(*id)
            .map(|(_, parent)| history.list_of(parent))
            .collect();
        if !inherited
            .iter()
            .all(|list| history.list_of(snapshot).keeps_revocations_of(list))
        {
            return Err(Error::damaged(
                format_args!("snapshot {id:.12}"),
                "it lifts a revocation",
            ));
        }
        let may_sign = trusted.contains(signer)
            || vouched.contains(&(signer, *id))
            || inherited
                .iter()
                .any(|list| list.signers.contains_key(signer));
        if !may_sign {
            admission.unknown.insert(signer.clone());
        }
        admission.signers.insert(signer.clone());
    }
    Ok(admission)
}

/// A history with the signer and the signer list of each snapshot.
struct SignedHistory<'a> {
    graph: &'a History,
    entries: Vec<Entry<'a>>,
    lists: HashMap<BlobId, SignerList>,
}

struct Entry<'a> {
    id: SnapshotId,
    snapshot: &'a Snapshot,
    signer: Fingerprint,
    is_known: bool,
}

impl<'a> SignedHistory<'a> {
    /// Reads the signer lists, and verifies the signatures of the snapshots that are not `known`.
    fn load(store: &Store, graph: &'a History, known: &HashSet<SnapshotId>) -> Result<Self> {
        let snapshots: Vec<_> = graph.iter().rev().collect();
        let entries = snapshots
            .into_par_iter()
            .map(|(id, snapshot)| {
                let is_known = known.contains(&id);
                let signer = if is_known {
                    Signer::named_in(snapshot)?
                } else {
                    verify(id, snapshot)?
                };
                Ok(Entry {
                    id,
                    snapshot,
                    signer: signer.fingerprint,
                    is_known,
                })
            })
            .collect::<Result<Vec<_>>>()?;
        let mut lists = HashMap::new();
        for id in list_ids(entries.iter()) {
            lists.insert(id, SignerList::load(store, id)?);
        }
        Ok(Self {
            graph,
            entries,
            lists,
        })
    }

    fn list_of(&self, snapshot: &Snapshot) -> &SignerList {
        &self.lists[&snapshot.body.signers]
    }

    /// Returns the snapshots that a revoked key signed after its last good ones.
    fn signed_by_revoked_keys(&self) -> BTreeMap<SnapshotId, Fingerprint> {
        let mut refused = BTreeMap::new();
        let mut revocations = SignerList::default();
        // Known revocations are applied first, so that a revoked key cannot revoke anyone in
        // return.
        for is_known in [true, false] {
            for id in list_ids(
                self.entries
                    .iter()
                    .filter(|entry| entry.is_known == is_known),
            ) {
                revocations.unite(&self.lists[&id]);
            }
            let good_by_key: BTreeMap<_, _> = revocations
                .revoked_keys
                .iter()
                .map(|(key, revoked)| {
                    (key, self.graph.ancestors(revoked.last_good.iter().copied()))
                })
                .collect();
            let mut refuses_a_new_one = false;
            for entry in &self.entries {
                if good_by_key
                    .get(&entry.signer)
                    .is_some_and(|good| !good.contains(&entry.id))
                {
                    refused.insert(entry.id, entry.signer.clone());
                    refuses_a_new_one |= !entry.is_known;
                }
            }
            if refuses_a_new_one {
                break;
            }
        }
        refused
    }

    /// Returns each revoked key with each snapshot that a `trusted` key has named as good for it.
    /// After a rotation people know only the new key, which vouches for the old one's snapshots.
    fn vouched_for_by(
        &self,
        trusted: &BTreeSet<Fingerprint>,
    ) -> HashSet<(&Fingerprint, SnapshotId)> {
        let mut vouched = HashSet::new();
        for list in list_ids(
            self.entries
                .iter()
                .filter(|entry| trusted.contains(&entry.signer)),
        ) {
            for (key, revoked) in &self.lists[&list].revoked_keys {
                for id in self.graph.ancestors(revoked.last_good.iter().copied()) {
                    vouched.insert((key, id));
                }
            }
        }
        vouched
    }
}

/// Returns the distinct signer lists that `entries` name.
fn list_ids<'a>(entries: impl Iterator<Item = &'a Entry<'a>>) -> impl Iterator<Item = BlobId> {
    entries.map(|entry| entry.snapshot.body.signers).unique()
}
