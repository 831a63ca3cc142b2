//! Opens remotes, and remembers which snapshots each was last seen to have.

use std::collections::BTreeMap;

use super::Home;
use crate::exchange::remote::{Address, Remote};
use crate::folder::intake::Limits;
use crate::object::SnapshotId;
use crate::util::error::Result;

/// Opens the remote whose address is `setting`, as it is written in the settings.
pub(crate) fn open_remote<'a>(
    home: &'a Home,
    setting: &str,
    limits: &Limits,
) -> Result<Remote<'a>> {
    let address = Address::parse(setting, &home.environment)?;
    Ok(remote_at(home, address, limits))
}

pub(crate) fn remote_at<'a>(home: &'a Home, address: Address, limits: &Limits) -> Remote<'a> {
    Remote {
        address,
        store: &home.store,
        fetcher: home.fetcher(),
        max_blob: limits.file_size,
    }
}

/// Returns the tips that each remote was last seen to have, by its address.
pub(crate) fn remote_heads(home: &Home) -> BTreeMap<String, Vec<SnapshotId>> {
    fs_err::read(home.store.layout().remote_heads())
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}

/// Remembers the tips of a remote. This is only a cache, so failures are ignored: without it,
/// `status` counts too many snapshots as unpushed.
pub(crate) fn note_remote_head(home: &Home, address: &Address, tips: &[SnapshotId]) {
    let mut heads = remote_heads(home);
    let before = heads.insert(address.to_string(), tips.to_vec());
    if home.options.dry_run || before.as_deref() == Some(tips) {
        return;
    }
    let path = home.store.layout().remote_heads();
    if let Some(parent) = path.parent() {
        let _ = fs_err::create_dir_all(parent);
    }
    if let Ok(bytes) = serde_json::to_vec(&heads) {
        let _ = fs_err::write(path, bytes);
    }
}
