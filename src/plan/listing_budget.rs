//! How much of an agent's context the descriptions in one folder may take.

use std::collections::BTreeMap;

use crate::agent::Agent;
use crate::catalog::{Profile, TargetName};
use crate::object::TreeId;
use crate::project::Project;
use crate::skill::{SkillId, Summary};
use crate::store::Store;
use crate::util::error::Result;
use crate::util::path::RealPath;

/// The tightest limit among the agents that read one folder.
#[derive(Default)]
pub(crate) struct ListingBudget {
    /// The agent that has this limit. It decides how a skill's cost is counted.
    pub(crate) agent: Option<String>,
    /// The limit in characters, or `None` if no agent there has one.
    pub(crate) limit: Option<usize>,
}

impl ListingBudget {
    /// Finds the budget of the folder `root`, where the profile has the targets `names`.
    pub(crate) fn at<'n>(
        root: &RealPath,
        names: impl IntoIterator<Item = &'n TargetName>,
        profile: &Profile,
        project: Option<&Project>,
    ) -> Self {
        let mut budgets = Vec::new();
        for target in names
            .into_iter()
            .filter_map(|name| profile.targets.get(name))
        {
            let mut budget = Self::of_agent(target.agent.clone());
            if let Some(limit) = target.budget {
                budget.limit = Some(limit as usize);
            }
            budgets.push(budget);
        }
        if let Some(project) = project {
            for (folder, host) in &project.file.hosts {
                if project.leads_to(folder, root) {
                    let agents = host.agents.iter().cloned();
                    budgets.extend(agents.map(|agent| Self::of_agent(Some(agent))));
                }
            }
        }
        budgets
            .into_iter()
            .min_by_key(|budget| budget.limit.unwrap_or(usize::MAX))
            .unwrap_or_default()
    }

    fn of_agent(agent: Option<String>) -> Self {
        let known = agent.as_deref().and_then(|id| Agent::find(id).ok());
        Self {
            limit: known.and_then(|known| known.listing_budget),
            agent,
        }
    }

    /// Whether listing `skills` takes over `limit` characters. It stops reading as soon as it
    /// knows.
    pub(crate) fn exceeds(
        &self,
        limit: usize,
        store: &Store,
        skills: &BTreeMap<SkillId, TreeId>,
    ) -> bool {
        let mut total = 0;
        for (id, tree) in skills {
            // A damaged skill is reported by the step that deploys it.
            total += self.cost(store, id, *tree).unwrap_or(0);
            if total > limit {
                return true;
            }
        }
        false
    }

    /// Returns how many characters the agent spends on listing one skill.
    pub(crate) fn cost(&self, store: &Store, id: &SkillId, tree: TreeId) -> Result<usize> {
        Ok(Summary::of(store, tree)?.listing_cost(id.as_str(), self.agent.as_deref()))
    }
}
