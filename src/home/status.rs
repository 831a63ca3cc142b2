//! Every target and skill with its state.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;

use super::Home;
use super::destination::Destinations;
use crate::base::error::{Error, Result};
use crate::base::path::RealPath;
use crate::base::progress::Task;
use crate::catalog::{Skill, TargetName};
use crate::deploy::survey::{Caching, Goal, State, Survey, Surveyed};
use crate::folder::compare::{Detail, FileChange, Version};
use crate::object::{SnapshotId, TreePath};
use crate::skill::SkillId;
use crate::store::OperationLog;

/// The state of all targets.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    pub snapshot: Option<SnapshotId>,
    pub targets: Vec<TargetStatus>,
    /// The skills with content that waits for a decision.
    pub pending: Vec<SkillId>,
    /// An operation is under way, or was interrupted.
    pub unfinished: bool,
}

/// One folder that agents read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TargetStatus {
    /// Unset if the target has no folder on this machine.
    pub path: Option<RealPath>,
    pub names: Vec<TargetName>,
    pub skills: Vec<CopyStatus>,
    /// Why it could not be checked, and what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// One skill in one target.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CopyStatus {
    /// The name of its folder, which for a stranger's folder may be any name.
    pub id: String,
    pub state: State,
    /// Whether the skill should be there.
    pub wanted: bool,
    /// How a drifted or foreign copy differs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileChange>,
    /// What running the skill has left in it, which is not drift.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub litter: Vec<TreePath>,
    /// Why it, or its files, could not be checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Status {
    /// Whether everything could be checked, and `sync --force` would change no copy.
    pub fn is_clean(&self) -> bool {
        self.targets.iter().all(|target| {
            target.problem.is_none() && target.skills.iter().all(CopyStatus::is_settled)
        })
    }
}

impl CopyStatus {
    /// Whether it is healthy, or is none of our business.
    pub fn is_settled(&self) -> bool {
        self.state == State::Healthy || (self.state == State::Foreign && !self.wanted)
    }

    fn bare(id: String, state: State, wanted: bool) -> Self {
        Self { id, state, wanted, files: Vec::new(), litter: Vec::new(), problem: None }
    }
}

impl Home {
    /// Compares the targets with the catalog. With `verify`, every byte is hashed.
    pub fn status(&self, verify: bool) -> Result<Status> {
        self.inspect(verify, Detail::Names)
    }

    pub(super) fn inspect(&self, verify: bool, detail: Detail) -> Result<Status> {
        let current = self.current()?;
        let Destinations { folders, unplaced } = self.destinations(&current)?;
        let skills = current.catalog.skills()?;
        let caching = Caching { trust: !verify, refresh: !self.options.dry_run && !verify };
        let task = Task::begin(self.progress(), "Checking copies", None);
        let routed = |names: &BTreeSet<TargetName>| {
            let is_wanted = |skill: &&Skill| {
                skill.accepted.is_some() && skill.is_routed(&current.settings.profile, names)
            };
            skills.iter().filter(is_wanted).map(|skill| skill.id.clone()).collect()
        };
        let placed = folders.par_iter().map(|(root, names)| {
            let checked = self.check_target(&current, root, folders.keys()).and_then(|()| {
                self.copies(self.goal(&current, root, names, &skills)?, caching, detail, &task)
            });
            match checked {
                Ok(skills) => TargetStatus {
                    path: Some(root.clone()),
                    names: names.iter().cloned().collect(),
                    skills,
                    problem: None,
                },
                Err(error) => unavailable(Some(root), names, routed(names), &error),
            }
        });
        let mut targets: Vec<_> = placed.collect();
        // A former target is of no interest once nothing of ours is in it.
        targets.retain(|target| {
            !target.names.is_empty()
                || target.problem.is_some()
                || !target.skills.iter().all(CopyStatus::is_settled)
        });
        for (name, error) in unplaced {
            let names = [name].into();
            targets.extend(
                Some(unavailable(None, &names, routed(&names), &error))
                    .filter(|target| !target.skills.is_empty()),
            );
        }
        Ok(Status {
            snapshot: current.head,
            targets,
            pending: skills
                .iter()
                .filter(|skill| skill.pending.is_some())
                .map(|skill| skill.id.clone())
                .collect(),
            unfinished: OperationLog::new(self.store.layout()).has_unfinished(),
        })
    }

    fn copies(
        &self,
        goal: Goal,
        caching: Caching,
        detail: Detail,
        task: &Task<'_>,
    ) -> Result<Vec<CopyStatus>> {
        let root = goal.root.clone();
        let survey = Survey::of(goal, caching, task)?;
        let mut copies: Vec<_> =
            survey.skills.par_iter().map(|skill| self.copy(&root, skill, detail)).collect();
        copies.extend(
            survey
                .strangers()?
                .into_iter()
                .map(|name| CopyStatus::bare(name, State::Foreign, false)),
        );
        copies.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(copies)
    }

    fn copy(&self, root: &RealPath, skill: &Surveyed, detail: Detail) -> CopyStatus {
        let mut status =
            CopyStatus::bare(skill.id.to_string(), skill.state(), skill.wanted.is_some());
        status.litter = skill.litter().to_vec();
        status.problem = skill.problem().map(ToString::to_string);
        if matches!(status.state, State::Drifted | State::Foreign) {
            let expected = Version::stored(&self.store, skill.expected());
            match expected.and_then(|expected| {
                expected.changes_to(&Version::live(&self.store, root, skill.id.as_str())?, detail)
            }) {
                Ok(files) => status.files = files,
                Err(error) => status.problem = Some(format!("its files cannot be named: {error}")),
            }
        }
        status
    }
}

fn unavailable(
    path: Option<&RealPath>,
    names: &BTreeSet<TargetName>,
    wanted: Vec<SkillId>,
    error: &Error,
) -> TargetStatus {
    TargetStatus {
        path: path.cloned(),
        names: names.iter().cloned().collect(),
        skills: wanted
            .into_iter()
            .map(|id| CopyStatus::bare(id.to_string(), State::Unavailable, true))
            .collect(),
        problem: Some(format!("{error}; {}", error.hint())),
    }
}
