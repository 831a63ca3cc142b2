//! The bundles that this machine's backup policy asks for.

use std::num::NonZeroU32;

use super::Home;
use crate::catalog::Settings;
use crate::home::bundles::{export_history, write_bundle_file};
use crate::object::SnapshotId;
use crate::util::error::Result;

const KEPT_BY_DEFAULT: u32 = 5;

/// Writes the whole history into the backup folder, if there is one, and drops this home's oldest there.
pub(crate) fn back_up(home: &Home, head: SnapshotId, settings: &Settings) -> Result<()> {
    let (Some(folder), Some(id)) = (&settings.backup, home.store.layout().id()?) else {
        return Ok(());
    };
    let (folder, prefix) = (
        home.environment.real_path(folder)?,
        format!("skillstow-{:.8}-", id.as_str()),
    );
    fs_err::create_dir_all(&folder)?;
    let name = format!(
        "{prefix}{:08}-{head:.12}.tar",
        home.store.snapshot(head)?.body.generation
    );
    write_bundle_file(home, &folder.join(&name), false, |out| {
        export_history(home, None, out)
    })?;

    let names = fs_err::read_dir(&*folder)?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let mut older: Vec<_> = names
        .filter(|other| {
            other.starts_with(&prefix)
                && other.ends_with(".tar")
                && other.len() == name.len()
                && *other != name
        })
        .collect();
    older.sort();
    let kept = settings
        .backup_keep
        .map_or(KEPT_BY_DEFAULT, NonZeroU32::get) as usize
        - 1;
    Ok(older
        .iter()
        .rev()
        .skip(kept)
        .try_for_each(|name| fs_err::remove_file(folder.join(name)))?)
}
