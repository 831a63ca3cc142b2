//! Narrows the catalog's skills by category, source, state and the like.

use std::collections::BTreeSet;

use super::served::Served;
use super::status::{StatusOptions, read_status};
use crate::agent::Agent;
use crate::catalog::{Capability, Category, Lifecycle, ResolveRequest, Resolver, SetName, Skill};
use crate::deploy::State;
use crate::home::{Home, HomeState};
use crate::intake::open::named_source;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Conditions on skills. A skill must pass every field that is not empty, by matching any of its
/// values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SkillFilter {
    /// An area stands for its families too.
    pub(crate) categories: Vec<Category>,
    pub(crate) capabilities: Vec<Capability>,
    pub(crate) lifecycles: Vec<Lifecycle>,
    /// Sources, by name or address.
    pub(crate) sources: Vec<String>,
    /// Ids of agents that the skill's record must allow.
    pub(crate) agents: Vec<String>,
    pub(crate) sets: Vec<SetName>,
    /// States of the skill's copy at any target of the profile or the nearest project.
    pub(crate) states: Vec<State>,
}

/// Returns the skills that pass the sets and states of `filter`, which needs none of their records.
pub(crate) fn prefilter(
    home: &Home,
    current: &HomeState<'_>,
    filter: &SkillFilter,
) -> Result<BTreeSet<SkillId>> {
    let catalog = &current.catalog;
    let mut ids = current.catalog.skill_ids()?;
    if !filter.sets.is_empty() {
        let requests = filter
            .sets
            .iter()
            .map(|name| {
                Ok(ResolveRequest::of_set(
                    name.clone(),
                    catalog.known_set(name)?,
                ))
            })
            .collect::<Result<Vec<_>>>()?;
        let resolver = Resolver::new(catalog, &requests, None)?;
        let resolutions: Vec<_> = requests
            .iter()
            .map(|request| resolver.resolve(request))
            .collect();
        ids = resolutions
            .iter()
            .flat_map(|resolution| resolution.members())
            .map(|(id, _)| id.clone())
            .collect();
    }
    if !filter.states.is_empty() {
        let copies = read_status(home, &StatusOptions::default())?
            .targets
            .into_iter()
            .flat_map(|target| target.skills);
        let found: BTreeSet<_> = copies
            .filter(|copy| filter.states.contains(&copy.state))
            .map(|copy| copy.id)
            .collect();
        ids.retain(|id| found.contains(id.as_str()));
    }
    Ok(ids)
}

/// Returns a test for the fields of `filter` that `prefilter` leaves. An unknown name in them is an
/// error, and not an empty result.
pub(crate) fn skill_matcher<'f>(
    home: &Home,
    current: &HomeState<'_>,
    filter: &'f SkillFilter,
) -> Result<impl Fn(&Skill, Lifecycle) -> bool + Sync + use<'f>> {
    fn passes<T>(values: &[T], test: impl Fn(&T) -> bool) -> bool {
        values.is_empty() || values.iter().any(test)
    }
    current.catalog.check_categories(&filter.categories)?;
    let sources = filter
        .sources
        .iter()
        .map(|typed| Ok(named_source(home, current, typed)?.0))
        .collect::<Result<Vec<_>>>()?;
    let agents = filter
        .agents
        .iter()
        .map(|typed| Ok([Agent::find(typed)?.id.to_owned()].into()))
        .collect::<Result<Vec<_>>>()?;
    Ok(move |skill: &Skill, lifecycle| {
        let curation = &skill.record.curation;
        passes(&filter.categories, |category| {
            curation.categories.iter().any(|own| category.contains(own))
        }) && passes(&filter.capabilities, |capability| {
            curation.capabilities.contains(capability)
        }) && passes(&filter.lifecycles, |wanted| *wanted == lifecycle)
            && passes(&sources, |source| {
                skill.latest_origins().contains_key(source)
            })
            && passes(&agents, |agent| curation.suits(agent))
    })
}

/// Returns the skills that pass `filter`, or `None` without any reading if the filter is empty.
pub(crate) fn skills_passing(
    home: &Home,
    current: &HomeState<'_>,
    filter: &SkillFilter,
) -> Result<Option<Vec<SkillId>>> {
    if *filter == SkillFilter::default() {
        return Ok(None);
    }
    let passes = skill_matcher(home, current, filter)?;
    let served = Served::of(current, None)?;
    let ids = current
        .catalog
        .map_skills(prefilter(home, current, filter)?, |skill| {
            passes(&skill, served.lifecycle(&skill)).then_some(skill.id)
        })?;
    let ids: Vec<_> = ids.into_iter().flatten().collect();
    if ids.is_empty() {
        for capability in &filter.capabilities {
            current.catalog.check_capability(capability)?;
        }
    }
    Ok(Some(ids))
}
