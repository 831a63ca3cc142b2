//! Compares a target with what is wanted there. `status` prints the result, and `sync` plans from
//! it.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::desired::{DesiredState, Wanted};
use super::ownership::{Ownership, Ownerships};
use super::plan::{
    CopyAction, DirPlan, EntryPlan, OnConflict, PlannedStep, PlannedSwap, SkipReason,
};
use super::receipt::Owners;
use super::scanned_skill::{ScannedSkill, State};
use super::view::{Caching, OnDisk, View};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::error::Result;
use crate::util::progress::Task;

/// What one target holds, compared with its [`DesiredState`]. A scan takes no lock, and writes
/// nothing but the stat cache.
pub(crate) struct TargetScan<'a> {
    store: &'a Store,
    view: View,
    owners: Owners,
    /// The skills that are wanted there or are ours, in order of id.
    pub(crate) skills: Vec<ScannedSkill>,
}

impl<'a> TargetScan<'a> {
    pub(crate) fn of(
        store: &'a Store,
        mut desired: DesiredState,
        caching: Caching,
        task: &Task<'_>,
    ) -> Result<Self> {
        let mut view = View::open(&desired.root, caching)?;
        let ownerships = Ownerships::new(&view.receipt, desired.owners.clone(), store)?;

        let entries = view.receipt.skills.iter();
        let ours = entries.filter(|(_, entry)| ownerships.of(entry) == Ownership::Ours);
        let mut ids: BTreeSet<SkillId> = ours
            .map(|(id, _)| id)
            .chain(desired.wanted.keys())
            .chain(desired.previously_pinned.keys())
            .cloned()
            .collect();
        if let Some(only) = &desired.only {
            ids.retain(|id| only.contains(id));
        }
        let jobs: Vec<_> = ids
            .into_iter()
            .map(|id| (desired.wanted.remove(&id), id))
            .collect();

        let scanner = Scanner {
            store,
            view: &view,
            desired: &desired,
            ownerships,
        };
        let mut skills: Vec<_> = jobs
            .into_par_iter()
            .map(|(wanted, id)| scanner.scan(id, wanted))
            .inspect(|_| task.advance())
            .collect();
        skills.retain(|skill| {
            let may_be_our_copy = skill.placed.is_some() && !matches!(skill.on_disk, Ok(None));
            skill.wanted.is_some() || skill.has_entry || may_be_our_copy
        });
        view.save_stat_cache();
        Ok(Self {
            store,
            view,
            owners: desired.owners,
            skills,
        })
    }

    /// The folders that are neither wanted nor ours.
    pub(crate) fn unmanaged_dirs(&self) -> Result<Vec<String>> {
        let mut names = self.view.folder_names()?;
        names.retain(|name| {
            self.skills
                .binary_search_by(|skill| skill.id.as_str().cmp(name))
                .is_err()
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

    /// Plans removing the litter of our copies that a sync leaves in place. Python may run a file in
    /// `__pycache__` in place of the script beside it, so a repaired copy must have none.
    pub(crate) fn plan_litter_removal(&self) -> Result<DirPlan> {
        let mut plan = DirPlan::of_target(&self.view, self.owners.clone());
        for skill in &self.skills {
            if skill.placed.is_none() || !matches!(skill.state(), State::Healthy | State::Drifted) {
                continue;
            }
            let folder = TreePath::parse(skill.id.as_str())?;
            for litter in skill.litter() {
                let path = folder.join_path(litter);
                let swap = match self.view.see(self.store, &path, None) {
                    Ok(None) => continue,
                    Ok(found) => PlannedSwap::new(found.as_ref(), None, None, OnConflict::Skip),
                    Err(error) => Err(SkipReason::Failed(error)),
                };
                match swap {
                    Ok(swap) => plan.steps.push(PlannedStep {
                        path,
                        action: swap.action(),
                        swap: Some(swap),
                        entry: None,
                    }),
                    Err(reason) => plan.skip(path, reason),
                }
            }
        }
        Ok(plan)
    }

    /// Plans the steps that would make the target match. Edited and foreign copies are skipped.
    pub(crate) fn into_plan(self) -> Result<DirPlan> {
        self.into_plan_forcing(|_| false)
    }

    /// Like [`Self::into_plan`], but displaces the edited or foreign copy of each skill that
    /// `is_forced`.
    pub(crate) fn into_plan_forcing(self, is_forced: impl Fn(&SkillId) -> bool) -> Result<DirPlan> {
        let mut plan = DirPlan::of_target(&self.view, self.owners);
        for skill in self.skills {
            let path = TreePath::parse(skill.id.as_str())?;
            let on_conflict = OnConflict::from_force(is_forced(&skill.id));
            match skill.step(self.store, &self.view, &path, on_conflict) {
                Ok(Some(step)) => plan.steps.push(step),
                Ok(None) => {}
                Err(reason) => plan.skip(path, reason),
            }
        }
        plan.steps.shrink_to_fit();
        Ok(plan)
    }
}

/// What the threads that scan the skills of one target share.
struct Scanner<'a> {
    store: &'a Store,
    view: &'a View,
    desired: &'a DesiredState,
    ownerships: Ownerships<'a>,
}

impl Scanner<'_> {
    fn scan(&self, id: SkillId, wanted: Option<Wanted>) -> ScannedSkill {
        let desired = self.desired;
        let entry = self.view.receipt.skills.get(&id);
        let ownership = entry.map(|entry| self.ownerships.of(entry));
        let our_entry = if ownership == Some(Ownership::Ours) {
            entry
        } else {
            None
        };
        let recorded = our_entry.map(|entry| entry.deployed);
        let pinned = desired.previously_pinned.get(&id).copied();

        let candidates = [
            recorded,
            pinned,
            wanted.as_ref().map(|wanted| wanted.deployed),
        ];
        let mut expected: Vec<_> = candidates.into_iter().flatten().collect();
        expected.dedup();
        let on_disk = self.read_copy(&id, &expected);
        let holds = |node: Node| matches!(&on_disk, Ok(Some(copy)) if copy.is(node));

        // The lock counts if the copy matches it, or if there is no receipt for committed copies.
        let placed = match pinned {
            Some(tree) if holds(Node::Folder(tree)) => pinned,
            Some(_) if recorded.is_none() && desired.is_committed => pinned,
            _ => recorded,
        };
        let is_recorded = match (our_entry, &wanted) {
            (Some(entry), Some(wanted)) => {
                entry.canonical == wanted.canonical
                    && entry.deployed == wanted.deployed
                    && entry.owner == wanted.owner
            }
            _ => false,
        };
        let made_from = entry.map(|entry| entry.canonical).or(placed);
        ScannedSkill {
            has_entry: our_entry.is_some(),
            is_adopted: desired.adopted.get(&id).is_some_and(|link| holds(*link)),
            is_recorded,
            placed,
            is_claimed: desired.is_committed || ownership == Some(Ownership::Theirs),
            is_purged: made_from.is_some_and(|tree| desired.purged.contains(&tree)),
            id,
            wanted,
            on_disk,
        }
    }

    /// Reads the copy of `id`, which may have been deployed as any of the `expected` trees.
    fn read_copy(&self, id: &SkillId, expected: &[TreeId]) -> Result<Option<OnDisk>> {
        if let Some(error) = self.desired.unknown.get(id) {
            return Err(error.clone());
        }
        let path = TreePath::parse(id.as_str())?;
        let mut on_disk = self.view.see_copy(self.store, &path, expected)?;
        // An adopted link has the local files of the folder that it leads to, so that the copy
        // which replaces it works as the link did.
        if let Some(copy) = &mut on_disk
            && let Some(link @ Node::Link(_)) = self.desired.adopted.get(id)
            && copy.is(*link)
        {
            copy.local = self.view.local_files_behind(self.store, &path)?;
        }
        Ok(on_disk)
    }
}
