//! What differs between two catalogs, found without entering the folders that they share.

use std::collections::BTreeSet;

use super::Catalog;
use super::layout::CatalogDir;
use crate::object::{Node, TreeId, TreePath};
use crate::skill::SkillId;
use crate::util::error::Result;

/// Shelf, shard, key. What lies deeper is the inside of a skill.
const UNIT_DEPTH: usize = 3;

/// A record or a skill's tree that differs.
pub(crate) struct Difference {
    pub(crate) path: TreePath,
    pub(crate) before: Option<Node>,
    pub(crate) after: Option<Node>,
}

impl Difference {
    pub(crate) fn shelf(&self) -> Option<CatalogDir> {
        CatalogDir::locate(&self.path).map(|(shelf, _)| shelf)
    }

    pub(crate) fn skill(&self) -> Option<SkillId> {
        let (shelf, key) = CatalogDir::locate(&self.path)?;
        key.parse().ok().filter(|_| CatalogDir::OF_SKILLS.contains(&shelf))
    }
}

impl Catalog<'_> {
    pub(crate) fn differences(&self, after: &Self) -> Result<Vec<Difference>> {
        let mut found = Vec::new();
        self.compare(&TreePath::default(), [Some(self.root), Some(after.root)], 1, &mut found)?;
        Ok(found)
    }

    fn compare(
        &self,
        path: &TreePath,
        sides: [Option<TreeId>; 2],
        depth: usize,
        found: &mut Vec<Difference>,
    ) -> Result<()> {
        let [before, after] = sides
            .map(|side| side.map(|id| self.folder(id)).transpose().map(Option::unwrap_or_default));
        let (before, after) = (before?, after?);
        for name in before.entries.keys().chain(after.entries.keys()).collect::<BTreeSet<_>>() {
            let nodes = [&before, &after].map(|tree| tree.entries.get(name).copied());
            if nodes[0] == nodes[1] {
                continue;
            }
            if depth < UNIT_DEPTH && nodes.iter().flatten().all(|node| node.as_folder().is_some()) {
                self.compare(
                    &path.join(name),
                    nodes.map(|node| node?.as_folder()),
                    depth + 1,
                    found,
                )?;
            } else {
                found.push(Difference { path: path.join(name), before: nodes[0], after: nodes[1] });
            }
        }
        Ok(())
    }
}
