//! Changing who may sign, and revoking keys and trees.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::sign::revoke_key;
use super::{Edit, Session};
use crate::catalog::Settings;
use crate::object::TreeId;
use crate::skill::secrets;
use crate::store::Store;
use crate::trust::{Fingerprint, RevokedTree, Signer, SignerList, SigningKey};
use crate::util::code::Code;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};

pub(crate) enum TrustEdit {
    AddSigner(Signer),
    RevokeSigner(Fingerprint),
    RevokeTree {
        tree: TreeId,
        reason: String,
    },
    RotateKey,
    /// Sign with this SSH key from now on, or else with the home's own.
    UseKey(Option<PathBuf>),
}

impl Edit for TrustEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let store = session.draft.base.store;
        match self {
            Self::AddSigner(signer) => {
                session.list(signer).map(|()| format!("Add the signer {}", signer.fingerprint))
            }
            Self::RevokeSigner(key)
                if session.current_signer()?.is_some_and(|own| own.fingerprint == *key) =>
            {
                Err(Error::invalid(
                    "that is the key which signs here",
                    "use `skillstow key rotate`, or `key use` another one first",
                ))
            }
            Self::RevokeSigner(key) => {
                revoke_key(store, &mut session.draft.trust, key, &session.lineage.parents)?;
                session.warn_of_unguarded(key)?;
                session.settings.trusted.remove(key);
                Ok(format!("Revoke the signer {key}"))
            }
            Self::RevokeTree { tree, reason } => {
                session.draft.trust.revoked_trees.entry(*tree).or_insert_with(|| RevokedTree {
                    reason: secrets::redact(reason).into(),
                    purged: false,
                });
                Ok(format!("Revoke the tree {tree:.12}"))
            }
            Self::RotateKey if session.settings.signing_key.is_some() => Err(Error::invalid(
                "this home signs with a key of yours",
                "run `skillstow key use NEW-KEY`, then `skillstow signer revoke` the old one",
            )),
            Self::RotateKey => {
                session
                    .current_signer()?
                    .iter()
                    .try_for_each(|own| session.warn_of_unguarded(&own.fingerprint))?;
                session.lineage.rotates_key = true;
                Ok("Revoke the key that a new one replaces".into())
            }
            Self::UseKey(path) => {
                let signer = path.as_deref().map(Signer::from_file).transpose()?;
                // The old key vouches for the new, so that nobody has to trust it afresh.
                if let Some(signer) = signer.filter(|_| !session.lineage.parents.is_empty()) {
                    session.list(&signer)?;
                }
                session.settings.signing_key.clone_from(path);
                Ok("List a new key".into())
            }
        }
    }
}

impl Session<'_> {
    fn warn_of_unguarded(&mut self, revoked: &Fingerprint) -> Result<()> {
        for (subject, _) in self
            .draft
            .base
            .registry()?
            .iter()
            .filter(|(_, (assignment, _))| assignment.writer.as_ref() == Some(revoked))
        {
            let message = format!(
                "that key is the writer of the {subject}, which any signer may then change; guard it again with `skillstow assign --writer` before you push"
            );
            self.notices.warn(Code::Unguarded, message);
        }
        Ok(())
    }

    fn list(&mut self, signer: &Signer) -> Result<()> {
        if self.draft.trust.revoked_keys.contains_key(&signer.fingerprint) {
            return Err(Error::invalid(
                format!("{} has been revoked", signer.fingerprint),
                "a revocation is for good; use a new key",
            ));
        }
        self.draft.trust.add(signer);
        Ok(())
    }

    /// Who signs here, if there is a key yet.
    pub(super) fn current_signer(&self) -> Result<Option<Signer>> {
        existing_signer(self.draft.base.store, &self.draft.trust, &self.settings, self.environment)
    }

    /// The keys whose snapshots count here whoever lists them.
    pub(super) fn trusted(&self) -> Result<BTreeSet<Fingerprint>> {
        let own = SigningKey::existing(self.draft.base.store.layout())?
            .into_iter()
            .chain(self.current_signer()?);
        Ok(own
            .map(|signer| signer.fingerprint)
            .chain(self.settings.trusted.iter().cloned())
            .collect())
    }
}

/// Who signs with these settings. It makes no key.
pub(crate) fn existing_signer(
    store: &Store,
    trust: &SignerList,
    settings: &Settings,
    environment: &Environment,
) -> Result<Option<Signer>> {
    let Some(path) = &settings.signing_key else {
        let own = SigningKey::existing(store.layout())?;
        return Ok(own.into_iter().find(|key| !trust.revoked_keys.contains_key(&key.fingerprint)));
    };
    Signer::from_file(&environment.real_path(path)?).map(Some)
}
