//! The home's own copies of skills, for agents that are only told a path: by a turn, or by a stub.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use super::Home;
use super::rendered::HomeCopy;
use crate::deploy::{Caching, FilePlanner, State, share_local_files};
use crate::folder::checkout::{Manifests, check_out};
use crate::folder::scan::{scan, scan_copy};
use crate::folder::{ExecuteBits, STATE_FOLDER};
use crate::object::{Node, TreeId, TreePath};
use crate::platform::conventions::PathText as _;
use crate::skill::SkillId;
use crate::store::durable::{
    Place, delete_folder_patiently, open_folder, random_token, rename_patiently, sync_entries,
    sync_file_system,
};
use crate::store::{Hashing, Store};
use crate::util::code::Code;
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::notice::Notices;
use crate::util::path::RealPath;

/// The folder to which a copy is moved if someone has changed it.
const EDITED: &str = "edited";

/// Hashes the copy at `path`, which should be `tree`, leaving out litter and local files.
fn found_at(store: &Store, path: &Path, tree: TreeId) -> Result<Option<Node>> {
    let parent = path.parent().unwrap_or(path);
    let Some(folder) = if_found(open_folder(parent)).with_path("open", parent)? else {
        return Ok(None);
    };
    let place = Place {
        folder: &folder,
        name: path.file_name().unwrap_or_default().as_ref(),
    };
    let found = scan_copy(store, place, path, Some(tree), &mut Hashing)?;
    Ok(found.map(|found| found.content.significant()))
}

/// Finds, for each id, the version in `root` whose folder was written to last.
fn latest_copies(root: &Path) -> Result<BTreeMap<SkillId, (SystemTime, TreeId)>> {
    let mut latest = BTreeMap::new();
    for folder in fs_err::read_dir(root)?.flatten() {
        let Ok(tree) = folder.file_name().to_string_lossy().parse::<TreeId>() else {
            continue;
        };
        let Some(copies) = if_found(fs_err::read_dir(folder.path()))? else {
            continue;
        };
        for copy in copies.flatten() {
            if let Ok(id) = copy.file_name().to_string_lossy().parse::<SkillId>()
                && let Ok(modified) = copy.metadata().and_then(|found| found.modified())
                && latest.get(&id).is_none_or(|(newest, _)| modified > *newest)
            {
                latest.insert(id, (modified, tree));
            }
        }
    }
    Ok(latest)
}

/// Returns the path of the home's copy of `tree`. Every version of a skill has its own.
pub(crate) fn copy_path(home: &Home, id: &SkillId, tree: TreeId) -> PathBuf {
    home.store
        .layout()
        .copies()
        .join(tree.to_string())
        .join(id.as_str())
}

/// Makes sure that the home's copy holds exactly `tree`, and returns its path. A dry run only
/// returns the path.
pub(crate) fn verified_copy(
    home: &Home,
    id: &SkillId,
    tree: TreeId,
    notices: &mut Notices,
) -> Result<PathBuf> {
    let layout = home.store.layout();
    let path = copy_path(home, id, tree);
    let wanted = Node::Folder(tree);
    let found = found_at(&home.store, &path, tree)?;
    if found == Some(wanted) || layout.is_read_only() {
        return Ok(path);
    }
    let parent = path.parent().unwrap_or(&path);
    layout.create_private(parent)?;
    let staged = tempfile::tempdir_in(parent).with_path("create a folder in", parent)?;
    write_copy(&home.store, tree, staged.path(), id)?;
    if found.is_some() {
        set_aside(home, id, &path, notices)?;
    }
    match rename_patiently(staged.path().join(id.as_str()), &path) {
        // Another turn may have been first.
        Err(error) if found_at(&home.store, &path, tree)? != Some(wanted) => Err(error.into()),
        _ => Ok(path),
    }
}

/// Writes `tree` into `parent`, as the folder `id`.
pub(crate) fn write_copy(store: &Store, tree: TreeId, parent: &Path, id: &SkillId) -> Result<()> {
    let place = Place {
        folder: &open_folder(parent).with_path("open", parent)?,
        name: id.as_str().as_ref(),
    };
    check_out(
        store,
        &Node::Folder(tree).into(),
        &[place],
        Manifests::Named,
    )?;
    Ok(())
}

/// Moves the edited copy at `path` out of the way, and tells the user where it is now.
fn set_aside(home: &Home, id: &SkillId, path: &Path, notices: &mut Notices) -> Result<()> {
    let layout = home.store.layout();
    let edited = layout.copies().join(EDITED);
    let aside = edited.join(format!("{id}-{:.8}", random_token()?));
    layout.create_private(&edited)?;
    if_found(rename_patiently(path, &aside))?;
    let message = format!(
        "the home's copy of `{id}` had been changed, and is now at `{}`",
        aside.with_slashes()
    );
    notices.warn(Code::EditedCopy, message);
    Ok(())
}

/// Returns those of `copies` that are missing or edited. As in a target, a file is hashed only if
/// its metadata has changed.
pub(crate) fn faulty_copies(
    home: &Home,
    copies: &[HomeCopy],
    caching: Caching,
) -> Result<Vec<(HomeCopy, State)>> {
    if copies.is_empty() {
        return Ok(Vec::new());
    }
    let root = RealPath::resolve(&home.store.layout().copies())?;
    let mut files = FilePlanner::open(&home.store, &root, caching)?;
    let path_of = |copy: &HomeCopy| TreePath::parse(format!("{}/{}", copy.tree, copy.id));
    for copy in copies {
        files.expect_skill(path_of(copy)?, Some(copy.tree));
    }
    let check = |copy: &HomeCopy| {
        let state = match path_of(copy).and_then(|path| files.see(&path)) {
            Ok(Some(found)) if found == Node::Folder(copy.tree) => return None,
            Ok(None) => State::Missing,
            Ok(Some(_)) | Err(_) => State::Drifted,
        };
        Some((copy.clone(), state))
    };
    let faulty = copies.par_iter().filter_map(check).collect();
    files.save_stat_cache();
    Ok(faulty)
}

/// Writes `copies` durably, since stubs will point at them. A new version of a skill gets the local
/// files of the previous one.
pub(crate) fn write_copies(home: &Home, copies: &BTreeSet<HomeCopy>) -> Result<Notices> {
    if copies.is_empty() {
        return Ok(Notices::default());
    }
    let layout = home.store.layout();
    let root = layout.copies();
    // The stat cache is kept in this folder.
    layout.create_private(&root.join(STATE_FOLDER))?;
    let new: BTreeSet<_> = copies
        .iter()
        .filter(|copy| !copy_path(home, &copy.id, copy.tree).exists())
        .collect();
    let latest = if new.is_empty() {
        BTreeMap::new()
    } else {
        latest_copies(&root)?
    };
    let write = |copy: &HomeCopy| -> Result<Notices> {
        let mut notices = Notices::default();
        let path = verified_copy(home, &copy.id, copy.tree, &mut notices)?;
        if new.contains(copy)
            && let Some(&(_, earlier)) = latest.get(&copy.id)
            && earlier != copy.tree
        {
            let earlier_path = copy_path(home, &copy.id, earlier);
            share_local_files(&home.store, &earlier_path, earlier, &path)?;
        }
        Ok(notices)
    };
    let mut notices = Notices::default();
    for more in copies.par_iter().map(write).collect::<Result<Vec<_>>>()? {
        notices.append(more);
    }
    sync_copies(&home.store, &root, copies).with_path("write in", &root)?;
    Ok(notices)
}

/// Makes `copies`, which are in `root`, durable.
fn sync_copies(store: &Store, root: &Path, copies: &BTreeSet<HomeCopy>) -> io::Result<()> {
    let folder = open_folder(root)?;
    if sync_file_system("copies-sync", &folder)? {
        return Ok(());
    }
    let mut paths = BTreeSet::new();
    for copy in copies {
        let copy_folder = Path::new(&copy.tree.to_string()).join(copy.id.as_str());
        for file in store.files(copy.tree).map_err(io::Error::other)?.keys() {
            let file = copy_folder.join(file);
            paths.extend(
                file.ancestors()
                    .filter(|path| *path != "")
                    .map(Path::to_owned),
            );
        }
    }
    sync_entries("copies-sync", &folder, &Vec::from_iter(paths))
}

/// Returns the paths of the unchanged copies whose trees are not `kept`. That function is only
/// called if the home has a folder of copies.
pub(crate) fn spare_copies(
    home: &Home,
    kept: impl FnOnce() -> Result<BTreeSet<TreeId>>,
) -> Result<Vec<PathBuf>> {
    let Some(folders) = if_found(fs_err::read_dir(home.store.layout().copies()))? else {
        return Ok(Vec::new());
    };
    let kept = kept()?;
    let mut spare = Vec::new();
    for folder in folders.flatten() {
        let Ok(tree) = folder.file_name().to_string_lossy().parse::<TreeId>() else {
            continue;
        };
        if kept.contains(&tree) {
            continue;
        }
        for copy in fs_err::read_dir(folder.path())?.flatten() {
            // Local files count as changes here, so that a copy which has some is kept.
            let parent = open_folder(&folder.path()).with_path("open", folder.path())?;
            let name = copy.file_name();
            let place = Place {
                folder: &parent,
                name: name.as_ref(),
            };
            let found = scan(
                place,
                &copy.path(),
                &ExecuteBits::of_node(&home.store, Node::Folder(tree)),
                &mut Hashing,
            )?;
            if found.is_some_and(|found| found.content.significant() == Node::Folder(tree)) {
                spare.push(copy.path());
            }
        }
    }
    Ok(spare)
}

/// Deletes one of the home's copies.
pub(crate) fn remove_copy(copy: &Path) -> Result<()> {
    if_found(delete_folder_patiently(copy))?;
    if let Some(parent) = copy.parent() {
        // This fails, as it should, if the tree also has a copy under another id.
        let _ = fs_err::remove_dir(parent);
    }
    Ok(())
}
