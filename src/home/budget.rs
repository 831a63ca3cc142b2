//! What the descriptions in each target cost in an agent's context.

use std::collections::BTreeMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::Home;
use crate::agent::Agent;
use crate::catalog::{Profile, TargetName};
use crate::deploy::survey::CopyKind;
use crate::object::TreeId;
use crate::project::Project;
use crate::skill::{SkillId, Summary};
use crate::store::Store;
use crate::util::error::Result;
use crate::util::path::RealPath;

/// The listing of the skills that one folder should hold.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Budget {
    pub(crate) path: RealPath,
    pub(crate) names: Vec<TargetName>,
    /// Of the agents that read it, the one with the least room.
    pub(crate) agent: Option<String>,
    /// In characters. Unset if neither the agent nor the target states one.
    pub(crate) limit: Option<usize>,
    pub(crate) used: usize,
    /// The costliest first.
    pub(crate) skills: Vec<ListingCost>,
    /// Why it could not be worked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) problem: Option<String>,
}

/// One skill's name and description.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct ListingCost {
    pub(crate) id: SkillId,
    pub(crate) characters: usize,
}

impl Budget {
    /// Whether the agent will cut or drop descriptions.
    pub(crate) fn is_exceeded(&self) -> bool {
        self.limit.is_some_and(|limit| self.used > limit)
    }
}

/// Whoever reads a folder with the least room.
#[derive(Default)]
pub(super) struct Reader {
    agent: Option<String>,
    pub(super) limit: Option<usize>,
}

impl Reader {
    pub(super) fn at<'n>(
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
    pub(super) fn exceeds(
        &self,
        limit: usize,
        store: &Store,
        skills: &BTreeMap<SkillId, TreeId>,
    ) -> bool {
        let mut costs = skills.iter().filter_map(|(id, tree)| self.cost(store, id, *tree).ok());
        costs.try_fold(limit, usize::checked_sub).is_none()
    }

    fn cost(&self, store: &Store, id: &SkillId, tree: TreeId) -> Result<usize> {
        Ok(Summary::of(store, tree)?.listing_cost(id.as_str(), self.agent.as_deref()))
    }
}

impl Home {
    /// For the profile's targets and the nearest project's, as they will be after a `sync`.
    pub(crate) fn budgets(&self) -> Result<Vec<Budget>> {
        let (current, project) = (self.current()?, self.nearest_project()?);
        let profile = current.catalog.profile(&current.settings.profile)?;
        let mut budgets = Vec::new();
        for place in self
            .destinations(
                &current,
                true,
                project.as_ref().map(|project| (project, &project.lock)),
                None,
            )?
            .places
        {
            if place.names.is_empty() && place.wanted.is_empty() {
                continue;
            }
            let reader = Reader::at(&place.root, &place.names, &profile, project.as_ref());
            let costs = place.goal.and_then(|goal| {
                let costs = goal
                    .wanted
                    .into_par_iter()
                    .filter(|(_, wanted)| wanted.form != CopyKind::Hidden)
                    .map(|(id, wanted)| {
                        let listed = if wanted.form == CopyKind::Copy {
                            wanted.canonical
                        } else {
                            wanted.deployed
                        };
                        Ok(ListingCost { characters: reader.cost(&self.store, &id, listed)?, id })
                    });
                costs.collect::<Result<Vec<_>>>()
            });
            let problem = costs.as_ref().err().map(|error| error.with_next_step());
            let mut skills = costs.unwrap_or_default();
            skills.sort_by_key(|skill| std::cmp::Reverse(skill.characters));
            let used = skills.iter().map(|skill| skill.characters).sum();
            budgets.push(Budget {
                path: place.root,
                names: Vec::from_iter(place.names),
                agent: reader.agent,
                limit: reader.limit,
                used,
                skills,
                problem,
            });
        }
        Ok(budgets)
    }
}
