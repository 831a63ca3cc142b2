//! Keys, signers and revocations.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::plan::Request;
use super::{Home, HomeState, Plan, SyncOptions};
use crate::catalog::Catalog;
use crate::curate::Session;
use crate::curate::sign::signing_key;
use crate::curate::signers::{TrustEdit, existing_signer};
use crate::object::TreeId;
use crate::trust::{Fingerprint, Signer};
use crate::util::error::{Error, Result};

/// Whose snapshots count here, and what has been revoked.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Trust {
    /// Listed in head, for everyone who has this history.
    pub(crate) signers: Vec<Fingerprint>,
    /// By this machine alone.
    pub(crate) trusted: Vec<Fingerprint>,
    pub(crate) revoked_keys: Vec<Fingerprint>,
    pub(crate) revoked_trees: Vec<TreeId>,
}

impl Home {
    /// The key that signs this home's snapshots. It is made on first use.
    pub(crate) fn key(&self) -> Result<Signer> {
        let current = self.current()?;
        signing_key(&current.catalog, &current.settings, &self.environment)?.signer()
    }

    pub(super) fn existing_key(&self, current: &HomeState<'_>) -> Result<Option<Fingerprint>> {
        let signer = existing_signer(
            &self.store,
            &current.catalog.trust,
            &current.settings,
            &self.environment,
        )?;
        Ok(signer.map(|signer| signer.fingerprint))
    }

    /// The signers and revocations.
    pub(crate) fn trust(&self) -> Result<Trust> {
        let current = self.current()?;
        let list = &current.catalog.trust;
        Ok(Trust {
            signers: list.signers.keys().cloned().collect(),
            trusted: current
                .settings
                .trusted
                .iter()
                .filter(|key| !list.revoked_keys.contains_key(key))
                .cloned()
                .collect(),
            revoked_keys: list.revoked_keys.keys().cloned().collect(),
            revoked_trees: list.revoked_trees.keys().copied().collect(),
        })
    }

    /// Plans listing a signer, from a public key or the path of a file with one.
    pub(crate) fn plan_add_signer(&self, key: &str) -> Result<Plan<'_>> {
        let file = self.environment.absolute(Path::new(key)).filter(|path| path.is_file());
        let signer = file.map_or_else(|| Signer::parse(key), |path| Signer::from_file(&path))?;
        self.plan(Request::of(TrustEdit::AddSigner(signer), None))
    }

    /// Plans revoking a key for good. What it has signed in this history stays.
    pub(crate) fn plan_revoke_signer(&self, key: Fingerprint) -> Result<Plan<'_>> {
        self.plan(Request::of(TrustEdit::RevokeSigner(key), None))
    }

    /// Plans trusting a key on this machine, or no longer.
    pub(crate) fn plan_trust(&self, key: Fingerprint, is_trusted: bool) -> Result<Plan<'_>> {
        let edit = move |session: &mut Session<'_>| {
            if !is_trusted && session.draft.trust.signers.contains_key(&key) {
                let message = format!(
                    "the catalog lists that key, so it still counts; `skillstow signer revoke {key}` ends that"
                );
                session.notices.warn("still-listed", message);
            }
            let trusted = &mut session.settings.trusted;
            _ = if is_trusted { trusted.insert(key.clone()) } else { trusted.remove(&key) };
            Ok(format!("{} {key}", if is_trusted { "Trust" } else { "Stop trusting" }))
        };
        self.plan(Request::of(edit, None))
    }

    /// Plans replacing the home's key with a new one, and revoking the old.
    pub(crate) fn plan_rotate_key(&self) -> Result<Plan<'_>> {
        self.plan(Request::of(TrustEdit::RotateKey, None))
    }

    /// Plans signing with an SSH key of the user's, or with none going back to the home's own.
    pub(crate) fn plan_use_key(&self, path: Option<&Path>) -> Result<Plan<'_>> {
        let path = path.map(|path| self.environment.real_path(path)).transpose()?;
        self.plan(Request::of(TrustEdit::UseKey(path.map(|path| path.to_path_buf())), None))
    }

    /// Plans revoking a tree for good: that of a skill, or one named by its id or a unique prefix.
    pub(crate) fn plan_revoke_tree(
        &self,
        typed: &str,
        reason: Option<String>,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        self.plan(Request::of(
            TrustEdit::RevokeTree {
                tree: self.find_tree(typed)?,
                reason: reason.unwrap_or_default(),
            },
            sync,
        ))
    }

    pub(super) fn find_tree(&self, typed: &str) -> Result<TreeId> {
        let current = self.current()?;
        let skill = typed.parse().ok().map(|id| current.catalog.skill(&id)).transpose()?.flatten();
        if let Some(tree) = typed.parse().ok().or(skill.and_then(|skill| skill.shown_tree())) {
            return Ok(tree);
        }
        let mut trees: BTreeSet<_> = self
            .nearest_project()?
            .iter()
            .flat_map(|project| project.lock.pins.values().map(|pin| pin.tree))
            .collect();
        let mut newer = Catalog::blank(&self.store);
        for catalog in self
            .store
            .ancestry(current.head)
            .filter_map(|found| Catalog::at(&self.store, Some(found.ok()?.0)).ok())
        {
            trees.extend(
                newer.differences(&catalog)?.into_iter().filter_map(|unit| unit.after?.as_folder()),
            );
            newer = catalog;
        }
        trees.retain(|tree| {
            typed.len() >= 4 && tree.to_string().starts_with(&typed.to_ascii_lowercase())
        });
        match Vec::from_iter(trees)[..] {
            [tree] => Ok(tree),
            _ => Err(Error::not_found(
                format!("`{typed}` is neither a skill nor the start of one known tree's id"),
                "`skillstow show SKILL` prints the whole id",
            )),
        }
    }
}
