//! Opens remotes, and remembers which snapshots each was last seen to have.

use std::collections::BTreeMap;

use super::Home;
use crate::exchange::remote::{Address, Remote};
use crate::folder::intake::Limits;
use crate::object::SnapshotId;
use crate::util::error::Result;

pub(crate) fn open_remote<'a>(
    home: &'a Home,
    setting: &str,
    limits: &Limits,
) -> Result<Remote<'a>> {
    Ok(remote_at(
        home,
        Address::parse(setting, &home.environment)?,
        limits,
    ))
}

pub(crate) fn remote_at<'a>(home: &'a Home, address: Address, limits: &Limits) -> Remote<'a> {
    Remote {
        address,
        store: &home.store,
        fetcher: home.fetcher(),
        max_blob: limits.file_size,
    }
}

pub(crate) fn remote_heads(home: &Home) -> BTreeMap<String, Vec<SnapshotId>> {
    fs_err::read(home.store.layout().remote_heads())
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}

/// A cache: without it, `status` only takes more for unpushed than is.
pub(crate) fn note_remote_head(home: &Home, address: &Address, tips: &[SnapshotId]) {
    let (path, mut heads) = (home.store.layout().remote_heads(), remote_heads(home));
    if !home.options.dry_run
        && heads
            .insert(address.to_string(), tips.to_vec())
            .is_none_or(|before| before != tips)
    {
        let _ = path.parent().map(fs_err::create_dir_all);
        let _ = serde_json::to_vec(&heads).map(|bytes| fs_err::write(path, bytes));
    }
}
