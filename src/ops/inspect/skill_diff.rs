//! Compares two stored versions of a skill, file by file.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::curate::{SkillChange, SkillSummary};
use crate::folder::compare::{Detail, FileChange, Version};
use crate::home::Home;
use crate::object::TreeId;
use crate::skill::{Requests, SkillId};
use crate::util::error::Result;
use crate::util::path::RealPath;

/// How two versions of one skill differ.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SkillDiff {
    pub(crate) skill: SkillId,
    pub(crate) before: Option<TreeId>,
    pub(crate) after: Option<TreeId>,
    /// The target, if this compares an edited copy with what was deployed.
    pub(crate) target: Option<RealPath>,
    /// What the later version asks for, and the earlier did not.
    pub(crate) requests: Requests,
    pub(crate) files: Vec<FileChange>,
}

/// How many lines a diff adds and removes.
#[derive(Clone, Copy, Default)]
pub(crate) struct LineCounts {
    pub(crate) added: usize,
    pub(crate) removed: usize,
}

impl SkillDiff {
    pub(crate) fn line_counts(&self) -> LineCounts {
        let mut counts = LineCounts::default();
        for patch in self.files.iter().filter_map(|file| file.patch.as_ref()) {
            for line in patch.lines() {
                if line.starts_with('+') {
                    counts.added += 1;
                } else if line.starts_with('-') {
                    counts.removed += 1;
                }
            }
        }
        counts
    }
}

/// Returns the diff of each of `changes` whose accepted tree, or else pending tree, has changed.
pub(crate) fn diff_changes(home: &Home, changes: Vec<&SkillChange>) -> Result<Vec<SkillDiff>> {
    let tree = |side: &Option<SkillSummary>| {
        side.as_ref()
            .and_then(|side| side.accepted.or(side.pending))
    };
    let differing = changes
        .into_par_iter()
        .filter(|change| tree(&change.before) != tree(&change.after));
    differing
        .map(|change| {
            diff_trees(
                home,
                &change.skill,
                tree(&change.before),
                tree(&change.after),
            )
        })
        .collect()
}

/// Compares two trees of `skill`. `None` stands for an empty one.
pub(crate) fn diff_trees(
    home: &Home,
    skill: &SkillId,
    before: Option<TreeId>,
    after: Option<TreeId>,
) -> Result<SkillDiff> {
    let files = Version::stored(&home.store, before)?
        .changes_to(&Version::stored(&home.store, after)?, Detail::Patches)?;
    Ok(SkillDiff {
        skill: skill.clone(),
        before,
        after,
        target: None,
        requests: Requests::added(&home.store, before, after)?,
        files,
    })
}
