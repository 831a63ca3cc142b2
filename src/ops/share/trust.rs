//! Shows and changes the signing key, the signers and the revocations.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::curate::Session;
use crate::curate::sign::signing_key;
use crate::curate::signers::TrustEdit;
use crate::home::Home;
use crate::home::lookup::find_tree;
use crate::object::TreeId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::trust::{Fingerprint, Signer};
use crate::util::code::Code;
use crate::util::error::Result;

/// Whose snapshots count here, and what has been revoked.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Trust {
    /// The keys that head lists, which count for everyone who has this history.
    pub(crate) signers: Vec<Fingerprint>,
    /// The keys that only this machine trusts.
    pub(crate) trusted: Vec<Fingerprint>,
    pub(crate) revoked_keys: Vec<Fingerprint>,
    pub(crate) revoked_trees: Vec<TreeId>,
}

/// Returns the key that signs this home's snapshots. It is made on first use.
pub(crate) fn own_key(home: &Home) -> Result<Signer> {
    let current = home.current()?;
    signing_key(&current.catalog, &current.settings, &home.environment)?.signer()
}

/// Returns the signers and revocations.
pub(crate) fn show_trust(home: &Home) -> Result<Trust> {
    let current = home.current()?;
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
pub(crate) fn plan_add_signer<'a>(home: &'a Home, key: &str) -> Result<Plan<'a>> {
    let file = home
        .environment
        .absolute(Path::new(key))
        .filter(|path| path.is_file());
    let signer = match file {
        Some(path) => Signer::from_file(&path)?,
        None => Signer::parse(key)?,
    };
    make_plan(home, Request::of(TrustEdit::AddSigner(signer), None))
}

/// Plans revoking a key for good. What it has signed in this history stays.
pub(crate) fn plan_revoke_signer(home: &Home, key: Fingerprint) -> Result<Plan<'_>> {
    make_plan(home, Request::of(TrustEdit::RevokeSigner(key), None))
}

/// Plans trusting a key on this machine.
pub(crate) fn plan_trust(home: &Home, key: Fingerprint) -> Result<Plan<'_>> {
    let edit = move |session: &mut Session<'_>| {
        session.settings.trusted.insert(key.clone());
        Ok(format!("Trust {key}"))
    };
    make_plan(home, Request::of(edit, None))
}

/// Plans no longer trusting a key on this machine.
pub(crate) fn plan_untrust(home: &Home, key: Fingerprint) -> Result<Plan<'_>> {
    let edit = move |session: &mut Session<'_>| {
        if session.draft.trust.signers.contains_key(&key) {
            let message = format!(
                "the catalog lists that key, so it still counts; `skillstow signer revoke {key}` \
                 ends that"
            );
            session.notices.warn(Code::StillListed, message);
        }
        session.settings.trusted.remove(&key);
        Ok(format!("Stop trusting {key}"))
    };
    make_plan(home, Request::of(edit, None))
}

/// Plans replacing the home's key with a new one, and revoking the old.
pub(crate) fn plan_rotate_key(home: &Home) -> Result<Plan<'_>> {
    make_plan(home, Request::of(TrustEdit::RotateKey, None))
}

/// Plans signing with an SSH key of the user's. With no `path`, the home's own key is used again.
pub(crate) fn plan_use_key<'a>(home: &'a Home, path: Option<&Path>) -> Result<Plan<'a>> {
    let path = path
        .map(|path| home.environment.real_path(path))
        .transpose()?;
    make_plan(
        home,
        Request::of(TrustEdit::UseKey(path.map(|path| path.to_path_buf())), None),
    )
}

/// Plans revoking a tree for good: that of a skill, or one named by its id or a unique prefix.
pub(crate) fn plan_revoke_tree<'a>(
    home: &'a Home,
    typed: &str,
    reason: Option<String>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    make_plan(
        home,
        Request::of(
            TrustEdit::RevokeTree {
                tree: find_tree(home, typed)?,
                reason: reason.unwrap_or_default(),
            },
            sync,
        ),
    )
}
