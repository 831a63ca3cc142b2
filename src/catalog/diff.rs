//! Lists what differs between two catalogs, without entering the folders that they share.

use std::collections::BTreeSet;

use super::Catalog;
use super::layout::CatalogDir;
use crate::object::{Node, TreeId, TreePath};
use crate::skill::SkillId;
use crate::util::diff::Diff;
use crate::util::error::Result;

/// The depth of `folder/shard/key`. Anything deeper is inside a skill's tree.
const UNIT_DEPTH: usize = 3;

/// A record or a skill's tree that differs.
pub(crate) struct Difference {
    pub(crate) path: TreePath,
    pub(crate) before: Option<Node>,
    pub(crate) after: Option<Node>,
}

impl Difference {
    /// The top-level folder that the difference is in.
    pub(crate) fn dir(&self) -> Option<CatalogDir> {
        CatalogDir::locate(&self.path).map(|(dir, _)| dir)
    }

    /// The skill that the difference is about, if any.
    pub(crate) fn skill(&self) -> Option<SkillId> {
        let (dir, key) = CatalogDir::locate(&self.path)?;
        if CatalogDir::OF_SKILLS.contains(&dir) {
            key.parse().ok()
        } else {
            None
        }
    }
}

impl Catalog<'_> {
    pub(crate) fn differences(&self, after: &Self) -> Result<Vec<Difference>> {
        let mut found = Vec::new();
        let roots = Diff::new(Some(self.root()), Some(after.root()));
        self.compare(&TreePath::default(), roots, 1, &mut found)?;
        Ok(found)
    }

    fn compare(
        &self,
        path: &TreePath,
        folders: Diff<Option<TreeId>>,
        depth: usize,
        found: &mut Vec<Difference>,
    ) -> Result<()> {
        let trees = folders.try_map(|folder| match folder {
            Some(id) => self.folder(id),
            None => Ok(Default::default()),
        })?;
        let names: BTreeSet<_> = trees
            .before
            .entries
            .keys()
            .chain(trees.after.entries.keys())
            .collect();
        let is_folder_or_absent =
            |node: Option<Node>| node.is_none_or(|node| node.as_folder().is_some());
        for name in names {
            let nodes = trees.as_ref().map(|tree| tree.entries.get(name).copied());
            if !nodes.is_changed() {
                continue;
            }
            let Diff { before, after } = nodes;
            if depth < UNIT_DEPTH && is_folder_or_absent(before) && is_folder_or_absent(after) {
                let children = nodes.map(|node| node?.as_folder());
                self.compare(&path.join(name), children, depth + 1, found)?;
            } else {
                found.push(Difference {
                    path: path.join(name),
                    before,
                    after,
                });
            }
        }
        Ok(())
    }
}
