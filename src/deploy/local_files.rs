//! Carries a copy's local files over to the copy that replaces it.
//!
//! They are hard-linked into the staged copy just before the swap, so the skill is never without
//! them, and they never enter the store. Whatever is written to them between the linking and the
//! swap is moved over afterwards.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use super::stage::remove_entry;
use crate::folder::local::{LocalFile, dependency_folder_around};
use crate::folder::scan::scan_copy;
use crate::object::{Node, TreeId, TreePath};
use crate::platform::conventions::PathText as _;
use crate::platform::files::{self, is_mount_point, open_file};
use crate::platform::{FileKind, FileMode, FileStat};
use crate::skill::secrets;
use crate::store::durable::{self, Place};
use crate::store::{Files, Hashing, Store};
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;

/// Checks that the tree `incoming` leaves room for the `local` files of the copy that it replaces,
/// or has just the same content at their paths. `see` reads one of them, given what is
/// expected there.
///
/// If the copy is the tree `unedited`, then that tree's filled-in credentials files and dependency
/// folders are added to `local` where `incoming` lacks them. They came from a folder of the user's,
/// and the skill would stop working without them.
pub(super) fn plan_local_files(
    store: &Store,
    local: &mut Vec<LocalFile>,
    unedited: Option<TreeId>,
    incoming: TreeId,
    see: impl Fn(&TreePath, Option<Node>) -> Result<Option<Node>>,
) -> Result<()> {
    let mut needed = match unedited {
        Some(tree) => credentials_and_dependencies(store, tree)?,
        None => Files::new(),
    };
    needed.retain(|path, _| local.iter().all(|file| file.path != *path));
    if local.is_empty() && needed.is_empty() {
        return Ok(());
    }

    // If the tree is still to be fetched, a local file wins over any file that it collides with.
    let Ok(incoming_files) = store.files(incoming) else {
        return Ok(());
    };
    let colliding_file = |path: &TreePath| {
        incoming_files
            .keys()
            .find(|file| path.contains(file) || file.contains(path))
    };
    for LocalFile { path, .. } in local.iter() {
        let is_template =
            incoming_files.contains_key(path) && secrets::may_be_credentials_file(path);
        if let Some(file) = colliding_file(path)
            && !is_template
            && let new = store.node_at(incoming, path)?
            && see(path, new)? != new
        {
            return Err(Error::invalid(
                format!("its local `{path}` is in the way of `{file}`, which the new version has"),
                format!("move `{path}` out of it, then run `skillstow sync`"),
            ));
        }
    }

    for (path, node) in needed {
        if colliding_file(&path).is_none() {
            local.retain(|file| !path.contains(&file.path));
            local.push(LocalFile {
                path,
                stands_for: Some(node),
            });
        }
    }
    Ok(())
}

/// Returns the dependency folders and the filled-in credentials files in `tree`.
fn credentials_and_dependencies(store: &Store, tree: TreeId) -> Result<Files> {
    let mut found = Files::new();
    for (path, node) in store.files(tree).unwrap_or_default() {
        if let Some(folder) = dependency_folder_around(&path) {
            if !found.contains_key(&folder)
                && let Some(node) = store.node_at(tree, &folder)?
            {
                found.insert(folder, node);
            }
        } else if secrets::may_be_credentials_file(&path)
            && let Some((blob, _)) = node.as_file()
            && store
                .blob(blob)
                .is_ok_and(|bytes| secrets::holds_credentials(&path, &bytes))
        {
            found.insert(path, node);
        }
    }
    Ok(found)
}

/// Gives the folder `to` those local files of the copy `from`, which was written as `tree`, that it
/// has room for. This is for copies outside any target.
pub(crate) fn share_local_files(store: &Store, from: &Path, tree: TreeId, to: &Path) -> Result<()> {
    let old = durable::open_folder(from).with_path("open", from)?;
    let new = durable::open_folder(to).with_path("open", to)?;
    let place = Place {
        folder: &old,
        name: ".".as_ref(),
    };
    let Some(found) = scan_copy(store, place, from, Some(tree), &mut Hashing)? else {
        return Ok(());
    };
    let mut paths: Vec<_> = found.local.into_iter().map(|file| file.path).collect();
    paths.retain(|path| !new.exists(path) || secrets::may_be_credentials_file(path));
    if paths.is_empty() {
        return Ok(());
    }
    link_local_files(&old, &new, &paths).with_path("keep the local files of", from)
}

/// Makes each of `paths` in the copy `from` appear in the staged copy `to` as well, durably.
pub(super) fn link_local_files(from: &Dir, to: &Dir, paths: &[TreePath]) -> io::Result<()> {
    let mut linker = Linker {
        from,
        to,
        written: Vec::new(),
    };
    for path in paths {
        let path = path.as_ref();
        if if_found(from.symlink_metadata(path))?.is_none() {
            continue;
        }
        linker.create_parents(path)?;
        // An interrupted run may have left part of it.
        remove_entry(Place {
            folder: to,
            name: path,
        })?;
        linker.link(path)?;
        failpoint("local-linked")?;
    }
    durable::sync_entries("local-sync", to, &linker.written)
}

/// Hard-links files from one copy into another, and copies those that cannot be linked.
struct Linker<'a> {
    from: &'a Dir,
    to: &'a Dir,
    /// The folders and files that must be synced.
    written: Vec<PathBuf>,
}

impl Linker<'_> {
    /// Creates the folders above `path` that the new version does not have.
    fn create_parents(&mut self, path: &Path) -> io::Result<()> {
        let mut folder = PathBuf::new();
        let Some(parent) = path.parent() else {
            return Ok(());
        };
        for name in parent {
            folder.push(name);
            if !self.to.exists(&folder) {
                self.to.create_dir(&folder)?;
                let mode = FileStat::of(self.from.open_dir(&folder)?)?.mode;
                files::set_mode(self.to, &folder, mode)?;
            }
            self.written.push(folder.clone());
        }
        Ok(())
    }

    fn link(&mut self, path: &Path) -> io::Result<()> {
        // A running program may delete its files at any time.
        let Some(found) = if_found(self.from.symlink_metadata(path))? else {
            return Ok(());
        };
        if found.is_symlink() {
            files::create_symlink(self.to, path, &files::read_symlink(self.from, path)?)
        } else if found.is_dir() {
            self.link_folder(path)
        } else {
            match self.from.hard_link(path, self.to, path) {
                // Some file systems have no hard links, and Linux makes none to another user's
                // file.
                Err(_) if found.is_file() => if_found(self.copy_file(path)).map(drop),
                linked => linked,
            }
        }
    }

    fn link_folder(&mut self, path: &Path) -> io::Result<()> {
        let folder = self.from.open_dir(path)?;
        if is_mount_point(self.from, &folder)? {
            let message = format!("`{}` in it is a mount point", path.with_slashes());
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, message));
        }
        self.to.create_dir(path)?;
        // Nobody else may look in until it has its own permissions, which may forbid writing.
        files::set_mode(self.to, path, FileMode::PRIVATE_FOLDER)?;
        for entry in folder.entries()? {
            self.link(&path.join(entry?.file_name()))?;
        }
        self.written.push(path.into());
        files::set_mode(self.to, path, FileStat::of(&folder)?.mode)
    }

    fn copy_file(&mut self, path: &Path) -> io::Result<()> {
        let mut original = open_file(self.from, path)?.into_std();
        let metadata = original.metadata()?;
        let mut copy = files::create_new_file(self.to, path, FileMode::PRIVATE_FILE)?.into_std();
        io::copy(&mut original, &mut copy)?;
        copy.set_modified(metadata.modified()?)?;
        files::set_file_mode(&copy, FileStat::of(&original)?.mode)?;
        self.written.push(path.into());
        Ok(())
    }
}

/// Which local files of a displaced copy are moved to the copy that is in place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LateFiles {
    /// The files that the copy in place lacks, and those that are newer than its own.
    MissingOrNewer,
    /// Only the files that it lacks. After a crash, its own may have been worked on for days.
    Missing,
}

/// Moves to `live` what was written beneath `path` in `displaced` after the linking.
pub(super) fn move_late_files(
    displaced: &Dir,
    live: &Dir,
    path: &Path,
    late: LateFiles,
) -> io::Result<()> {
    let Some(old) = stat_at(displaced, path)? else {
        return Ok(());
    };
    let is_folder = |stat: FileStat| stat.kind == FileKind::Folder;
    let is_moved = match stat_at(live, path)? {
        None => true,
        Some(new) if is_folder(old) && is_folder(new) => {
            for entry in displaced.read_dir(path)?.collect::<io::Result<Vec<_>>>()? {
                move_late_files(displaced, live, &path.join(entry.file_name()), late)?;
            }
            false
        }
        Some(new) => {
            late == LateFiles::MissingOrNewer
                && !is_folder(old)
                && !is_folder(new)
                && old.id != new.id
                && old.modified > new.modified
        }
    };
    if is_moved {
        let parent = Path::new(".").join(path.parent().unwrap_or(path));
        live.create_dir_all(&parent)?;
        durable::retry_if_busy(|| displaced.rename(path, live, path))?;
        durable::sync_entry("local-sync", live, parent)?;
    }
    Ok(())
}

fn stat_at(folder: &Dir, path: &Path) -> io::Result<Option<FileStat>> {
    if_found(FileStat::at(folder, path))
}
