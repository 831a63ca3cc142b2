//! Plans changes to plain files and folders, such as a lock or a pool. They have no receipt, so the
//! caller says what it expects to find.

use std::collections::HashMap;

use super::plan::{DirPlan, OnConflict, PlannedStep, PlannedSwap, SkipReason};
use super::receipt::Owners;
use super::view::{Caching, OnDisk, View};
use crate::folder::executable_list::{EXECUTABLE_LIST, draft_list, is_our_list};
use crate::folder::local::LocalFile;
use crate::folder::{Content, ExecuteBits};
use crate::object::{Name, Node, TreeId, TreePath};
use crate::platform::FileMode;
use crate::platform::conventions::PathText as _;
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// Builds the plan for one folder of plain files. Look with [`FilePlanner::see`], add steps with
/// [`FilePlanner::put`], and end with [`FilePlanner::into_plan`].
pub(crate) struct FilePlanner<'a> {
    store: &'a Store,
    /// The paths that are skills, each with the tree that was written there.
    skills: HashMap<TreePath, Option<TreeId>>,
    view: View,
    plan: DirPlan,
}

impl<'a> FilePlanner<'a> {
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
        let seen = self.read(path, None)?;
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
        Ok(self
            .read(path, None)?
            .map(|seen| seen.local)
            .unwrap_or_default())
    }

    /// Returns the execute bits with which `path` is read.
    pub(crate) fn execute_bits(&self, path: &TreePath) -> Result<ExecuteBits> {
        Ok(self
            .read(path, None)?
            .map(|seen| seen.bits)
            .unwrap_or_default())
    }

    /// Plans the list of executable files in `folder`, which will hold `trees`. A file of that name
    /// that someone else has written stays.
    pub(crate) fn put_executable_list(
        &mut self,
        folder: &TreePath,
        trees: &[(TreePath, TreeId)],
    ) -> Result<()> {
        let path = folder.join(&Name::new(EXECUTABLE_LIST)?);
        if fs_err::read(self.view.root.join(&path)).is_ok_and(|bytes| !is_our_list(&bytes)) {
            return Ok(());
        }
        let current = self.see(&path)?;
        self.put(path, current, draft_list(self.store, trees)?)?;
        Ok(())
    }

    fn read(&self, path: &TreePath, expected: Option<Node>) -> Result<Option<OnDisk>> {
        match self.skills.get(path) {
            Some(tree) => self.view.see_copy(self.store, path, tree.as_slice()),
            None => self.view.see(self.store, path, expected),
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
        let seen = self.read(&path, expected.or(node))?;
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
                link.with_slashes()
            );
            return Err(Error::invalid(message, "replace the link with a folder"));
        }
        let conflict = (found != expected).then_some(SkipReason::Drifted);
        let old_mode = self.view.mode_of_file(&path).map(FileMode::bits);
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

    /// Keeps what reading has found, for a caller that plans nothing.
    pub(crate) fn save_stat_cache(mut self) {
        self.view.save_stat_cache();
    }

    pub(crate) fn into_plan(mut self) -> DirPlan {
        self.view.save_stat_cache();
        self.plan
    }
}
