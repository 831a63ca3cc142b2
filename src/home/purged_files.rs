//! Removes purged content from the home's caches and other plain files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Home, partial_pushes};
use crate::git::mirror;
use crate::object::TreeId;
use crate::store::durable::delete_folder_patiently;
use crate::store::{FileLock, Layout, Store, durable};
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::path::RealPath;

/// Deletes the caches. Those that cannot simply be made again lose only what is about `trees`.
pub(super) fn clear_caches(home: &Home, trees: &BTreeSet<TreeId>) -> Result<()> {
    let layout = home.store.layout();
    let caches = layout.cache("");
    remove_durably(&layout.evaluations().join("report.html"))?;
    for path in entries_of(&caches)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path == layout.remote_heads() || name == partial_pushes::CACHE {
            continue;
        }
        if path == layout.mirrors() {
            for repository in entries_of(&path)?.iter().filter(|path| path.is_dir()) {
                mirror::discard(repository, home.progress())?;
            }
        } else if name.starts_with("answers-") {
            forget_answers(home, &path, trees)?;
        } else if name.starts_with("catalogs-") {
            for followed in entries_of(&path)? {
                if holds_purged(home, &followed)? {
                    remove_durably(&followed)?;
                }
            }
        } else {
            remove_durably(&path)?;
        }
    }
    if caches.exists() {
        durable::sync_folder("purge-cache-sync", &caches)?;
    }
    Ok(())
}

/// Takes the lines about `trees` out of a log of a model's answers. The rest were paid for, and
/// stay.
fn forget_answers(home: &Home, path: &Path, trees: &BTreeSet<TreeId>) -> Result<()> {
    // This may be a temporary file that a crash has left, and that has since taken its log's place.
    if !path.exists()
        || path
            .extension()
            .is_some_and(|extension| extension == "lock")
    {
        return Ok(());
    }
    let _lock = FileLock::at(&path.with_extension("lock"), home.progress())?;
    let ids: Vec<_> = trees.iter().map(TreeId::to_string).collect();
    let mut kept = String::new();
    for line in String::from_utf8_lossy(&fs_err::read(path)?).lines() {
        if !ids.iter().any(|id| line.contains(id)) {
            kept.push_str(line);
            kept.push('\n');
        }
    }
    durable::replace_file(path, kept.as_bytes())
}

/// Returns whether the home at `folder`, which follows another catalog, stores what has been purged
/// here.
pub(crate) fn holds_purged(home: &Home, folder: &Path) -> Result<bool> {
    let purged = home.store.purged()?;
    if purged.is_empty() {
        return Ok(false);
    }
    match open_read_only(folder) {
        Ok(store) => Ok(purged.iter().any(|id| store.lists_id(*id))),
        // A store that cannot be read may hold anything.
        Err(_) => Ok(true),
    }
}

fn open_read_only(folder: &Path) -> Result<Store> {
    let store = Store::new(Layout::open_to_read(RealPath::resolve(folder)?)?);
    store.load_packs()?;
    Ok(store)
}

/// Returns the paths in a folder, in order. A folder that is missing has none.
pub(crate) fn entries_of(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in if_found(fs_err::read_dir(folder))?.into_iter().flatten() {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

/// Deletes a file or folder durably, if it is there.
pub(super) fn remove_durably(path: &Path) -> Result<()> {
    let Some(metadata) = if_found(fs_err::symlink_metadata(path))? else {
        return Ok(());
    };
    failpoint("purge-delete").with_path("delete", path)?;
    if metadata.is_dir() {
        if_found(delete_folder_patiently(path))?;
    } else {
        if_found(fs_err::remove_file(path))?;
    }
    durable::sync_folder("purge-delete-sync", path.parent().unwrap_or(path))
}
