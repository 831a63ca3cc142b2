//! Defines what `status` reports about the targets and the copies in them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::libraries::ChangedLibrary;
use crate::catalog::TargetName;
use crate::deploy::State;
use crate::folder::compare::FileChange;
use crate::object::{SnapshotId, TreePath};
use crate::ops::editable::folders::MissingFolder;
use crate::ops::scope::Scope;
use crate::ops::share::pool::PoolStatus;
use crate::ops::share::remote::RemoteInfo;
use crate::plan::project::outputs::{Output, OutputState};
use crate::recipe::commands::recovery::UnfinishedRecipe;
use crate::skill::SkillId;
use crate::util::path::RealPath;

/// The state of all targets.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// Head, unless the catalog has no history yet.
    pub snapshot: Option<SnapshotId>,
    /// The targets of the profile and of the nearest project.
    pub targets: Vec<TargetStatus>,
    /// The skills with content that waits for a decision.
    pub pending: Vec<SkillId>,
    /// The pending skills whose overlay conflicts with the new content.
    pub conflicted: Vec<SkillId>,
    /// The editable skills whose folders have changed since the last `sync`.
    pub edited: Vec<SkillId>,
    /// The folders of editable skills that are not there, and so could not be checked.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) missing_folders: BTreeSet<MissingFolder>,
    /// The libraries whose folders have changed since they were added or updated.
    pub(crate) changed_libraries: Vec<ChangedLibrary>,
    /// An operation is under way, or was interrupted.
    pub unfinished: bool,
    /// The projects in which a recipe command is under way or was interrupted, or an upgrade waits.
    pub(crate) unfinished_recipes: Vec<UnfinishedRecipe>,
    /// The nearest project, if the current folder is in one.
    pub project: Option<ProjectStatus>,
    pub(crate) pool: Option<PoolStatus>,
    pub(crate) remotes: Vec<RemoteInfo>,
}

impl Status {
    /// Returns the skills that have an edited copy in a target of `scope`.
    pub(crate) fn edited_copies(&self, scope: Scope) -> BTreeSet<SkillId> {
        let copies = self.targets.iter().flat_map(|target| &target.skills);
        copies
            .filter(|copy| copy.state == State::Drifted && copy.pinned == (scope == Scope::Project))
            .filter_map(|copy| copy.id.parse().ok())
            .collect()
    }

    /// Returns whether everything could be checked, and `sync --force` would change no copy.
    pub fn is_clean(&self) -> bool {
        let is_project_clean = self.project.as_ref().is_none_or(|project| {
            project.problems.is_empty()
                && project
                    .outputs
                    .iter()
                    .all(|output| output.state == OutputState::Ok)
        });
        let are_targets_clean = self.targets.iter().all(|target| {
            target.problem.is_none() && target.skills.iter().all(CopyStatus::is_settled)
        });
        is_project_clean
            && are_targets_clean
            && self.edited.is_empty()
            && self.missing_folders.is_empty()
            && self.changed_libraries.is_empty()
    }
}

/// The nearest project. Its targets are among the others.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ProjectStatus {
    /// The folder of its `skillstow.toml`.
    pub path: RealPath,
    /// Why its lock cannot be deployed as it is.
    pub problems: Vec<String>,
    /// The project's stubs, and the files that go with them.
    pub(crate) outputs: Vec<Output>,
}

/// One folder that agents read.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TargetStatus {
    /// The target's folder, if it has one on this machine.
    pub path: Option<RealPath>,
    /// Agents that share a folder share one target.
    pub names: Vec<TargetName>,
    /// What is there, and what should be.
    pub skills: Vec<CopyStatus>,
    /// Why it could not be checked, and what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// One skill in one target.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CopyStatus {
    /// The name of its folder, which for a stranger's folder may be any name.
    pub id: String,
    /// How what is there compares with what is wanted.
    pub state: State,
    /// Whether the skill should be there.
    pub wanted: bool,
    /// Whether the nearest project's lock wants the skill there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    /// Why a skill that is disabled or blocked was asked for, and why it is kept out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// It is disabled or blocked, and its copy stays until the next `sync`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lingers: bool,
    /// How a drifted or foreign copy differs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileChange>,
    /// What running the skill has left in it, which is not drift.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub litter: Vec<TreePath>,
    /// The copy's files and folders that belong to this machine. They are not drift, and updates
    /// keep them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub local: Vec<TreePath>,
    /// Why it, or its files, could not be checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl CopyStatus {
    /// Returns whether the copy is healthy, or is not ours to manage.
    pub(crate) fn is_settled(&self) -> bool {
        match self.state {
            State::Healthy => true,
            State::Foreign => !self.wanted,
            State::DisabledByProfile | State::DisabledLocally | State::BlockedByCapability => {
                !self.lingers
            }
            _ => false,
        }
    }

    /// The status of a skill that the target wants, with no details.
    pub(super) fn wanted(id: String, state: State) -> Self {
        Self {
            wanted: true,
            ..Self::new(id, state)
        }
    }

    /// A status with no details, which is not wanted until that is set.
    pub(super) fn new(id: String, state: State) -> Self {
        Self {
            id,
            state,
            wanted: false,
            pinned: false,
            reasons: Vec::new(),
            lingers: false,
            files: Vec::new(),
            litter: Vec::new(),
            local: Vec::new(),
            problem: None,
        }
    }
}
