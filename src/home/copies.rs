//! The home's own copies of skills, for agents that are only told a path: by a turn, or by a stub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;

use super::Home;
use crate::deploy::{Caching, Files, State, share_local_files};
use crate::folder::STATE_FOLDER;
use crate::folder::checkout::{Manifests, check_out};
use crate::folder::scan::{scan, scan_copy};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::durable::{Place, open_folder, random_token, sync_file_system};
use crate::store::{Hashing, Store};
use crate::util::code::Code;
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::notice::Notices;
use crate::util::path::RealPath;

/// Where copies go that someone has changed.
const EDITED: &str = "edited";

/// An id, and the tree that is in the folder of that name.
pub(crate) type HomeCopy = (SkillId, TreeId);

/// What is at `path`, which should be `tree`, without litter and local files.
fn found_at(store: &Store, path: &Path, tree: TreeId) -> Result<Option<Node>> {
    let (parent, name) = (
        path.parent().unwrap_or(path),
        path.file_name().unwrap_or_default(),
    );
    let Some(folder) = if_found(open_folder(parent)).with_path("open", parent)? else {
        return Ok(None);
    };
    Ok(scan_copy(
        store,
        Place {
            folder: &folder,
            name: name.as_ref(),
        },
        path,
        Some(tree),
        &mut Hashing,
    )?
    .map(|found| found.content.significant()))
}

/// Finds, for each id, the version in `root` whose folder was written to last.
fn latest_copies(root: &Path) -> Result<BTreeMap<SkillId, (SystemTime, TreeId)>> {
    let mut latest = BTreeMap::new();
    for folder in fs_err::read_dir(root)?.flatten() {
        let Ok(tree) = folder.file_name().to_string_lossy().parse::<TreeId>() else {
            continue;
        };
        for copy in if_found(fs_err::read_dir(folder.path()))?
            .into_iter()
            .flatten()
            .flatten()
        {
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

/// It depends on nothing else, so every version has its own.
pub(crate) fn copy_path(home: &Home, id: &SkillId, tree: TreeId) -> PathBuf {
    home.store
        .layout()
        .copies()
        .join(tree.to_string())
        .join(id.as_str())
}

/// Makes sure that the folder of `tree` holds exactly that. A dry run only names it.
pub(crate) fn verified_copy(
    home: &Home,
    id: &SkillId,
    tree: TreeId,
    notices: &mut Notices,
) -> Result<PathBuf> {
    let (layout, path, wanted) = (
        home.store.layout(),
        copy_path(home, id, tree),
        Node::Folder(tree),
    );
    let found = found_at(&home.store, &path, tree)?;
    if found == Some(wanted) || layout.is_read_only() {
        return Ok(path);
    }
    let parent = path.parent().unwrap_or(&path);
    layout.create_private(parent)?;
    let staged = tempfile::tempdir_in(parent).with_path("create a folder in", parent)?;
    let place = Place {
        folder: &open_folder(staged.path()).with_path("open", staged.path())?,
        name: id.as_str().as_ref(),
    };
    check_out(&home.store, &wanted.into(), &[place], Manifests::Named)?;
    if found.is_some() {
        let aside = layout
            .copies()
            .join(EDITED)
            .join(format!("{id}-{:.8}", random_token()?));
        layout.create_private(&layout.copies().join(EDITED))?;
        if_found(fs_err::rename(&path, &aside))?;
        notices.warn(
            Code::EditedCopy,
            format!(
                "the home's copy of `{id}` had been changed, and is now at `{}`",
                aside.display()
            ),
        );
    }
    match fs_err::rename(staged.path().join(id.as_str()), &path) {
        // Another turn may have been first.
        Err(error) if found_at(&home.store, &path, tree)? != Some(wanted) => Err(error.into()),
        _ => Ok(path),
    }
}

/// Those of `copies` that are missing or edited. Like a target's, they are hashed only if they
/// have been touched.
pub(crate) fn faulty_copies(
    home: &Home,
    copies: &[HomeCopy],
    caching: Caching,
) -> Result<Vec<(HomeCopy, State)>> {
    if copies.is_empty() {
        return Ok(Vec::new());
    }
    let mut files = Files::open(
        &home.store,
        &RealPath::resolve(&home.store.layout().copies())?,
        caching,
    )?;
    for (id, tree) in copies {
        files.expect_skill(TreePath::parse(format!("{tree}/{id}"))?, Some(*tree));
    }
    let check = |(id, tree): &HomeCopy| match TreePath::parse(format!("{tree}/{id}"))
        .and_then(|path| files.see(&path))
    {
        Ok(Some(found)) if found == Node::Folder(*tree) => None,
        Ok(None) => Some(((id.clone(), *tree), State::Missing)),
        _ => Some(((id.clone(), *tree), State::Drifted)),
    };
    let faulty = copies.par_iter().filter_map(check).collect();
    files.into_plan();
    Ok(faulty)
}

/// Durably, since stubs will point at them. A new version gets the local files of the last one.
pub(crate) fn write_copies(home: &Home, copies: &BTreeSet<HomeCopy>) -> Result<Notices> {
    let (root, mut notices) = (home.store.layout().copies(), Notices::default());
    if !copies.is_empty() {
        // For the cache of what `stat` says.
        home.store
            .layout()
            .create_private(&root.join(STATE_FOLDER))?;
        let new: BTreeSet<_> = copies
            .iter()
            .map(|(id, tree)| (id, tree))
            .filter(|(id, tree)| !copy_path(home, id, **tree).exists())
            .collect();
        let latest = if new.is_empty() {
            BTreeMap::new()
        } else {
            latest_copies(&root)?
        };
        let write = |(id, tree): &HomeCopy| -> Result<Notices> {
            let mut notices = Notices::default();
            let path = verified_copy(home, id, *tree, &mut notices)?;
            if let Some(&(_, earlier)) = latest.get(id).filter(|(_, earlier)| earlier != tree)
                && new.contains(&(id, tree))
            {
                share_local_files(&home.store, &copy_path(home, id, earlier), earlier, &path)?;
            }
            Ok(notices)
        };
        copies
            .par_iter()
            .map(write)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .for_each(|more| notices.append(more));
        open_folder(&root)
            .and_then(|folder| sync_file_system("copies-sync", &folder))
            .with_path("write in", &root)?;
    }
    Ok(notices)
}

/// The copies of trees other than `kept`, unless someone has changed them.
pub(crate) fn spare_copies(
    home: &Home,
    kept: impl FnOnce() -> Result<BTreeSet<TreeId>>,
) -> Result<Vec<PathBuf>> {
    let Some(folders) = if_found(fs_err::read_dir(home.store.layout().copies()))? else {
        return Ok(Vec::new());
    };
    let (kept, mut spare) = (kept()?, Vec::new());
    for folder in folders.flatten() {
        let tree = folder
            .file_name()
            .to_str()
            .and_then(|name| name.parse::<TreeId>().ok());
        let Some(tree) = tree.filter(|tree| !kept.contains(tree)) else {
            continue;
        };
        for copy in fs_err::read_dir(folder.path())?.flatten() {
            // One that has local files is kept too, so none is set apart here.
            let parent = open_folder(&folder.path()).with_path("open", folder.path())?;
            let name = copy.file_name();
            let place = Place {
                folder: &parent,
                name: name.as_ref(),
            };
            let found = scan(place, &copy.path(), &mut Hashing)?;
            if found.is_some_and(|found| found.content.significant() == Node::Folder(tree)) {
                spare.push(copy.path());
            }
        }
    }
    Ok(spare)
}

pub(crate) fn remove(copy: &Path) -> Result<()> {
    if_found(fs_err::remove_dir_all(copy))?;
    // It stays if the tree has a copy under another id.
    let _ = copy.parent().map(fs_err::remove_dir);
    Ok(())
}
