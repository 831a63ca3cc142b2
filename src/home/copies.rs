//! The home's own copies of skills, for agents that are only told a path. Each is hashed whenever it
//! is named, so none needs syncing and none is trusted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Home;
use crate::base::error::{IoContext as _, Result, if_found};
use crate::base::notice::Notices;
use crate::folder::checkout::{Manifests, check_out};
use crate::folder::scan::scan;
use crate::object::{Node, TreeId};
use crate::render;
use crate::skill::SkillId;
use crate::store::Hashing;
use crate::store::durable::{Place, open_folder, random_token};

/// Where copies go that someone has changed.
const EDITED: &str = "edited";

/// What is at `path`, without litter.
fn found_at(path: &Path) -> Result<Option<Node>> {
    let (parent, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    let Some(folder) = if_found(open_folder(parent)).at("open", parent)? else { return Ok(None) };
    Ok(scan(Place { folder: &folder, name: name.as_ref() }, path, &mut Hashing)?
        .map(|found| found.content.significant()))
}

impl Home {
    /// It depends on nothing else, so every version has its own.
    pub(super) fn copy_path(&self, id: &SkillId, canonical: TreeId) -> PathBuf {
        self.store.layout().copies().join(canonical.to_string()).join(id.as_str())
    }

    /// Makes sure that the folder of `canonical` holds exactly `rendered`. A dry run only names it.
    pub(super) fn verified_copy(
        &self,
        id: &SkillId,
        [canonical, rendered]: [TreeId; 2],
        notices: &mut Notices,
    ) -> Result<PathBuf> {
        let (layout, path, wanted) =
            (self.store.layout(), self.copy_path(id, canonical), Node::Folder(rendered));
        let found = found_at(&path)?;
        if found == Some(wanted) || layout.is_read_only() {
            return Ok(path);
        }
        let parent = path.parent().unwrap_or(&path);
        layout.create_private(parent)?;
        let staged = tempfile::tempdir_in(parent).at("create a folder in", parent)?;
        let place = Place {
            folder: &open_folder(staged.path()).at("open", staged.path())?,
            name: id.as_str().as_ref(),
        };
        check_out(&self.store, &wanted.into(), &[place], Manifests::Named)?;
        if found.is_some() {
            let aside = layout.copies().join(EDITED).join(format!("{id}-{:.8}", random_token()?));
            layout.create_private(&layout.copies().join(EDITED))?;
            if_found(fs_err::rename(&path, &aside))?;
            notices.warn(
                "edited-copy",
                format!(
                    "the served copy of `{id}` had been changed, and is now at `{}`",
                    aside.display()
                ),
            );
        }
        match fs_err::rename(staged.path().join(id.as_str()), &path) {
            // Another turn may have been first.
            Err(error) if found_at(&path)? != Some(wanted) => Err(error.into()),
            _ => Ok(path),
        }
    }

    /// The copies of trees other than `kept`, unless someone has changed them.
    pub(super) fn spare_copies(
        &self,
        kept: impl FnOnce() -> Result<BTreeSet<TreeId>>,
    ) -> Result<Vec<PathBuf>> {
        let Some(folders) = if_found(fs_err::read_dir(self.store.layout().copies()))? else {
            return Ok(Vec::new());
        };
        let (kept, mut spare) = (kept()?, Vec::new());
        for folder in folders.flatten() {
            let tree = folder.file_name().to_str().and_then(|name| name.parse::<TreeId>().ok());
            let Some(tree) = tree.filter(|tree| !kept.contains(tree)) else { continue };
            for copy in fs_err::read_dir(folder.path())?.flatten() {
                let alias = copy
                    .file_name()
                    .to_str()
                    .and_then(|id| render::alias(&self.store, tree, &id.parse().ok()?).ok());
                let found = found_at(&copy.path())?.and_then(Node::as_folder);
                spare.extend(
                    found
                        .filter(|found| *found == tree || Some(*found) == alias)
                        .map(|_| copy.path()),
                );
            }
        }
        Ok(spare)
    }
}

pub(super) fn remove(copy: &Path) -> Result<()> {
    if_found(fs_err::remove_dir_all(copy))?;
    // It stays if the tree has a copy under another id.
    let _ = copy.parent().map(fs_err::remove_dir);
    Ok(())
}
