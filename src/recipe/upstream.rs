//! Merges the changes between two of upstream's commits into a project's files.

use std::collections::BTreeMap;

use super::file::File;
use super::interpreter::Interpreter;
use super::worktree::Worktree;
use crate::curate::overlay::text::merge_text;
use crate::object::TreePath;
use crate::project::{LOCK, Lock, Original, Sides};
use crate::util::diff::Diff;
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::merge3::{Merge3, Side};

/// The files that differ between two commits, as each commit has them.
pub(crate) type CommitDiff = Diff<BTreeMap<TreePath, File>>;

impl Interpreter<'_> {
    /// Makes the changes of `diff` in the project, file by file. Returns the paths where they
    /// conflict with what is there.
    pub(super) fn bring_in(&mut self, diff: &CommitDiff) -> Result<Vec<TreePath>> {
        let path = TreePath::parse(LOCK)?;
        if !diff.before.contains_key(&path) && !diff.after.contains_key(&path) {
            return merge(&mut self.tree, diff);
        }

        // The fork's own recipes are no part of upstream's lock, so they stay out of the merge.
        let base = parse_lock(diff.before.get(&path))?;
        let recipes = std::mem::take(&mut self.project.lock.recipes);
        let (shared, own): (BTreeMap<_, _>, _) = recipes
            .into_iter()
            .partition(|(id, _)| base.recipes.contains_key(id));
        self.project.lock.recipes = shared;
        self.records.made_lock = base.original.node.is_none();
        self.write_lock()?;

        let conflicts = merge(&mut self.tree, diff)?;
        self.project.lock = parse_lock(self.tree.read(&path)?.as_ref())?;
        self.project.lock.recipes.extend(own);
        self.records.made_lock = !diff.after.contains_key(&path);
        Ok(conflicts)
    }
}

/// Makes the changes of `diff` in `tree`, and returns the paths where they conflict.
pub(super) fn merge(tree: &mut Worktree, diff: &CommitDiff) -> Result<Vec<TreePath>> {
    let Diff {
        before: old,
        after: new,
    } = diff;
    let mut conflicts = Vec::new();
    // Deletions go first, since a folder may be giving way to a file.
    for path in old
        .keys()
        .filter(|path| !new.contains_key(path))
        .chain(new.keys())
    {
        let ours = tree.read(path)?;
        let files = Merge3::new(old.get(path), ours.as_ref(), new.get(path));
        let nodes = files.map(|file| file.map(File::node));
        if nodes.ours == nodes.theirs {
            continue;
        }
        if nodes.ours == nodes.base {
            tree.write(path, files.theirs.map(|file| file.clone().over(files.ours)))?;
        } else if let Some(merged) = merge_file(files) {
            tree.write(path, Some(merged.over(files.ours)))?;
        } else {
            conflicts.push(path.clone());
        }
    }
    Ok(conflicts)
}

/// Merges a file that is text on every side. Returns `None` for any other, and for a conflict.
fn merge_file(files: Merge3<Option<&File>>) -> Option<File> {
    let files = files.map(|file| file.filter(|file| file.is_text()));
    let files = Merge3::new(files.base?, files.ours?, files.theirs?);
    let merged = merge_text(files.map(|file| file.bytes.as_slice()), None);
    let mode = *files.map(|file| file.mode).resolve_preferring(Side::Theirs);
    merged.is_clean.then_some(File {
        bytes: merged.bytes,
        mode,
    })
}

fn parse_lock(file: Option<&File>) -> Result<Lock> {
    let original = file.map(|file| Original {
        raw: None,
        text: Text::decode(&file.bytes).text.into(),
        node: Some(file.node()),
    });
    Lock::parse(original.unwrap_or_default(), Sides::Refuse, || None)
}
