//! The key that signs this home's snapshots: its own, or one that `ssh-keygen` can reach.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ssh_key::encoding::Encode as _;
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey, SshSig};

use super::signature::NAMESPACE;
use super::{Signer, SignerList, verify};
use crate::object::{Snapshot, SnapshotBody, SnapshotId};
use crate::platform::conventions::PathText as _;
use crate::store::durable::rename_patiently;
use crate::store::{Layout, durable};
use crate::util::error::{Error, Result, if_found};

/// The file name of the home's own key.
const CURRENT: &str = "signing";
/// The file name of the key that a rotation made. That key takes over once the current one is
/// revoked, so that a crash at any point leaves a key that may sign.
const SUCCESSOR: &str = "signing.next";

/// A key that can sign snapshots.
pub(crate) enum SigningKey {
    /// A key that skillstow made, and keeps in the home.
    Own(Box<PrivateKey>),
    /// The path of a private key, or of the public half of one that an SSH agent holds.
    External(PathBuf),
}

impl SigningKey {
    /// Reads the home's key, and makes one on first use. If `list` revokes it, finishes the
    /// rotation.
    pub(crate) fn own(layout: &Layout, list: &SignerList) -> Result<Self> {
        let current = Self::read_or_make(layout, CURRENT)?;
        let successor = layout.keys().join(SUCCESSOR);
        if !list
            .revoked_keys
            .contains_key(&current.signer()?.fingerprint)
            || !successor.exists()
        {
            return Ok(current);
        }
        if layout.is_read_only() {
            return Self::read_or_make(layout, SUCCESSOR);
        }
        if_found(rename_patiently(successor, layout.keys().join(CURRENT)))?;
        durable::sync_folder("signing-folder-sync", &layout.keys())?;
        Self::read_or_make(layout, CURRENT)
    }

    /// Reads or makes the key that replaces the current one in a rotation.
    pub(crate) fn successor(layout: &Layout) -> Result<Self> {
        Self::read_or_make(layout, SUCCESSOR)
    }

    /// Returns the public halves of the home's own keys, without making a key.
    pub(crate) fn existing(layout: &Layout) -> Result<Vec<Signer>> {
        let names = [CURRENT, SUCCESSOR]
            .into_iter()
            .filter(|name| layout.keys().join(name).exists());
        names
            .map(|name| Self::read_or_make(layout, name)?.signer())
            .collect()
    }

    fn read_or_make(layout: &Layout, name: &str) -> Result<Self> {
        let path = layout.keys().join(name);
        let unusable = |cause: ssh_key::Error| {
            Error::damaged(format_args!("the key `{}`", path.with_slashes()), cause)
                .with_hint("restore that file, or move it away to have a new key made")
        };
        if let Some(text) = if_found(fs_err::read(&path))? {
            return PrivateKey::from_openssh(text)
                .map(|key| Self::Own(key.into()))
                .map_err(unusable);
        }
        layout.create()?;
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| std::io::Error::other(error.to_string()))?;
        let text = PrivateKey::from(Ed25519Keypair::from_seed(&seed))
            .to_openssh(LineEnding::LF)
            .map_err(unusable)?;
        durable::create_file_once(&path, text.as_bytes())?;
        // Read it back, since another process may have been first.
        Self::read_or_make(layout, name)
    }

    pub(crate) fn signer(&self) -> Result<Signer> {
        match self {
            Self::Own(key) => Signer::of(key.public_key()),
            Self::External(path) => Signer::from_file(path),
        }
    }

    pub(crate) fn sign(&self, body: SnapshotBody) -> Result<Snapshot> {
        let signed = match self {
            Self::Own(key) => key
                .sign(NAMESPACE, HashAlg::Sha512, &body.encode())
                .map_err(cannot_sign),
            Self::External(path) => run_ssh_keygen(path, &body.encode()),
        };
        let snapshot = Snapshot {
            body,
            signature: signed?.encode_vec().map_err(cannot_sign)?,
        };
        // A snapshot that nobody can verify would cut this history off for good.
        verify(SnapshotId::of(&snapshot.encode()), &snapshot).map_err(cannot_sign)?;
        Ok(snapshot)
    }
}

fn run_ssh_keygen(key: &Path, message: &[u8]) -> Result<SshSig> {
    let mut command = Command::new("ssh-keygen");
    command
        .args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"])
        .arg(key);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| cannot_sign(format_args!("`ssh-keygen`: {error}")))?;
    if let Some(mut stdin) = child.stdin.take() {
        // If `ssh-keygen` stops reading, its exit status tells why.
        let _ = stdin.write_all(message);
    }
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(cannot_sign(String::from_utf8_lossy(&output.stderr).trim()));
    }
    SshSig::from_pem(output.stdout).map_err(cannot_sign)
}

fn cannot_sign(cause: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("the key cannot sign: {cause}"),
        "load it with `ssh-add`, or correct `signing-key` in the home's `settings.toml`",
    )
}
