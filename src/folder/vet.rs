//! Checks that a tree from elsewhere is one that the intake rule could have made.

use std::collections::HashSet;

use super::intake::{Limits, Verdict};
use super::names::{MAX_NAME_BYTES, collision_key, composed, is_excluded};
use crate::object::{Name, Node, TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, manifest_of};
use crate::store::Store;
use crate::util::error::Result;

/// Checks a skill's tree. The outer error is the store's. The walk ends at a limit, however often
/// the tree repeats its own folders.
pub(crate) fn vet(store: &Store, tree: TreeId, limits: &Limits) -> Result<Verdict<()>> {
    if manifest_of(&store.tree(tree)?).is_none() {
        return Ok(Err(Finding::error(
            RuleId::Unreadable,
            &TreePath::default(),
            "it has no `SKILL.md`",
        )));
    }
    vet_folder(store, tree, limits)
}

/// Like [`vet`], for a folder that need not be a skill.
pub(crate) fn vet_folder(store: &Store, tree: TreeId, limits: &Limits) -> Result<Verdict<()>> {
    let refuse = |rule, path: &TreePath, why: &str| Ok(Err(Finding::error(rule, path, why)));
    let mut totals = Totals::default();
    let mut pending = vec![(TreePath::default(), tree, 1)];
    while let Some((folder, id, depth)) = pending.pop() {
        let tree = store.tree(id)?;
        if tree.entries.is_empty() {
            return refuse(RuleId::InvalidFileName, &folder, "it is an empty folder");
        }
        let mut keys = HashSet::new();
        for (name, node) in tree.entries {
            let path = folder.join(&name);
            let Some(text) = allowed_name(&name) else {
                return refuse(
                    RuleId::InvalidFileName,
                    &path,
                    "no skill may hold this name",
                );
            };
            if !keys.insert(collision_key(text)) {
                let why = "it would be the same file as another on macOS or Windows";
                return refuse(RuleId::NameCollision, &path, why);
            }

            match node {
                Node::Link(_) => {
                    return refuse(
                        RuleId::SpecialFile,
                        &path,
                        "it is a link; put the file itself there",
                    );
                }
                Node::File { blob, size } | Node::Executable { blob, size } => {
                    if store.blob_size(blob)? != size {
                        return refuse(
                            RuleId::Unreadable,
                            &path,
                            "its size is not what its folder says",
                        );
                    }
                    totals.files += 1;
                    totals.bytes = totals.bytes.saturating_add(size);
                    totals.largest_file = totals.largest_file.max(size);
                }
                Node::Folder(child) => {
                    pending.push((path.clone(), child, depth + 1));
                    totals.folders += 1;
                }
            }
            if let Some(limit) = totals.exceeded_limit(depth, limits) {
                let why = format!("this takes the skill over the limit `{limit}`");
                return refuse(RuleId::OverLimit, &path, &why);
            }
        }
    }
    Ok(Ok(()))
}

/// Returns `name` as text, or `None` if intake would have refused, changed or left it out.
fn allowed_name(name: &Name) -> Option<&str> {
    let text = name.to_str()?;
    let is_allowed = composed(text) == text
        && !text.contains('\\')
        && text.len() <= MAX_NAME_BYTES
        && !is_excluded(name);
    is_allowed.then_some(text)
}

/// What the walk has counted so far.
#[derive(Default)]
struct Totals {
    files: usize,
    folders: usize,
    bytes: u64,
    largest_file: u64,
}

impl Totals {
    /// Returns the name of the first limit that is exceeded, with the walk at `depth`.
    fn exceeded_limit(&self, depth: usize, limits: &Limits) -> Option<&'static str> {
        if self.files.max(self.folders) > limits.skill_files {
            Some("skill-files")
        } else if self.bytes > limits.skill_size {
            Some("skill-size")
        } else if self.largest_file > limits.file_size {
            Some("file-size")
        } else if depth > limits.skill_depth {
            Some("skill-depth")
        } else {
            None
        }
    }
}
