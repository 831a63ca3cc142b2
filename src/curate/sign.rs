//! From an edited catalog to the snapshot that becomes head.

use jiff::Timestamp;

use crate::catalog::{Catalog, Settings};
use crate::object::{SnapshotBody, SnapshotId, TreeId};
use crate::skill::secrets;
use crate::store::{History, Store};
use crate::trust::{Fingerprint, RevokedKey, Signer, SignerList, SigningKey};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

/// What the next snapshot follows from.
#[derive(Clone, Default, serde::Serialize)]
pub(crate) struct Lineage {
    pub(crate) parents: Vec<SnapshotId>,
    /// Hand over from the home's key to a new one.
    pub(crate) rotates_key: bool,
}

impl Lineage {
    /// The snapshot that is `catalog` already, if any: the old head, or one to move forward to.
    /// The inner `None` is the time before the first snapshot.
    pub(crate) fn existing(&self, catalog: &Catalog<'_>) -> Result<Option<Option<SnapshotId>>> {
        let is_same = match self.parents[..] {
            _ if self.rotates_key => false,
            [] => {
                Catalog::at(catalog.store, None)?.root() == catalog.root()
                    && *catalog.trust == SignerList::default()
            }
            [parent] => {
                let body = catalog.store.snapshot(parent)?.body;
                body.catalog == catalog.root()
                    && SignerList::load(catalog.store, body.signers)? == *catalog.trust
            }
            _ => false,
        };
        Ok(is_same.then(|| self.parents.first().copied()))
    }

    /// Signs `catalog`. The snapshot counts once a journal names it.
    pub(crate) fn sign(
        &self,
        catalog: &Catalog<'_>,
        key: &SigningKey,
        message: &str,
        time: Timestamp,
    ) -> Result<SnapshotId> {
        let (store, mut list) = (catalog.store, SignerList::clone(&catalog.trust));
        let sign =
            |key: &SigningKey, parents: Vec<SnapshotId>, list: &SignerList, message: &str| {
                sign(store, key, parents, (catalog.root(), list), message, time)
            };
        if !self.rotates_key {
            return sign(key, self.parents.clone(), &list, message);
        }
        // Two snapshots, because a revocation names its key's last good one.
        let (old, new) = (key.signer()?.fingerprint, SigningKey::successor(store.layout())?);
        let mut parents = self.parents.clone();
        if !list.revoked_keys.contains_key(&old) {
            list.add(&new.signer()?);
            parents = vec![sign(key, parents, &list, "List a new key")?];
            revoke_key(store, &mut list, &old, &parents)?;
        }
        sign(&new, parents, &list, message)
    }
}

fn sign(
    store: &Store,
    key: &SigningKey,
    parents: Vec<SnapshotId>,
    (catalog, list): (TreeId, &SignerList),
    message: &str,
    time: Timestamp,
) -> Result<SnapshotId> {
    let signer = key.signer()?;
    if list.revoked_keys.contains_key(&signer.fingerprint) {
        return Err(Error::invalid(
            format!("this home's key {} has been revoked", signer.fingerprint),
            "run `skillstow key rotate`, and have a signer add the new key",
        ));
    }
    let mut list = list.clone();
    list.add(&signer);
    let before =
        parents.iter().map(|id| Ok(store.snapshot(*id)?.body)).collect::<Result<Vec<_>>>()?;
    let body = SnapshotBody {
        generation: before
            .iter()
            .map(|parent| parent.generation)
            .max()
            .unwrap_or(0)
            .saturating_add(1),
        catalog,
        signers: list.save(store, before.first().map(|parent| parent.signers))?,
        parents,
        time: time.as_second(),
        // A signed message travels with every later revision, and can never be changed.
        message: secrets::redact(message).into(),
        signer: signer.wire,
    };
    Ok(store.draft_snapshot(&key.sign(body)?))
}

/// Revokes `key`. What it has signed in the history of `tips` stays good.
pub(super) fn revoke_key(
    store: &Store,
    list: &mut SignerList,
    key: &Fingerprint,
    tips: &[SnapshotId],
) -> Result<()> {
    let history = History::load(store, tips.iter().copied())?;
    let signed = history.iter().filter(|(_, snapshot)| {
        Signer::named_in(snapshot).is_ok_and(|signer| signer.fingerprint == *key)
    });
    let last_good = history.tips(signed.map(|(id, _)| id)).into_iter().collect();
    list.signers.remove(key);
    list.revoked_keys.entry(key.clone()).or_insert(RevokedKey { last_good });
    Ok(())
}

/// The key that signs here: the one that the settings name, or else the home's own.
pub(crate) fn signing_key(
    catalog: &Catalog<'_>,
    settings: &Settings,
    environment: &Environment,
) -> Result<SigningKey> {
    match &settings.signing_key {
        Some(path) => Ok(SigningKey::External(environment.real_path(path)?.to_path_buf())),
        None => SigningKey::own(catalog.store.layout(), &catalog.trust),
    }
}
