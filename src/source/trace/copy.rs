//! Describes the copy whose base is to be found.

use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::source::importers::Installer;
use crate::source::recorded::RecordedHash;

/// An adopted skill, and all that is known of where it came from.
pub(crate) struct AdoptedCopy<'a> {
    pub(crate) copy: TreeId,
    /// The copy's id. The source may have renamed the skill since.
    pub(crate) id: &'a SkillId,
    /// The skill's folder in the source.
    pub(crate) path: &'a TreePath,
    /// The tree that the source has at `path` now.
    pub(crate) current: TreeId,
    /// The tool that installed the copy, if any did.
    pub(crate) tool: Option<Installer>,
    /// The hash that the tool recorded then.
    pub(crate) recorded: Option<RecordedHash>,
    /// The local files that lie in the copy's folder, and are not in its tree.
    pub(crate) left_out: &'a [TreePath],
}

impl AdoptedCopy<'_> {
    /// Whether adopting has left out the file at `path` as local.
    pub(super) fn is_left_out(&self, path: &TreePath) -> bool {
        self.left_out.iter().any(|local| local.contains(path))
    }
}
