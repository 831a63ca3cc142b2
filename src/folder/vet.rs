//! Checking that a tree from elsewhere is one that the intake rule could have made.

use std::collections::HashSet;

use super::intake::{Limits, Verdict};
use super::names::{collision_key, composed, is_excluded};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::{Finding, manifest_of};
use crate::store::Store;
use crate::util::error::Result;

/// The outer error is the store's. The walk ends at a limit, however the tree multiplies itself.
pub(crate) fn vet(store: &Store, tree: TreeId, limits: &Limits) -> Result<Verdict<()>> {
    if manifest_of(&store.tree(tree)?).is_none() {
        return Ok(Err(Finding::error("unreadable", &TreePath::default(), "it has no `SKILL.md`")));
    }
    vet_folder(store, tree, limits)
}

/// Like [`vet`], for a folder that need not be a skill.
pub(crate) fn vet_folder(store: &Store, tree: TreeId, limits: &Limits) -> Result<Verdict<()>> {
    let (mut files, mut folders, mut bytes) = (0, 0, 0_u64);
    let mut pending = vec![(TreePath::default(), tree, 1)];
    while let Some((folder, id, depth)) = pending.pop() {
        let tree = store.tree(id)?;
        let refuse = |rule, path: &TreePath, why: &str| Ok(Err(Finding::error(rule, path, why)));
        if tree.entries.is_empty() {
            return refuse("invalid-file-name", &folder, "it is an empty folder");
        }
        let mut keys = HashSet::new();
        for (name, node) in tree.entries {
            let path = folder.join(&name);
            let is_fit = |text: &&str| {
                composed(text) == *text
                    && !text.contains('\\')
                    && text.len() <= 255
                    && !is_excluded(&name)
            };
            let Some(text) = name.to_str().filter(is_fit) else {
                return refuse("invalid-file-name", &path, "no skill may hold this name");
            };
            if !keys.insert(collision_key(text)) {
                return refuse(
                    "name-collision",
                    &path,
                    "it would be the same file as another on macOS or Windows",
                );
            }
            let size = match node {
                Node::Link(_) => {
                    return refuse(
                        "special-file",
                        &path,
                        "it is a link; put the file itself there",
                    );
                }
                Node::File { blob, size } | Node::Executable { blob, size }
                    if store.blob_size(blob)? != size =>
                {
                    return refuse("unreadable", &path, "its size is not what its folder says");
                }
                Node::File { size, .. } | Node::Executable { size, .. } => size,
                Node::Folder(child) => {
                    pending.push((path.clone(), child, depth + 1));
                    folders += 1;
                    0
                }
            };
            files += usize::from(node.as_file().is_some());
            bytes = bytes.saturating_add(size);
            let exceeded = [
                ("skill-files", files.max(folders) > limits.skill_files),
                ("skill-size", bytes > limits.skill_size),
                ("file-size", size > limits.file_size),
                ("skill-depth", depth > limits.skill_depth),
            ];
            if let Some((limit, _)) = exceeded.iter().find(|(_, is_exceeded)| *is_exceeded) {
                return refuse(
                    "over-limit",
                    &path,
                    &format!("this takes the skill over the limit `{limit}`"),
                );
            }
        }
    }
    Ok(Ok(()))
}
