//! The list, in each snapshot, of who may sign its children, and of all that has been revoked.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Fingerprint, Signer};
use crate::object::{BlobId, SnapshotId, TreeId};
use crate::store::Store;
use crate::util::document::{read_toml, write_toml};
use crate::util::error::Result;

const WHAT: &str = "a signer list";

/// Who may sign a snapshot's children, and the keys and trees that have been revoked. Every
/// snapshot names one list, and a child must keep all revocations of its parents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct SignerList {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) signers: BTreeMap<Fingerprint, ListedSigner>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) revoked_keys: BTreeMap<Fingerprint, RevokedKey>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) revoked_trees: BTreeMap<TreeId, RevokedTree>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct ListedSigner {
    pub(crate) public_key: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct RevokedKey {
    /// The key's snapshots count only if they are these, or ancestors of these.
    pub(crate) last_good: BTreeSet<SnapshotId>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RevokedTree {
    pub(crate) reason: String,
    /// Someone has purged the tree, so it may not even stay as the base of another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) purged: bool,
}

impl SignerList {
    pub(crate) fn load(store: &Store, id: BlobId) -> Result<Self> {
        read_toml(WHAT, &store.blob(id)?)
    }

    /// Stores the list, with whatever its predecessor holds that this version does not know.
    pub(crate) fn save(&self, store: &Store, predecessor: Option<BlobId>) -> Result<BlobId> {
        let old = match predecessor {
            Some(id) => Some(store.blob(id)?),
            None => None,
        };
        Ok(store.draft_blob(write_toml(WHAT, old.as_deref(), self)?.as_bytes()))
    }

    pub(crate) fn add(&mut self, signer: &Signer) {
        self.signers.insert(
            signer.fingerprint.clone(),
            ListedSigner {
                public_key: signer.public_key.clone(),
            },
        );
    }

    /// Merges `other` into this list. A key leaves a list only by revocation, so a merge is a
    /// union.
    pub(crate) fn unite(&mut self, other: &Self) {
        self.signers.extend(other.signers.clone());
        for (key, revoked) in &other.revoked_keys {
            self.revoked_keys
                .entry(key.clone())
                .or_default()
                .last_good
                .extend(&revoked.last_good);
        }
        for (tree, revoked) in &other.revoked_trees {
            let known = self
                .revoked_trees
                .entry(*tree)
                .or_insert_with(|| revoked.clone());
            known.purged |= revoked.purged;
        }
        self.signers
            .retain(|key, _| !self.revoked_keys.contains_key(key));
    }

    pub(crate) fn is_purged(&self, tree: TreeId) -> bool {
        self.revoked_trees
            .get(&tree)
            .is_some_and(|revoked| revoked.purged)
    }

    pub(crate) fn keeps_revocations_of(&self, other: &Self) -> bool {
        other
            .revoked_keys
            .keys()
            .all(|key| self.revoked_keys.contains_key(key))
            && other
                .revoked_trees
                .keys()
                .all(|tree| self.revoked_trees.contains_key(tree))
    }
}
