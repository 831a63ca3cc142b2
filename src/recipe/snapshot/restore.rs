//! Works out what takes a project back to a snapshot. The deployer then writes the files.

use std::collections::{BTreeMap, BTreeSet};

use super::contents::{Difference, Entry, WorktreeSnapshot};
use super::snapshotter::Snapshotter;
use crate::folder::scan::scan;
use crate::folder::{Content, ExecuteBits, STATE_FOLDER};
use crate::object::TreePath;
use crate::platform::files::set_mode;
use crate::platform::{FileMode, FileStat};
use crate::recipe::paths::ancestors;
use crate::store::Hashing;
use crate::store::durable::Place;
use crate::util::diff::Diff;
use crate::util::error::{IoContext as _, Result};

/// Which of the files that differ from a snapshot are to be restored.
pub(crate) enum Scope {
    Everything,
    Only(BTreeSet<TreePath>),
}

impl Scope {
    fn includes(&self, path: &TreePath) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(paths) => paths.contains(path),
        }
    }
}

/// The content of each changed path in the snapshot and now.
type ContentChanges = BTreeMap<TreePath, Diff<Option<Content>>>;

impl Snapshotter<'_> {
    /// Returns the changes since `earlier`. A new folder stands for all that is in it, so that it
    /// goes when they are reverted.
    pub(crate) fn changes_since(
        &self,
        earlier: &WorktreeSnapshot,
        scope: &Scope,
    ) -> Result<ContentChanges> {
        let content = |entry: Entry| Content::replacing(entry.node, Some(entry.mode));
        let mut changes = BTreeMap::new();
        for Difference {
            path,
            before,
            after,
        } in self.compare(earlier)?.restorable
        {
            if scope.includes(&path) {
                changes.insert(path, Diff::new(before.map(content), after.map(content)));
            }
        }
        if !changes.is_empty() {
            self.collapse_new_folders(earlier, &mut changes)?;
        }
        Ok(changes)
    }

    /// Replaces the changes within each new folder by one change of that folder.
    fn collapse_new_folders(
        &self,
        earlier: &WorktreeSnapshot,
        changes: &mut ContentChanges,
    ) -> Result<()> {
        let mut old_folders: BTreeSet<_> = earlier.paths().flat_map(ancestors).collect();
        old_folders.extend(earlier.metadata.folders.iter().cloned());
        old_folders.insert(TreePath::parse(STATE_FOLDER)?);
        let new_folders: BTreeSet<_> = changes
            .keys()
            .filter_map(|path| ancestors(path).find(|above| !old_folders.contains(above)))
            .collect();

        for folder in new_folders {
            let place = Place {
                folder: &self.folder,
                name: folder.as_ref(),
            };
            let Some(found) = scan(
                place,
                &self.root.join(&folder),
                &ExecuteBits::default(),
                &mut Hashing,
            )?
            else {
                continue;
            };
            // The folder may have been there all along, with files that git ignores.
            let is_all_new = found.special.is_empty()
                && found
                    .files
                    .keys()
                    .all(|path| changes.contains_key(&folder.join_path(path)));
            if is_all_new {
                let before = changes.remove(&folder).and_then(|change| change.before);
                changes.retain(|path, _| !folder.contains(path));
                changes.insert(folder, Diff::new(before, Some(found.content)));
            }
        }
        Ok(())
    }

    /// Restores what is not the content of a file: permissions, and which named folders exist.
    pub(crate) fn restore_layout(&self, earlier: &WorktreeSnapshot, scope: &Scope) -> Result<()> {
        let now = self.snapshot_again(earlier)?;
        for Difference {
            path,
            before,
            after,
        } in earlier.differences(&now)
        {
            if let (Some(old), Some(new)) = (before, after)
                && old.node == new.node
                && scope.includes(&path)
            {
                self.set_permissions(&path, old.mode)?;
            }
        }

        let old = &earlier.metadata.folders;
        let new = &now.metadata.folders;
        for folder in new.iter().rev().filter(|folder| !old.contains(*folder)) {
            // A folder that is not empty holds someone else's files, and stays.
            let _ = self.folder.remove_dir(folder);
        }
        for folder in old.difference(new) {
            self.folder
                .create_dir_all(folder)
                .with_path("create", self.root.join(folder))?;
        }

        for (folder, old_mode) in earlier.metadata.folder_modes.iter().rev() {
            let stat =
                FileStat::at(&self.folder, folder).with_path("read", self.root.join(folder))?;
            let current = stat.mode.bits();
            // Where later work is kept, a folder that has been made private stays so.
            let mode = match scope {
                Scope::Everything => *old_mode,
                Scope::Only(_) => old_mode & current,
            };
            if self.is_folder(folder) && current != mode {
                self.set_permissions(folder, mode)?;
            }
        }
        Ok(())
    }

    fn set_permissions(&self, path: &TreePath, mode: u32) -> Result<()> {
        set_mode(&self.folder, path, FileMode::from_bits(mode))
            .with_path("write", self.root.join(path))
    }
}
