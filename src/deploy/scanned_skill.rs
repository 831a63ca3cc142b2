//! Decides the state of one skill in one target, and the step that would make it as it is wanted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::desired::Wanted;
use super::local_files::plan_local_files;
use super::plan::{CopyAction, EntryPlan, OnConflict, PlannedStep, PlannedSwap, SkipReason};
use super::receipt::CopyKind;
use super::view::{OnDisk, View};
use crate::object::{Node, Tree, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::error::{Error, Result};

/// How a copy stands to what is wanted.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum State {
    /// Exactly what is wanted.
    Healthy,
    /// As it was deployed, and now something else is wanted, or nothing.
    Outdated,
    /// Edited since it was deployed.
    Drifted,
    /// Wanted, and not there.
    Missing,
    /// Put there by someone else.
    Foreign,
    /// It could not be checked.
    Unavailable,
    /// Asked for, and excluded by the target's profile.
    DisabledByProfile,
    /// Asked for, and disabled on this machine.
    DisabledLocally,
    /// Asked for, and the target is not what the skill needs.
    BlockedByCapability,
}

/// One skill in one target: what is wanted, what was put there, and what is there now.
pub(crate) struct ScannedSkill {
    pub(crate) id: SkillId,
    pub(crate) wanted: Option<Wanted>,
    /// Whether the receipt has an entry of ours for the skill.
    pub(super) has_entry: bool,
    /// Whether the folder is another tool's link that is being adopted.
    pub(super) is_adopted: bool,
    /// Whether our entry already says what is wanted.
    pub(super) is_recorded: bool,
    /// The tree that we put there, according to the receipt or a lock.
    pub(super) placed: Option<TreeId>,
    /// Whether someone else has a receipt for this folder, or it needs none.
    pub(super) is_claimed: bool,
    /// Whether the copy was made from a tree that has been purged.
    pub(super) is_purged: bool,
    /// What is at the skill's path, or `None` if nothing is.
    pub(super) on_disk: Result<Option<OnDisk>>,
}

impl ScannedSkill {
    pub(crate) fn state(&self) -> State {
        let copy = match &self.on_disk {
            Err(_) => return State::Unavailable,
            Ok(None) if self.wanted.is_some() => return State::Missing,
            Ok(None) => return State::Outdated,
            Ok(Some(copy)) => copy,
        };
        if self
            .wanted
            .as_ref()
            .is_some_and(|wanted| copy.is(Node::Folder(wanted.deployed)))
        {
            return State::Healthy;
        }
        match self.placed {
            Some(placed) if copy.is(Node::Folder(placed)) => State::Outdated,
            Some(_) => State::Drifted,
            None if self.wanted.is_some() && copy.has_only_local_files() => State::Missing,
            None => State::Foreign,
        }
    }

    /// Returns what is at the skill's path, or `None` if nothing is or it could not be read.
    fn copy(&self) -> Option<&OnDisk> {
        self.on_disk.as_ref().ok()?.as_ref()
    }

    /// The tree that a drifted or foreign copy should be compared with.
    pub(crate) fn expected(&self) -> Option<TreeId> {
        self.placed
            .or(self.wanted.as_ref().map(|wanted| wanted.deployed))
    }

    /// Returns the tree that is there, without litter and local files, or `None` if no tree can
    /// hold what is there.
    pub(crate) fn tree(&self) -> Option<TreeId> {
        let copy = self.copy()?;
        if copy.special.is_some() {
            None
        } else {
            copy.content.as_folder()
        }
    }

    /// Whether a folder that nobody owns stands where a plain copy is wanted, and so may be
    /// someone's edit of that skill.
    pub(crate) fn may_be_an_edit(&self) -> bool {
        self.state() == State::Foreign
            && !self.is_claimed
            && self.tree().is_some()
            && self
                .wanted
                .as_ref()
                .is_some_and(|wanted| wanted.kind == CopyKind::Copy)
    }

    pub(crate) fn litter(&self) -> &[TreePath] {
        self.copy().map_or(&[], |copy| &copy.litter)
    }

    pub(crate) fn local_files(&self) -> Vec<TreePath> {
        let Some(copy) = self.copy() else {
            return Vec::new();
        };
        copy.local.iter().map(|file| file.path.clone()).collect()
    }

    /// Returns the reason why the state is [`State::Unavailable`], if it is.
    pub(crate) fn problem(&self) -> Option<&Error> {
        self.on_disk.as_ref().err()
    }

    /// Returns the step that makes the skill as it is wanted, or `None` if it is so already.
    pub(super) fn step(
        self,
        store: &Store,
        view: &View,
        path: &TreePath,
        on_conflict: OnConflict,
    ) -> Result<Option<PlannedStep>, SkipReason> {
        let state = self.state();
        let on_disk = self.on_disk.map_err(SkipReason::Failed)?;
        let conflict = match state {
            State::Drifted => Some(SkipReason::Drifted),
            State::Foreign if !self.is_adopted => Some(SkipReason::Foreign),
            _ => None,
        };

        let (action, swap) = match (&on_disk, &self.wanted) {
            _ if state == State::Healthy && (self.is_recorded || self.is_claimed) => {
                return Ok(None);
            }
            _ if state == State::Healthy => (CopyAction::Record, None),
            (None, None) => (CopyAction::Forget, None),
            (Some(copy), None) => {
                // A purged copy cannot be rescued with its local files. An empty folder takes its
                // place, and they are carried over to that.
                let mut put = None;
                if self.is_purged && !copy.local.is_empty() {
                    put = Some(Node::Folder(store.draft_tree(&Tree::default())).into());
                }
                let swap = PlannedSwap::new(Some(copy), put, conflict, on_conflict)?;
                (CopyAction::Remove, Some(swap))
            }
            (copy, Some(wanted)) => {
                let put = Some(Node::Folder(wanted.deployed).into());
                let mut swap = PlannedSwap::new(copy.as_ref(), put, conflict, on_conflict)?;
                if let Some(seen) = &mut swap.seen {
                    let unedited = if state == State::Outdated {
                        self.placed
                    } else {
                        None
                    };
                    let see = |local: &TreePath, expected: Option<Node>| {
                        Ok(view
                            .see(store, &path.join_path(local), expected)?
                            .map(|file| file.content))
                    };
                    plan_local_files(store, &mut seen.local, unedited, wanted.deployed, see)
                        .map_err(SkipReason::Failed)?;
                }
                (swap.action(), Some(swap))
            }
        };
        let entry = self
            .wanted
            .map_or(EntryPlan::Exactly(None), EntryPlan::Fresh);
        Ok(Some(PlannedStep {
            path: path.clone(),
            action,
            swap,
            entry: Some(entry),
        }))
    }
}
