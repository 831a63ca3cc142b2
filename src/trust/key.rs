//! The key that signs this home's snapshots.

use ssh_key::encoding::Encode as _;
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use super::{NAMESPACE, Signer};
use crate::base::error::{Error, Result, if_found};
use crate::object::{Snapshot, SnapshotBody};
use crate::store::{Layout, durable};

pub(crate) struct SigningKey(PrivateKey);

impl SigningKey {
    /// Reads the home's key, and makes one on first use.
    pub(crate) fn open(layout: &Layout) -> Result<Self> {
        let path = layout.keys().join("signing");
        let unusable = |cause: ssh_key::Error| {
            Error::damaged(format_args!("the key `{}`", path.display()), cause)
                .with_hint("restore that file, or move it away to have a new key made")
        };
        if let Some(text) = if_found(fs_err::read(&path))? {
            return PrivateKey::from_openssh(text).map(Self).map_err(unusable);
        }
        layout.create()?;
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| std::io::Error::other(error.to_string()))?;
        let text = Self::from_seed(&seed).0.to_openssh(LineEnding::LF).map_err(unusable)?;
        durable::create_file_once(&path, text.as_bytes())?;
        // Read it back, since another process may have been first.
        Self::open(layout)
    }

    pub(crate) fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Ed25519Keypair::from_seed(seed).into())
    }

    pub(crate) fn signer(&self) -> Result<Signer> {
        Signer::of(self.0.public_key())
    }

    pub(crate) fn sign(&self, body: SnapshotBody) -> Result<Snapshot> {
        let signed = self.0.sign(NAMESPACE, HashAlg::Sha512, &body.encode());
        let signature =
            signed.and_then(|signature| Ok(signature.encode_vec()?)).map_err(|cause| {
                Error::invalid(
                    format!("the key cannot sign: {cause}"),
                    "use an Ed25519 key without a passphrase",
                )
            })?;
        Ok(Snapshot { body, signature })
    }
}
