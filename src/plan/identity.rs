//! Warns when a home is about to sign with another key than it used to.

use serde::de::IgnoredAny;

use crate::home::{Home, HomeState};
use crate::platform::conventions::PathText as _;
use crate::store::OperationLog;
use crate::trust::{Fingerprint, Signer, SigningKey};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Warning;

/// Returns a warning if the home's own key has been lost or replaced since it last signed.
pub(crate) fn changed_identity(home: &Home, current: &HomeState<'_>) -> Result<Option<Warning>> {
    if current.settings.signing_key.is_some() {
        return Ok(None);
    }
    let own_keys = SigningKey::existing(home.store.layout())?;
    let listed = &current.catalog.trust.signers;
    // A key is listed by the first snapshot that it signs.
    if own_keys
        .iter()
        .any(|key| listed.contains_key(&key.fingerprint))
    {
        return Ok(None);
    }
    let Some(former) = last_signer(home)? else {
        return Ok(None);
    };
    if own_keys.iter().any(|key| key.fingerprint == former) {
        return Ok(None);
    }
    let message = format!(
        "this home has signed with the key {former}, which is not in `{}` now, so a new key signs \
         this change and others must trust that afresh; restore the old key to go on as before",
        home.store.layout().keys().with_slashes()
    );
    Ok(Some(Warning::new(Code::NewKey, message)))
}

/// Returns the signer of the last snapshot that was made in this home, as opposed to fetched.
fn last_signer(home: &Home) -> Result<Option<Fingerprint>> {
    let log = OperationLog::new(home.store.layout());
    for id in log.ids()?.into_iter().rev() {
        // `fsck` reports what cannot be read. It must not stop a change.
        let Ok(operation) = log.get::<IgnoredAny>(id) else {
            continue;
        };
        // An operation gives its own message to the snapshot that it makes.
        if operation.head_after != operation.head_before
            && let Some(head) = operation.head_after
            && let Ok(snapshot) = home.store.snapshot(head)
            && snapshot.body.message == operation.message
        {
            return Ok(Some(Signer::named_in(&snapshot)?.fingerprint));
        }
    }
    Ok(None)
}
