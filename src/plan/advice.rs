//! Warnings about how agents will see a deployment.

use std::collections::{BTreeMap, BTreeSet};

use super::Plan;
use super::listing_budget::Reader;
use crate::agent::Agent;
use crate::deploy::{CopyAction, Receipt};
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::{Notices, some_skills};
use crate::util::path::RealPath;

impl Plan<'_> {
    /// With `is_whole`, a target that is over its budget is named even if nothing arrives there.
    pub(crate) fn advise(&mut self, is_whole: bool) -> Result<()> {
        let sites: Vec<_> = self.sites.iter().filter(|site| site.is_target()).collect();
        let named = |(path, tree): (&TreePath, TreeId)| {
            Some((path.to_string().parse::<SkillId>().ok()?, tree))
        };
        let contents = |root: &RealPath| {
            let present =
                Receipt::load(root).map(|(receipt, _)| receipt.skills).unwrap_or_default();
            let mut skills: BTreeMap<_, _> =
                present.into_iter().map(|(id, entry)| (id, entry.canonical)).collect();
            for site in sites.iter().filter(|site| site.root == *root) {
                let leaving = site.changes().filter(|change| change.action == CopyAction::Remove);
                leaving
                    .filter_map(|change| change.path.to_string().parse().ok())
                    .for_each(|id| _ = skills.remove(&id));
                skills.extend(site.arrivals().filter_map(named));
            }
            skills
        };
        let profile = self.after.catalog.profile(&self.after.settings.profile)?;
        let (mut notices, project) =
            (Notices::default(), self.project.as_ref().map(|[_, project]| project));
        for site in sites.iter().filter(|site| {
            (is_whole || site.arrivals().next().is_some()) && !self.routed.contains(&site.root)
        }) {
            let reader = Reader::at(&site.root, self.targets_at(&site.root), &profile, project);
            if let Some(limit) = reader
                .limit
                .filter(|limit| reader.exceeds(*limit, &self.home.store, &contents(&site.root)))
            {
                let message = format!(
                    "listing the skills in `{}` takes over {limit} characters, past which descriptions are cut; see `skillstow budget`",
                    site.root
                );
                notices.warn("listing-budget", message);
            }
        }
        let installed = sites
            .iter()
            .flat_map(|site| site.changes())
            .filter(|change| change.action == CopyAction::Install);
        let arriving: BTreeSet<_> =
            installed.filter_map(|change| change.path.to_string().parse().ok()).collect();
        if self.folders.len() > 1 && !arriving.is_empty() {
            let all = self
                .folders
                .keys()
                .map(|root| (root.clone(), contents(root).into_keys().collect()))
                .collect();
            self.warn_of_double_exposure(&all, &arriving);
        }
        self.notices.append(notices);
        Ok(())
    }

    fn warn_of_double_exposure(
        &mut self,
        contents: &BTreeMap<RealPath, BTreeSet<SkillId>>,
        arriving: &BTreeSet<SkillId>,
    ) {
        let environment = &self.home.environment;
        for agent in Agent::all() {
            let is_target = self.folders.values().flatten().any(|name| name.as_str() == agent.id);
            if !is_target && !agent.is_detected(environment) {
                continue;
            }
            let read = agent.folders_read(environment);
            let seen: Vec<_> = contents.iter().filter(|(root, _)| read.contains(root)).collect();
            let twice: Vec<_> = arriving
                .iter()
                .filter(|id| seen.iter().filter(|(_, ids)| ids.contains(id)).count() > 1)
                .collect();
            if !twice.is_empty() {
                let folders = seen
                    .iter()
                    .map(|(root, _)| format!("`{root}`"))
                    .collect::<Vec<_>>()
                    .join(" and ");
                let advice = match self.spare_copies(agent, contents, &twice)[..] {
                    [] => String::new(),
                    ref spare => format!(
                        "; `skillstow remove {} --from {} --sync` drops the spare copies in its own folder",
                        spare.join(" "),
                        agent.id
                    ),
                };
                self.notices.warn(
                    "double-exposure",
                    format!(
                        "{} will see {} twice, since it reads {folders}{advice}",
                        agent.name,
                        some_skills(twice)
                    ),
                );
            }
        }
    }

    /// Those of `duplicates` that can be taken off the target `agent` while every agent that reads
    /// its folder still finds them in another.
    fn spare_copies<'a>(
        &self,
        agent: &Agent,
        contents: &BTreeMap<RealPath, BTreeSet<SkillId>>,
        duplicates: &[&'a SkillId],
    ) -> Vec<&'a str> {
        let environment = &self.home.environment;
        // A folder that several targets share keeps its copy until the last of them drops it.
        let own_target = self.folders.iter().find_map(|(root, names)| {
            let name = names.first()?;
            (names.len() == 1 && name.as_str() == agent.id).then_some((root, name))
        });
        let Some((own, name)) = own_target else { return Vec::new() };
        let mut readers = Vec::new();
        for reader in Agent::all() {
            let is_target = self.folders.values().flatten().any(|name| name.as_str() == reader.id);
            if is_target || reader.is_detected(environment) {
                readers.push(reader.folders_read(environment));
            }
        }
        readers.retain(|folders| folders.contains(own));

        let mut spare = Vec::new();
        for id in duplicates {
            let has_another = |folders: &BTreeSet<RealPath>| {
                let mut others = folders.iter().filter(|folder| *folder != own);
                others.any(|folder| contents.get(folder).is_some_and(|ids| ids.contains(id)))
            };
            // `remove --from` does not take out what a set brings in.
            let is_routed = self.after.catalog.skill(id).ok().flatten().is_some_and(|skill| {
                skill.routes().any(|route| route == (&self.after.settings.profile, name))
            });
            if is_routed && readers.iter().all(has_another) {
                spare.push(id.as_str());
            }
        }
        spare
    }
}
