//! Signing snapshots, and deciding whose signatures count.

mod admission;
mod key;
mod signature;
mod signers;

pub(crate) use admission::admit;
pub(crate) use key::SigningKey;
pub use signature::Fingerprint;
pub(crate) use signature::Signer;
pub(crate) use signature::{armored_signature, verify};
pub(crate) use signers::{RevokedKey, RevokedTree, SignerList};

/// Keeps our signatures from being valid for anything else that the key signs.
const NAMESPACE: &str = "skillstow-snapshot";
