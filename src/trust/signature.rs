//! Public keys, and the check that a snapshot was signed by the one that it names.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ssh_key::encoding::{Decode as _, Decoder, Encode as _};
use ssh_key::{Algorithm, EcdsaCurve, HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use crate::object::{Snapshot, SnapshotId};
use crate::util::encoding::{Text, without_bom};
use crate::util::error::{Error, Result};
use crate::util::name::parsed_from_string;

/// Keeps our signatures from being valid for anything else that the key signs.
pub(super) const NAMESPACE: &str = "skillstow-snapshot";

/// A key's SHA-256 fingerprint, spelled as OpenSSH does.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct Fingerprint(String);

impl FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().parse::<ssh_key::Fingerprint>() {
            Ok(parsed) if parsed.is_sha256() => Ok(Self(parsed.to_string())),
            _ => Err(Error::invalid(
                format!("`{text}` is not a fingerprint"),
                "give all of it, from `SHA256:` on, as `skillstow key` prints it",
            )),
        }
    }
}

parsed_from_string!(Fingerprint);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The public half of a signing key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Signer {
    pub(crate) fingerprint: Fingerprint,
    /// As in an `authorized_keys` file, without a comment.
    pub(crate) public_key: String,
    #[serde(skip)]
    pub(crate) wire: Vec<u8>,
}

impl Signer {
    pub(super) fn of(key: &PublicKey) -> Result<Self> {
        let key = PublicKey::from(key.key_data().clone());
        Ok(Self {
            fingerprint: Fingerprint(key.fingerprint(HashAlg::Sha256).to_string()),
            public_key: key.to_openssh().map_err(bad_key)?,
            wire: key.to_bytes().map_err(bad_key)?,
        })
    }

    /// Reads a line as in `authorized_keys`, or a private key. A private key needs no passphrase
    /// for this, since its public half is never encrypted.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let text = without_bom(text).trim();
        let key = PublicKey::from_openssh(text)
            .or_else(|_| PrivateKey::from_openssh(text).map(|key| key.public_key().clone()));
        let hint =
            "use an Ed25519 or P-256 key in OpenSSH's format; `ssh-keygen -t ed25519` makes one";
        let key = key.map_err(|_| Error::invalid("that is not an SSH key", hint))?;
        match key.algorithm() {
            Algorithm::Ed25519
            | Algorithm::SkEd25519
            | Algorithm::SkEcdsaSha2NistP256
            | Algorithm::Ecdsa {
                curve: EcdsaCurve::NistP256,
            } => Self::of(&key),
            other => Err(Error::invalid(
                format!("skillstow cannot verify `{other}` signatures"),
                hint,
            )),
        }
    }

    pub(crate) fn from_file(path: &Path) -> Result<Self> {
        Self::parse(&Text::decode(&fs_err::read(path)?).text)
    }

    /// Returns the signer that a snapshot names, without checking the signature.
    pub(crate) fn named_in(snapshot: &Snapshot) -> Result<Self> {
        Self::of(&PublicKey::from_bytes(&snapshot.body.signer).map_err(bad_key)?)
    }
}

fn bad_key(cause: ssh_key::Error) -> Error {
    Error::damaged("a signer's public key", cause)
}

/// Checks the signature, and says nothing of whether the signer is trusted.
pub(crate) fn verify(id: SnapshotId, snapshot: &Snapshot) -> Result<Signer> {
    let key = verified_key(snapshot).map_err(|cause| {
        Error::damaged(
            format_args!("snapshot {id:.12}"),
            format_args!("its signature is not valid ({cause})"),
        )
        .with_source(cause)
    })?;
    Signer::of(&key)
}

fn verified_key(snapshot: &Snapshot) -> ssh_key::Result<PublicKey> {
    let key = PublicKey::from_bytes(&snapshot.body.signer)?;
    key.verify(NAMESPACE, &snapshot.body.encode(), &decode(snapshot)?)?;
    Ok(key)
}

/// Returns the signature as `ssh-keygen -Y verify` reads it.
pub(crate) fn armored_signature(snapshot: &Snapshot) -> Result<String> {
    let armored = decode(snapshot).and_then(|signature| signature.to_pem(LineEnding::LF));
    armored.map_err(|cause| Error::damaged_by("a snapshot's signature", cause))
}

/// Decodes a snapshot's signature. Only the canonical encoding is accepted, since padding would let
/// anyone give a signed snapshot a second id.
fn decode(snapshot: &Snapshot) -> ssh_key::Result<SshSig> {
    let signature = SshSig::decode(&mut Decoder::new(&snapshot.signature[..])?)?;
    let is_exact = signature.encode_vec()? == snapshot.signature
        && signature.reserved().is_empty()
        && signature.version() == SshSig::VERSION;
    if is_exact {
        Ok(signature)
    } else {
        Err(ssh_key::Error::FormatEncoding)
    }
}
