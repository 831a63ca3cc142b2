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

/// Whoever reads a folder with the least room.
#[derive(Default)]
pub(crate) struct Reader {
    pub(crate) agent: Option<String>,
    pub(crate) limit: Option<usize>,
}

impl Reader {
    pub(crate) fn at<'n>(
        root: &RealPath,
        names: impl IntoIterator<Item = &'n TargetName>,
        profile: &Profile,
        project: Option<&Project>,
    ) -> Self {
        let own = names
            .into_iter()
            .filter_map(|name| profile.targets.get(name))
            .map(|target| (target.agent.clone(), target.budget));
        let host = project.and_then(|project| project.file.hosts.get(&project.relative(root)?));
        let readers = own
            .chain(
                host.into_iter()
                    .flat_map(|host| &host.agents)
                    .map(|agent| (Some(agent.clone()), None)),
            )
            .map(|(agent, budget)| {
                let by_default = || Agent::find(agent.as_ref()?).ok()?.listing_budget;
                Self { limit: budget.map(|budget| budget as usize).or_else(by_default), agent }
            });
        readers.min_by_key(|reader| reader.limit.unwrap_or(usize::MAX)).unwrap_or_default()
    }

    /// It reads no more skills than it takes to tell. Damage is reported by the step that meets it.
    pub(crate) fn exceeds(
        &self,
        limit: usize,
        store: &Store,
        skills: &BTreeMap<SkillId, TreeId>,
    ) -> bool {
        let mut costs = skills.iter().filter_map(|(id, tree)| self.cost(store, id, *tree).ok());
        costs.try_fold(limit, usize::checked_sub).is_none()
    }

    pub(crate) fn cost(&self, store: &Store, id: &SkillId, tree: TreeId) -> Result<usize> {
        Ok(Summary::of(store, tree)?.listing_cost(id.as_str(), self.agent.as_deref()))
    }
}
