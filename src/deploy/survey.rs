//! Comparing a target with what is wanted there. `status` prints this, and `sync` plans from it.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::carry::plan_local_files;
use super::ownership::{Ownership, Ownerships};
use super::plan::{CopyAction, DirPlan, EntryPlan, PlannedStep, PlannedSwap, SkipReason};
use super::receipt::{Entry, Owner, Owners};
pub(crate) use super::view::Caching;
use super::view::{OnDisk, View};
use crate::object::{Node, Tree, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// What one target should hold.
pub(crate) struct DesiredState {
    pub(crate) root: RealPath,
    /// Whose copies may be replaced and pruned.
    pub(crate) owners: Owners,
    pub(crate) wanted: BTreeMap<SkillId, Wanted>,
    /// What a lock pinned before this command. A copy of that is ours without any receipt.
    pub(crate) formerly: BTreeMap<SkillId, TreeId>,
    /// Other tools' links, each to the very content that is wanted in its place.
    pub(crate) adopted: BTreeMap<SkillId, Node>,
    /// Skills of which it cannot be told whether they are wanted.
    pub(crate) unknown: BTreeMap<SkillId, Error>,
    /// The copies are committed, so the lock stands in for a receipt.
    pub(crate) is_committed: bool,
    /// Purged trees. Their copies cannot be brought back, so removing one leaves its local files.
    pub(crate) purged: BTreeSet<TreeId>,
    /// Look at these skills only.
    pub(crate) only: Option<BTreeSet<SkillId>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub(crate) canonical: TreeId,
    pub(crate) deployed: TreeId,
    pub(crate) owner: Owner,
    pub(crate) form: CopyKind,
}

/// What a folder in a target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum CopyKind {
    Copy,
    /// A copy that a router leads to.
    Hidden,
    Router,
    /// It points at this tree, in the home.
    Stub(TreeId),
}

/// How a copy stands to what is wanted.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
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

/// One skill in one target.
pub(crate) struct ScannedSkill {
    pub(crate) id: SkillId,
    pub(crate) wanted: Option<Wanted>,
    /// The receipt has an entry of ours.
    has_entry: bool,
    is_adopted: bool,
    /// The entry says what is wanted.
    is_recorded: bool,
    /// The tree that we put there, by the receipt or by a lock.
    placed: Option<TreeId>,
    /// Someone else has a receipt for this folder, or it needs none.
    is_claimed: bool,
    /// The copy was made from a tree that has been purged.
    is_purged: bool,
    seen: Result<Option<OnDisk>>,
}

pub(crate) struct TargetScan<'a> {
    store: &'a Store,
    view: View,
    owners: Owners,
    pub(crate) skills: Vec<ScannedSkill>,
}

impl DesiredState {
    pub(crate) fn empty(root: &RealPath) -> Self {
        Self {
            root: root.clone(),
            owners: Owners::new(),
            wanted: BTreeMap::new(),
            formerly: BTreeMap::new(),
            adopted: BTreeMap::new(),
            unknown: BTreeMap::new(),
            is_committed: false,
            purged: BTreeSet::new(),
            only: None,
        }
    }
}

impl<'a> TargetScan<'a> {
    pub(crate) fn of(
        store: &'a Store,
        mut goal: DesiredState,
        caching: Caching,
        task: &Task<'_>,
    ) -> Result<Self> {
        let mut view = View::open(&goal.root, caching)?;
        let receipt = &view.receipt;
        let ownerships = Ownerships::new(receipt, goal.owners.clone(), store)?;
        let is_ours = |entry: &Entry| ownerships.of(entry) == Ownership::Ours;
        let owned = receipt.skills.iter().filter(|(_, entry)| is_ours(entry)).map(|(id, _)| id);
        let mut ids: BTreeSet<_> =
            owned.chain(goal.wanted.keys()).chain(goal.formerly.keys()).cloned().collect();
        ids.retain(|id| goal.only.as_ref().is_none_or(|only| only.contains(id)));
        let pairs: Vec<_> = ids.into_iter().map(|id| (goal.wanted.remove(&id), id)).collect();
        let survey_one = |(wanted, id): (Option<Wanted>, SkillId)| {
            let entry = receipt.skills.get(&id);
            let formerly = goal.formerly.get(&id).copied();
            let recorded = entry.filter(|entry| is_ours(entry)).map(|entry| entry.deployed);
            let seen = match goal.unknown.get(&id) {
                Some(error) => Err(error.clone()),
                None => {
                    let wanted = wanted.as_ref().map(|wanted| wanted.deployed);
                    let mut expected =
                        Vec::from_iter([recorded, formerly, wanted].into_iter().flatten());
                    expected.dedup();
                    see_skill(store, &view, &id, &expected, goal.adopted.get(&id))
                }
            };
            let is_there =
                |tree: &TreeId| matches!(&seen, Ok(Some(seen)) if seen.is(Node::Folder(*tree)));
            let placed =
                formerly.filter(is_there).or(recorded).or(formerly.filter(|_| goal.is_committed));
            task.advance();
            ScannedSkill {
                placed,
                is_claimed: goal.is_committed
                    || entry.is_some_and(|entry| ownerships.of(entry) == Ownership::Theirs),
                is_purged: entry
                    .map(|entry| entry.canonical)
                    .or(placed)
                    .is_some_and(|tree| goal.purged.contains(&tree)),
                has_entry: recorded.is_some(),
                is_adopted: matches!((&seen, goal.adopted.get(&id)), (Ok(Some(seen)), Some(link)) if seen.is(*link)),
                is_recorded: entry.zip(wanted.as_ref()).is_some_and(|(entry, wanted)| {
                    is_ours(entry)
                        && (entry.canonical, entry.deployed, &entry.owner)
                            == (wanted.canonical, wanted.deployed, &wanted.owner)
                }),
                id,
                wanted,
                seen,
            }
        };
        let is_of_interest = |skill: &ScannedSkill| {
            skill.wanted.is_some()
                || skill.has_entry
                || (skill.placed.is_some() && !matches!(skill.seen, Ok(None)))
        };
        let mut skills: Vec<_> = pairs.into_par_iter().map(survey_one).collect();
        skills.retain(is_of_interest);
        view.save_seals();
        Ok(Self { store, view, owners: goal.owners, skills })
    }

    /// The folders that are neither wanted nor ours.
    pub(crate) fn unmanaged_dirs(&self) -> Result<Vec<String>> {
        let mut names = self.view.folder_names()?;
        names.retain(|name| {
            self.skills.binary_search_by(|skill| skill.id.as_str().cmp(name)).is_err()
        });
        Ok(names)
    }

    /// The steps that would take our entries out of the receipt, and leave the copies.
    pub(crate) fn into_ejection(self) -> Result<DirPlan> {
        let mut plan = DirPlan::of_target(&self.view, self.owners);
        for skill in self.skills.into_iter().filter(|skill| skill.has_entry) {
            let path = TreePath::parse(skill.id.as_str())?;
            plan.steps.push(PlannedStep {
                path,
                action: CopyAction::Forget,
                swap: None,
                entry: Some(EntryPlan::Exactly(None)),
            });
        }
        Ok(plan)
    }

    /// The steps that would make the target match. Without `force` they spare edits and strangers.
    pub(crate) fn into_plan(self, force: bool) -> Result<DirPlan> {
        self.into_plan_forcing(|_| force)
    }

    pub(crate) fn into_plan_forcing(self, is_forced: impl Fn(&SkillId) -> bool) -> Result<DirPlan> {
        let mut plan = DirPlan::of_target(&self.view, self.owners);
        for skill in self.skills {
            let path = TreePath::parse(skill.id.as_str())?;
            let force = is_forced(&skill.id);
            match skill.step(self.store, &self.view, &path, force) {
                Ok(step) => plan.steps.extend(step),
                Err(obstacle) => plan.skip(path, obstacle),
            }
        }
        plan.steps.shrink_to_fit();
        Ok(plan)
    }
}

/// Reads the copy of `id`. If that is the link `adopted`, its local files are those of the folder
/// that it leads to, so that the copy which replaces it works as the link did.
fn see_skill(
    store: &Store,
    view: &View,
    id: &SkillId,
    expected: &[TreeId],
    adopted: Option<&Node>,
) -> Result<Option<OnDisk>> {
    let path = TreePath::parse(id.as_str())?;
    let mut seen = view.see_copy(store, &path, expected)?;
    if let (Some(seen), Some(link @ Node::Link(_))) = (&mut seen, adopted)
        && seen.is(*link)
    {
        seen.local = view.local_files_behind(store, &path)?;
    }
    Ok(seen)
}

impl ScannedSkill {
    pub(crate) fn state(&self) -> State {
        let wanted = self.wanted.as_ref().map(|wanted| Node::Folder(wanted.deployed));
        match (&self.seen, self.placed) {
            (Err(_), _) => State::Unavailable,
            (Ok(None), _) if wanted.is_some() => State::Missing,
            (Ok(None), _) => State::Outdated,
            (Ok(Some(seen)), _) if wanted.is_some_and(|wanted| seen.is(wanted)) => State::Healthy,
            (Ok(Some(seen)), Some(placed)) if seen.is(Node::Folder(placed)) => State::Outdated,
            (Ok(Some(_)), Some(_)) => State::Drifted,
            (Ok(Some(seen)), None) if wanted.is_some() && seen.has_only_local_files() => {
                State::Missing
            }
            (Ok(Some(_)), None) => State::Foreign,
        }
    }

    /// The tree that a drifted or foreign copy should be compared with.
    pub(crate) fn expected(&self) -> Option<TreeId> {
        self.placed.or(self.wanted.as_ref().map(|wanted| wanted.deployed))
    }

    /// What is there but for litter and local files, if a tree can hold it.
    pub(crate) fn tree(&self) -> Option<TreeId> {
        self.seen.as_ref().ok()?.as_ref().filter(|seen| seen.special.is_none())?.content.as_folder()
    }

    /// Whether it is nobody's folder in the place of a plain copy, and so may be someone's edit of that.
    pub(crate) fn may_be_an_edit(&self) -> bool {
        self.state() == State::Foreign
            && !self.is_claimed
            && self.tree().is_some()
            && self.wanted.as_ref().is_some_and(|wanted| wanted.form == CopyKind::Copy)
    }

    pub(crate) fn litter(&self) -> &[TreePath] {
        self.seen.as_ref().ok().and_then(Option::as_ref).map_or(&[], |seen| &seen.litter)
    }

    pub(crate) fn local_files(&self) -> Vec<TreePath> {
        let seen = self.seen.iter().flatten();
        seen.flat_map(|seen| &seen.local).map(|file| file.path.clone()).collect()
    }

    pub(crate) fn problem(&self) -> Option<&Error> {
        self.seen.as_ref().err()
    }

    fn step(
        self,
        store: &Store,
        view: &View,
        path: &TreePath,
        force: bool,
    ) -> Result<Option<PlannedStep>, SkipReason> {
        let state = self.state();
        let seen = self.seen.map_err(SkipReason::Failed)?;
        let overrides = match state {
            State::Drifted => Some(SkipReason::Drifted),
            State::Foreign if !self.is_adopted => Some(SkipReason::Foreign),
            _ => None,
        };
        let put = self.wanted.as_ref().map(|wanted| Node::Folder(wanted.deployed).into());
        let (action, swap) = match (state, &seen, &put) {
            (State::Healthy, ..) if self.is_recorded || self.is_claimed => return Ok(None),
            (State::Healthy, ..) => (CopyAction::Record, None),
            (_, None, None) => (CopyAction::Forget, None),
            (_, Some(copy), None) if self.is_purged && !copy.local.is_empty() => {
                // An empty folder takes the copy's place, and the local files are carried over to it.
                let empty = Node::Folder(store.draft_tree(&Tree::default()));
                let swap = PlannedSwap::new(Some(copy), Some(empty.into()), overrides, force)?;
                (CopyAction::Remove, Some(swap))
            }
            _ => {
                let mut swap = PlannedSwap::new(seen.as_ref(), put, overrides, force)?;
                if let (Some(_), Some(wanted)) = (&seen, &self.wanted) {
                    let unedited = if state == State::Outdated { self.placed } else { None };
                    let see = |local: &TreePath| {
                        Ok(view.see(&path.join_path(local))?.map(|seen| seen.content))
                    };
                    plan_local_files(store, &mut swap.local, unedited, wanted.deployed, see)
                        .map_err(SkipReason::Failed)?;
                }
                (swap.action(), Some(swap))
            }
        };
        let entry = self.wanted.map_or(EntryPlan::Exactly(None), EntryPlan::Fresh);
        Ok(Some(PlannedStep { path: path.clone(), action, swap, entry: Some(entry) }))
    }
}
