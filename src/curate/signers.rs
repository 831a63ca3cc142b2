//! The edits that change who may sign, and that revoke keys and trees.

use std::path::PathBuf;

use super::sign::revoke_key;
use super::{Edit, Session};
use crate::object::TreeId;
use crate::skill::secrets;
use crate::trust::{Fingerprint, RevokedTree, Signer};
use crate::util::code::Code;
use crate::util::error::{Error, Result};

pub(crate) enum TrustEdit {
    AddSigner(Signer),
    RevokeSigner(Fingerprint),
    RevokeTree {
        tree: TreeId,
        reason: String,
    },
    /// Replaces the home's own key with a new one.
    RotateKey,
    /// Signs with this SSH key from now on. `None` goes back to the home's own key.
    UseKey(Option<PathBuf>),
}

impl Edit for TrustEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        match self {
            Self::AddSigner(signer) => {
                add_signer(session, signer)?;
                Ok(format!("Add the signer {}", signer.fingerprint))
            }
            Self::RevokeSigner(key) => {
                revoke_signer(session, key)?;
                Ok(format!("Revoke the signer {key}"))
            }
            Self::RevokeTree { tree, reason } => {
                let revoked = RevokedTree {
                    reason: secrets::redact(reason).into(),
                    purged: false,
                };
                session
                    .draft
                    .trust
                    .revoked_trees
                    .entry(*tree)
                    .or_insert(revoked);
                Ok(format!("Revoke the tree {tree:.12}"))
            }
            Self::RotateKey => {
                rotate_key(session)?;
                Ok("Revoke the key that a new one replaces".into())
            }
            Self::UseKey(path) => {
                if let Some(path) = path {
                    let signer = Signer::from_file(path)?;
                    // The old key vouches for the new, so that nobody has to trust it afresh.
                    if !session.lineage.parents.is_empty() {
                        add_signer(session, &signer)?;
                    }
                }
                session.settings.signing_key.clone_from(path);
                Ok("List a new key".into())
            }
        }
    }
}

fn add_signer(session: &mut Session<'_>, signer: &Signer) -> Result<()> {
    if session
        .draft
        .trust
        .revoked_keys
        .contains_key(&signer.fingerprint)
    {
        return Err(Error::invalid(
            format!("{} has been revoked", signer.fingerprint),
            "a revocation is for good; use a new key",
        ));
    }
    session.draft.trust.add(signer);
    Ok(())
}

fn revoke_signer(session: &mut Session<'_>, key: &Fingerprint) -> Result<()> {
    if session.is_current_signer(key)? {
        return Err(Error::invalid(
            "that is the key which signs here",
            "use `skillstow key rotate`, or `key use` another one first",
        ));
    }
    revoke_key(
        session.draft.base.store,
        &mut session.draft.trust,
        key,
        &session.lineage.parents,
    )?;
    session.settings.trusted.remove(key);
    warn_of_unguarded_assignments(session, key)
}

/// Only asks for the rotation. The keys change hands when the snapshot is signed.
fn rotate_key(session: &mut Session<'_>) -> Result<()> {
    if session.settings.signing_key.is_some() {
        return Err(Error::invalid(
            "this home signs with a key of yours",
            "run `skillstow key use NEW-KEY`, then `skillstow signer revoke` the old one",
        ));
    }
    if let Some(own) = session.current_signer()? {
        warn_of_unguarded_assignments(session, &own.fingerprint)?;
    }
    session.lineage.rotates_key = true;
    Ok(())
}

fn warn_of_unguarded_assignments(session: &mut Session<'_>, revoked: &Fingerprint) -> Result<()> {
    for (subject, (assignment, _)) in session.draft.base.registry()? {
        if assignment.writer.as_ref() == Some(revoked) {
            let message = format!(
                "that key is the writer of the {subject}, which any signer may then change; \
                 guard it again with `skillstow assign --writer` before you push"
            );
            session.notices.warn(Code::Unguarded, message);
        }
    }
    Ok(())
}
