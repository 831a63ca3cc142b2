//! Warnings about how agents will see a deployment.

use std::collections::{BTreeMap, BTreeSet};

use super::Plan;
use crate::agent::Agent;
use crate::base::error::Result;
use crate::base::notice::{counted, some_skills};
use crate::base::path::RealPath;
use crate::deploy::{CopyAction, Receipt};
use crate::skill::{self, SkillId};

/// Enough to pass any agent's budget, and few enough to read at once.
const MAX_MEASURED: usize = 200;

impl Plan<'_> {
    pub(super) fn advise(&mut self) -> Result<()> {
        let mut arriving = BTreeMap::<_, BTreeSet<SkillId>>::new();
        let mut leaving = BTreeSet::new();
        for change in
            self.sites.iter().filter(|site| site.is_target()).flat_map(|site| site.changes())
        {
            match (change.action, change.path.to_string().parse()) {
                (CopyAction::Install, Ok(id)) => {
                    arriving.entry(change.target).or_default().insert(id);
                }
                (CopyAction::Remove, Ok(id)) => _ = leaving.insert((change.target, id)),
                _ => {}
            }
        }
        if arriving.is_empty() {
            return Ok(());
        }
        let mut contents = BTreeMap::new();
        for root in self.folders.keys() {
            let present =
                Receipt::load(root).map(|(receipt, _)| receipt.skills).unwrap_or_default();
            let staying =
                present.into_keys().filter(|id| !leaving.contains(&(root.clone(), id.clone())));
            contents.insert(
                root.clone(),
                staying
                    .chain(arriving.get(root).into_iter().flatten().cloned())
                    .collect::<BTreeSet<_>>(),
            );
        }
        for root in arriving.keys() {
            self.warn_of_listing_cost(root, contents.get(root).unwrap_or(&BTreeSet::new()))?;
        }
        if contents.len() > 1 {
            self.warn_of_double_exposure(&contents, &arriving.into_values().flatten().collect());
        }
        Ok(())
    }

    fn warn_of_listing_cost(&mut self, root: &RealPath, ids: &BTreeSet<SkillId>) -> Result<()> {
        let agents = self.targets_at(root).filter_map(|name| Agent::find(name.as_str()).ok());
        let Some((budget, agent)) =
            agents.filter_map(|agent| Some((agent.listing_budget?, agent.name))).min()
        else {
            return Ok(());
        };
        let mut cost = 0;
        for skill in self.after.catalog.skills_among(ids.iter().take(MAX_MEASURED).cloned())? {
            // Damage is reported by the step that meets it.
            let description =
                skill.accepted.and_then(|tree| skill::description(&self.home.store, tree).ok());
            cost += skill.id.as_str().len() + description.unwrap_or_default().chars().count();
        }
        if cost > budget {
            let (skills, more) =
                (counted(ids.len(), "skill"), if ids.len() > MAX_MEASURED { "over " } else { "" });
            let message = format!(
                "listing {skills} takes {more}{cost} characters, and {agent} cuts descriptions past about {budget}"
            );
            self.notices.warn("listing-budget", message);
        }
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
                let advice = if is_target {
                    format!("; `skillstow remove --all --from {}` drops its own copies", agent.id)
                } else {
                    String::new()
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
}
