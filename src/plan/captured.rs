//! What becomes of the copies whose edits a plan takes in.

use std::collections::{BTreeMap, BTreeSet};

use super::Plan;
use super::destination::{Destination, find_destinations};
use crate::deploy::survey::{CopyKind, TargetScan, Wanted};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::path::RealPath;
use crate::util::progress::Task;

pub(crate) struct Captured {
    pub(crate) root: RealPath,
    pub(crate) id: SkillId,
    pub(crate) folder: SkillId,
    pub(crate) canonical: TreeId,
    /// Exactly what is there.
    pub(crate) seen: TreeId,
}

impl Plan<'_> {
    /// Works out which edited copies count as ours again, now that the edit has taken in `taken`.
    pub(crate) fn note_captured(&mut self, taken: &BTreeSet<SkillId>) -> Result<()> {
        self.spared = &self.request.to_capture - taken;
        let copies = self.request.captured.iter().filter(|copy| taken.contains(&copy.id));
        self.captured = copies
            .map(|copy| ((copy.root.clone(), copy.folder.clone()), [copy.canonical, copy.seen]))
            .collect();
        if self.captured.is_empty() || self.is_project_command() {
            return Ok(());
        }
        for Destination { root, goal, presented, .. } in
            find_destinations(self.home, &self.after, true, None, Some(taken))?.places
        {
            for (id, wanted) in goal.map(|goal| goal.wanted).unwrap_or_default() {
                let key = (root.clone(), id.clone());
                let id =
                    presented.as_ref().map_or(&id, |presented| presented.skill_in(&id)).clone();
                // A frozen target would get its old version back in place of the edits.
                if self.captured.contains_key(&key)
                    && self.after.catalog.known_skill(&id)?.accepted != Some(wanted.canonical)
                {
                    self.captured.remove(&key);
                    let message = format!(
                        "`{root}` is frozen at another version of `{id}`, so that copy counts as edited until `skillstow assign --follow` unfreezes it"
                    );
                    self.notices.warn("frozen", message);
                    self.spared.insert(id);
                }
            }
        }
        Ok(())
    }

    /// Puts captured copies into the receipts as they are, so that a later `sync` may replace them.
    pub(crate) fn record_captured(&mut self) -> Result<()> {
        let ids = self.captured.keys().map(|(_, id)| id.clone()).collect();
        let task = Task::begin(self.home.progress(), "Checking copies", None);
        for Destination { root, goal, .. } in
            self.destinations(Some(&ids), !self.is_project_command())?.places
        {
            let Ok(mut goal) = goal else { continue };
            let here = self.captured.iter().filter(|((there, _), _)| *there == root);
            let wanted = here.filter_map(|((_, id), [canonical, deployed])| {
                let owner = goal
                    .wanted
                    .get(id)
                    .map(|wanted| &wanted.owner)
                    .or(goal.owners.keys().next())?
                    .clone();
                let form = goal.wanted.get(id).map_or(CopyKind::Copy, |wanted| wanted.form);
                Some((
                    id.clone(),
                    Wanted { canonical: *canonical, deployed: *deployed, owner, form },
                ))
            });
            let wanted: BTreeMap<_, _> = wanted.collect();
            // A committed copy needs its receipt too, since its pin may have more than it does.
            goal.is_committed = false;
            (goal.only, goal.wanted) = (Some(wanted.keys().cloned().collect()), wanted);
            self.sites.push(
                TargetScan::of(&self.home.store, goal, self.home.caching(), &task)?
                    .into_plan(false)?
                    .receipts_only(),
            );
        }

        Ok(())
    }
}
