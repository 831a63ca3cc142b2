//! The list, in each snapshot, of the keys that may sign its children.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Fingerprint, Signer};
use crate::base::document::{read_toml, write_toml};
use crate::base::error::Result;
use crate::object::BlobId;
use crate::store::Store;

const WHAT: &str = "a signer list";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SignerList {
    #[serde(default)]
    signers: BTreeMap<Fingerprint, ListedSigner>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ListedSigner {
    public_key: String,
}

impl SignerList {
    /// The parent's list with `signer` on it.
    pub(crate) fn including(
        store: &Store,
        parent: Option<BlobId>,
        signer: &Signer,
    ) -> Result<BlobId> {
        let old = parent.map(|id| store.blob(id)).transpose()?;
        let mut list: Self = read_toml(WHAT, old.as_deref().unwrap_or_default())?;
        list.signers.insert(
            signer.fingerprint.clone(),
            ListedSigner { public_key: signer.public_key.clone() },
        );
        Ok(store.draft_blob(write_toml(WHAT, old.as_deref(), &list)?.as_bytes()))
    }
}
