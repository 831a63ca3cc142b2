//! Writes the backup bundles that this machine's settings ask for, and deletes old ones.

use std::num::NonZeroU32;

use super::Home;
use super::bundles::{Overwrite, export_history, write_bundle_file};
use crate::catalog::Settings;
use crate::object::SnapshotId;
use crate::util::error::Result;

const KEPT_BY_DEFAULT: u32 = 5;

/// Writes the whole history into the backup folder, if there is one, and deletes this home's oldest
/// backups there.
pub(crate) fn back_up(home: &Home, head: SnapshotId, settings: &Settings) -> Result<()> {
    let home_id = home.store.layout().id()?;
    let (Some(folder), Some(home_id)) = (&settings.backup, home_id) else {
        return Ok(());
    };
    let folder = home.environment.real_path(folder)?;
    fs_err::create_dir_all(&folder)?;
    let prefix = format!("skillstow-{:.8}-", home_id.as_str());
    let generation = home.store.snapshot(head)?.body.generation;
    let name = format!("{prefix}{generation:08}-{head:.12}.tar");
    write_bundle_file(
        home,
        &folder.join(&name),
        Overwrite::RedundantBundle,
        |out| export_history(home, None, out),
    )?;

    let mut older = Vec::new();
    for entry in fs_err::read_dir(&*folder)?.flatten() {
        let Ok(other) = entry.file_name().into_string() else {
            continue;
        };
        let is_our_backup =
            other.starts_with(&prefix) && other.ends_with(".tar") && other.len() == name.len();
        if is_our_backup && other != name {
            older.push(other);
        }
    }
    older.sort();
    let kept = settings
        .backup_keep
        .map_or(KEPT_BY_DEFAULT, NonZeroU32::get);
    // The new backup is one of those that are kept.
    for name in older.iter().rev().skip(kept as usize - 1) {
        fs_err::remove_file(folder.join(name))?;
    }
    Ok(())
}
