//! Takes the variants of a skill out of its tree, and puts them back.

use std::collections::BTreeMap;

use crate::object::{Node, TreeId};
use crate::skill::{VariantFile, VariantName};
use crate::store::{Files, Store};
use crate::util::error::Result;

/// A skill's tree, taken apart into one whole skill for each variant.
#[derive(Clone)]
pub(crate) struct Variants {
    pub(crate) generic: TreeId,
    /// Only the variants that differ from the generic skill.
    pub(crate) others: BTreeMap<VariantName, TreeId>,
}

impl Variants {
    pub(crate) fn of(store: &Store, tree: TreeId) -> Result<Self> {
        let mut generic = Files::new();
        let mut differences = BTreeMap::<_, Vec<_>>::new();
        for (path, node) in store.files(tree)? {
            match VariantFile::at(&path) {
                Some(file) => differences
                    .entry(file.variant.clone())
                    .or_default()
                    .push((file, node)),
                None => {
                    generic.insert(path, node);
                }
            }
        }
        if differences.is_empty() {
            return Ok(Self {
                generic: tree,
                others: BTreeMap::new(),
            });
        }

        let mut others = BTreeMap::new();
        for (name, differences) in differences {
            let mut files = generic.clone();
            for (file, _) in &differences {
                // A file of the variant also displaces a folder of its name, and the other way round.
                files.retain(|path, _| !path.contains(&file.path) && !file.path.contains(path));
            }
            for (file, node) in differences {
                if !file.is_absent {
                    files.insert(file.path, node);
                }
            }
            others.insert(name, store.draft_files(files));
        }
        Ok(Self {
            generic: store.draft_files(generic),
            others,
        })
    }

    /// Returns the skill for the variant `name`, which is the generic one if there is no such variant.
    pub(crate) fn tree(&self, name: &VariantName) -> TreeId {
        self.others.get(name).copied().unwrap_or(self.generic)
    }

    /// Returns the first of `wanted` that names a variant, or else the generic name.
    pub(crate) fn choose(&self, wanted: &[&str]) -> VariantName {
        for name in wanted {
            if let Some(known) = self.others.keys().find(|known| known.as_str() == *name) {
                return known.clone();
            }
        }
        VariantName::generic()
    }

    /// Returns the one tree that holds them all. This is the inverse of [`Self::of`].
    pub(crate) fn join(&self, store: &Store) -> Result<TreeId> {
        let generic = store.files(self.generic)?;
        let mut joined = generic.clone();
        for (name, tree) in &self.others {
            let files = store.files(*tree)?;
            for path in generic.keys().chain(files.keys()) {
                let node = files.get(path);
                if node == generic.get(path) {
                    continue;
                }
                let file = VariantFile {
                    variant: name.clone(),
                    path: path.clone(),
                    is_absent: node.is_none(),
                };
                let node = match node {
                    Some(node) => *node,
                    None => Node::file(store.draft_blob(b""), 0, false),
                };
                joined.insert(file.stored_path(), node);
            }
        }
        Ok(store.draft_files(joined))
    }
}
