//! Defines the form in which the interpreter takes a skill.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::directive::Step;
use super::file::File;
use crate::object::TreePath;
use crate::project::Applied;
use crate::skill::SkillId;
use crate::store::Files;

/// One version of a skill, parsed and with everything fetched that its steps need.
pub(crate) struct RecipeSkill {
    pub(crate) id: SkillId,
    /// The entry that the project's lock gets once the skill is applied.
    pub(crate) entry: Applied,
    pub(crate) steps: Vec<Step>,
    pub(crate) files: Files,
    /// The files that its `nc:copy` blocks take from git branches, by the line of the block.
    pub(crate) fetched: BTreeMap<usize, BTreeMap<TreePath, File>>,
    /// A copy of the skill on disk, where its commands find its files.
    pub(crate) folder: PathBuf,
}

impl RecipeSkill {
    /// Whether `entry` pins the same tree and the same commits of branches as this skill has.
    pub(super) fn is_version_of(&self, entry: &Applied) -> bool {
        entry.tree == self.entry.tree && entry.branches == self.entry.branches
    }
}
