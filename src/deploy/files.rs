//! Plans changes to plain files and folders, such as a lock or a pool. They have no receipt, so the
//! caller says what it expects to find.

use std::collections::HashMap;

use super::plan::{DirPlan, OnConflict, PlannedStep, PlannedSwap, SkipReason};
use super::receipt::Owners;
use super::view::{Caching, OnDisk, View};
use crate::folder::Content;
use crate::folder::local::LocalFile;
use crate::object::{Node, TreeId, TreePath};
use crate::platform::FileMode;
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// Builds the plan for one folder of plain files. Look with [`Files::see`], add steps with
/// [`Files::put`], and end with [`Files::into_plan`].
pub(crate) struct Files<'a> {
    store: &'a Store,
    /// The paths that are skills, each with the tree that was written there.
    skills: HashMap<TreePath, Option<TreeId>>,
    view: View,
    plan: DirPlan,
}

impl<'a> Files<'a> {
    pub(crate) fn open(store: &'a Store, root: &RealPath, caching: Caching) -> Result<Self> {
        let view = View::open(root, caching)?;
        Ok(Self {
            store,
            skills: HashMap::new(),
            plan: DirPlan::of_target(&view, Owners::new()),
            view,
        })
    }

    /// Returns what is at `path`, without litter.
    pub(crate) fn see(&self, path: &TreePath) -> Result<Option<Node>> {
        let seen = self.look(path)?;
        match seen.as_ref().and_then(|seen| seen.special.as_ref()) {
            Some(special) => Err(Error::invalid(
                format!("`{path}/{special}` is a mount point, socket, pipe or device"),
                "unmount or remove that",
            )),
            None => Ok(seen.map(|seen| seen.content)),
        }
    }

    /// Declares that `path` is the folder of a skill which was written as `tree`. Its local files
    /// then count as no edit, and stay when it is replaced.
    pub(crate) fn expect_skill(&mut self, path: TreePath, tree: Option<TreeId>) {
        self.skills.insert(path, tree);
    }

    /// The local files in the skill at `path`.
    pub(crate) fn local_files(&self, path: &TreePath) -> Result<Vec<LocalFile>> {
        Ok(self.look(path)?.map(|seen| seen.local).unwrap_or_default())
    }

    fn look(&self, path: &TreePath) -> Result<Option<OnDisk>> {
        match self.skills.get(path) {
            Some(tree) => self.view.see_copy(self.store, path, tree.as_slice()),
            None => self.view.see(path),
        }
    }

    /// Plans putting `node` at `path`. Returns false, and plans nothing, if what is there is
    /// neither that nor `expected`.
    pub(crate) fn put(
        &mut self,
        path: TreePath,
        expected: Option<Node>,
        node: Option<Node>,
    ) -> Result<bool> {
        self.swap(path, expected, node, OnConflict::Skip)
    }

    /// Plans putting `node` in place of a person's edit, which the plan names and `undo` restores.
    pub(crate) fn overwrite(&mut self, path: TreePath, node: Option<Node>) -> Result<bool> {
        self.swap(path, None, node, OnConflict::Displace)
    }

    fn swap(
        &mut self,
        path: TreePath,
        expected: Option<Node>,
        node: Option<Node>,
        on_conflict: OnConflict,
    ) -> Result<bool> {
        let seen = self.look(&path)?;
        let found = seen.as_ref().map(|seen| seen.content);
        if found == node {
            return Ok(true);
        }
        let mut above = path
            .as_ref()
            .ancestors()
            .skip(1)
            .map(|above| self.view.root.join(above));
        if let Some(link) = above.find(|above| above.is_symlink()) {
            let message = format!(
                "`{}` is a link, and `{path}` would be written through it",
                link.display()
            );
            return Err(Error::invalid(message, "replace the link with a folder"));
        }
        let conflict = (found != expected).then_some(SkipReason::Drifted);
        let old_mode = match fs_err::symlink_metadata(self.view.root.join(&path)) {
            Ok(old) if old.is_file() => Some(FileMode::from(&old).bits()),
            _ => None,
        };
        let put = node.map(|node| Content::replacing(node, old_mode));
        let Ok(swap) = PlannedSwap::new(seen.as_ref(), put, conflict, on_conflict) else {
            return Ok(false);
        };
        self.plan.steps.push(PlannedStep {
            path,
            action: swap.action(),
            swap: Some(swap),
            entry: None,
        });
        Ok(true)
    }

    pub(crate) fn into_plan(mut self) -> DirPlan {
        self.view.save_stat_cache();
        self.plan
    }
}
