//! Signs snapshots, and decides whose signatures count.

mod admission;
mod key;
mod signature;
mod signers;
#[cfg(test)]
mod tests;

pub(crate) use admission::admit;
pub(crate) use key::SigningKey;
pub use signature::Fingerprint;
pub(crate) use signature::{Signer, armored_signature, verify};
pub(crate) use signers::{RevokedKey, RevokedTree, SignerList};
