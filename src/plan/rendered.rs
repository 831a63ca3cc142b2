//! The part of a plan that is about targets with a router or stubs, and about graphs of skills.

use std::collections::{BTreeMap, BTreeSet};

use super::Plan;
use super::destination::{Destination, find_destinations};
use crate::catalog::graph::reach;
use crate::curate::effects::Impact;
use crate::deploy::survey::{Caching, TargetScan};
use crate::deploy::{DirPlan, Receipt, SkipReason};
use crate::folder::compare::{Detail, Version};
use crate::home::copies::{HomeCopy, copy_path, faulty_copies};
use crate::home::rendered::RenderedTarget;
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};
use crate::util::progress::Task;

impl Plan<'_> {
    pub(crate) fn add_presented(
        &mut self,
        site: &DirPlan,
        presented: &RenderedTarget,
    ) -> Result<()> {
        self.routed.extend(presented.router().map(|_| site.root.clone()));
        let faulty = faulty_copies(self.home, &presented.copies, self.home.caching())?;
        self.home_copies.extend(faulty.into_iter().map(|(copy, _)| copy));
        presented
            .warnings
            .iter()
            .filter(|_| !site.is_empty())
            .for_each(|message| self.notices.warn("rendering", message));
        self.warn_of_local_files_beside_stubs(site, presented);
        let edited = site.skipped.iter().filter(|skipped| {
            matches!(skipped.obstacle, SkipReason::Drifted) && !presented.copies.is_empty()
        });
        for id in edited.filter_map(|skipped| skipped.path.to_string().parse::<SkillId>().ok()) {
            let (receipt, store) = (Receipt::load(&site.root)?.0, &self.home.store);
            let Some(entry) = receipt.skills.get(&id).filter(|entry| !entry.is_generated()) else {
                continue;
            };
            let changes = Version::stored(store, Some(entry.deployed))?.changes_to(
                &Version::of_copy(store, &site.root, id.as_str(), Some(entry.deployed))?,
                Detail::Names,
            )?;
            let files: Vec<_> = changes.iter().map(|change| change.path.to_string()).collect();
            self.notices.warn(
                "kept",
                format!(
                    "`{id}` stays a whole copy, since these files do not match: {}",
                    files.join(", ")
                ),
            );
        }
        Ok(())
    }

    /// A skill with a stub runs from the home's copy, which every target shares. One target's local
    /// files, such as its credentials, are therefore not taken there unasked.
    fn warn_of_local_files_beside_stubs(&mut self, site: &DirPlan, presented: &RenderedTarget) {
        for change in site.changes().filter(|change| !change.local.is_empty()) {
            let is_this_skill = |(id, _): &&HomeCopy| change.path.to_string() == id.as_str();
            let Some((id, tree)) = presented.copies.iter().find(is_this_skill) else { continue };
            let local: Vec<_> = change.local.iter().map(ToString::to_string).collect();
            let message = format!(
                "`{id}` will run from `{}`, which all its stubs share; if it needs them, move its local files there from `{}/{id}`: {}",
                copy_path(self.home, id, *tree).display(),
                site.root,
                local.join(", ")
            );
            self.notices.warn("local-files", message);
        }
    }

    /// Holds back each skill that requires one which cannot arrive with it. `blocked` are the trees
    /// that the scan keeps out, with their ids.
    pub(crate) fn keep_graphs_whole(&mut self, blocked: &BTreeMap<TreeId, SkillId>) -> Result<()> {
        let is_lacking =
            |obstacle: &SkipReason| matches!(obstacle, SkipReason::Foreign | SkipReason::Failed(_));
        for site in self.sites.iter_mut().filter(|site| site.is_target()) {
            let skipped = site
                .skipped
                .iter()
                .filter(|skipped| is_lacking(&skipped.obstacle))
                .filter_map(|skipped| skipped.path.to_string().parse().ok());
            let lacking: BTreeSet<SkillId> = skipped
                .chain(site.arrivals().filter_map(|(_, tree)| blocked.get(&tree).cloned()))
                .collect();
            if lacking.is_empty() {
                continue;
            }
            let relations = self.after.catalog.all_relations()?;
            let edges = relations
                .iter()
                .flat_map(|(id, links)| links.requires.iter().map(move |needed| (needed, id)));
            let mut held = Vec::new();
            for id in &reach(&lacking, edges) - &lacking {
                held.extend(site.hold_back(&TreePath::parse(id.as_str())?).then_some(id));
            }
            let message = format!(
                "`{}` does not get {}, since a skill that is required cannot be put there",
                site.root,
                some_skills(&held)
            );
            self.notices
                .needs
                .extend((!held.is_empty()).then(|| Need::manual("requirement", message)));
        }
        Ok(())
    }

    /// Any edit may change a router, and a change of mode changes no member.
    pub(crate) fn foresee_renderings(&mut self) -> Result<()> {
        if !self.leaves_copies()
            || (self.before.catalog.root() == self.after.catalog.root()
                && self.before.settings.disabled == self.after.settings.disabled)
        {
            return Ok(());
        }
        let targets = [&self.before, &self.after]
            .into_iter()
            .filter_map(|side| side.catalog.profile(&side.settings.profile).ok())
            .flat_map(|profile| profile.targets);
        let rendered: BTreeSet<_> = targets
            .filter(|(_, target)| !target.presentation().is_plain())
            .map(|(name, _)| name)
            .collect();
        if rendered.is_empty() {
            return Ok(());
        }
        let Ok(found) = find_destinations(self.home, &self.after, true, None, None) else {
            return Ok(());
        };
        for Destination { root, names, goal, .. } in
            found.places.into_iter().filter(|place| !place.names.is_disjoint(&rendered))
        {
            match goal.and_then(|goal| {
                TargetScan::of(
                    &self.home.store,
                    goal,
                    Caching { trust: true, refresh: false },
                    &Task::begin(&(), "", None),
                )
            }) {
                Ok(survey) => {
                    let mut impact = Impact::default();
                    survey.skills.iter().for_each(|copy| impact.count(copy));
                    self.impact.extend(names.into_iter().map(|name| (name, impact.clone())));
                }
                Err(error) => self.notices.warn(
                    "unavailable",
                    format!("`{root}` cannot be deployed to: {error}; {}", error.hint()),
                ),
            }
        }
        self.impact.retain(|_, impact| impact.install + impact.replace + impact.remove > 0);
        Ok(())
    }
}
