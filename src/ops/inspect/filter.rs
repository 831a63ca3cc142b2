//! Narrows the catalog's skills by category, source, state and the like.

use std::collections::BTreeSet;

use super::served::Served;
use super::status::{StatusOptions, read_status};
use crate::agent::Agent;
use crate::catalog::{
    Capability, Category, Curation, Lifecycle, ResolveRequest, Resolver, SetName, Skill, SourceName,
};
use crate::deploy::State;
use crate::home::{Home, HomeState};
use crate::intake::open::named_source;
use crate::intake::options::compile_globs;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Conditions on skills. A skill must pass every field that is not empty, by matching any of its
/// values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SkillFilter {
    /// Globs over ids.
    pub(crate) patterns: Vec<String>,
    /// Only skills that are in no category.
    pub(crate) unclassified: bool,
    /// Targets that are to have the skill: agent ids, or paths if they have a `/`.
    pub(crate) targets: Vec<String>,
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

impl SkillFilter {
    /// Returns those of `ids` that pass the patterns, and the conditions on copies.
    pub(crate) fn by_id_and_copies(
        &self,
        home: &Home,
        mut ids: BTreeSet<SkillId>,
    ) -> Result<BTreeSet<SkillId>> {
        if !self.patterns.is_empty() {
            let globs = compile_globs(&self.patterns)?;
            ids.retain(|id| globs.is_match(id.as_str()));
        }
        if !self.states.is_empty() || !self.targets.is_empty() {
            let options = StatusOptions {
                targets: self.targets.clone(),
                ..StatusOptions::default()
            };
            let mut found = BTreeSet::new();
            for target in read_status(home, &options)?.targets {
                for copy in target.skills {
                    if self.states.contains(&copy.state) || (self.states.is_empty() && copy.wanted)
                    {
                        found.insert(copy.id);
                    }
                }
            }
            ids.retain(|id| found.contains(id.as_str()));
        }
        Ok(ids)
    }
}

/// The skills that pass all of a filter but for its lifecycles, and where those skills go.
pub(super) struct Candidates {
    pub(super) ids: BTreeSet<SkillId>,
    pub(super) served: Served,
}

impl Candidates {
    /// Narrows the catalog down before it resolves, since resolving all of a large one is slow.
    pub(super) fn of(home: &Home, current: &HomeState<'_>, filter: &SkillFilter) -> Result<Self> {
        let catalog = &current.catalog;
        let prefiltered = prefilter(home, current, filter)?;
        let of_records = SkillFilter {
            unclassified: filter.unclassified,
            categories: filter.categories.clone(),
            capabilities: filter.capabilities.clone(),
            sources: filter.sources.clone(),
            agents: filter.agents.clone(),
            ..SkillFilter::default()
        };
        let ids = if of_records == SkillFilter::default() {
            prefiltered.map_or_else(|| catalog.skill_ids(), Ok)?
        } else {
            let passes = label_matcher(home, current, &of_records)?;
            let mut skills = match prefiltered {
                Some(ids) => catalog.candidates_among(ids)?,
                None => catalog.all_candidates()?,
            };
            skills.retain(|skill| passes(&skill.labels.curation, &skill.labels.sources));
            skills.into_iter().map(|skill| skill.id).collect()
        };
        let is_narrowed = *filter != SkillFilter::default();
        let served = Served::of(current, is_narrowed.then_some(&ids))?;
        Ok(Self { ids, served })
    }
}

/// Returns the skills that pass those fields of `filter` which need none of their records, or
/// `None` if all those fields are empty.
fn prefilter(
    home: &Home,
    current: &HomeState<'_>,
    filter: &SkillFilter,
) -> Result<Option<BTreeSet<SkillId>>> {
    let SkillFilter {
        sets,
        patterns,
        states,
        targets,
        ..
    } = filter;
    if sets.is_empty() && patterns.is_empty() && states.is_empty() && targets.is_empty() {
        return Ok(None);
    }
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
    filter.by_id_and_copies(home, ids).map(Some)
}

/// Returns a test for the fields of `filter` that `prefilter` leaves. An unknown name in them is an
/// error, and not an empty result.
pub(crate) fn skill_matcher<'f>(
    home: &Home,
    current: &HomeState<'_>,
    filter: &'f SkillFilter,
) -> Result<impl Fn(&Skill, Lifecycle) -> bool + Sync + use<'f>> {
    let has_labels = label_matcher(home, current, filter)?;
    Ok(move |skill: &Skill, lifecycle| {
        let sources: Vec<_> = skill.latest_origins().into_keys().cloned().collect();
        passes(&filter.lifecycles, |wanted| *wanted == lifecycle)
            && has_labels(&skill.record.curation, &sources)
    })
}

/// Whether any of a field's `values` passes `test`, or the field is empty.
fn passes<T>(values: &[T], test: impl Fn(&T) -> bool) -> bool {
    values.is_empty() || values.iter().any(test)
}

/// Like [`skill_matcher`], for a skill's curation and sources alone.
fn label_matcher<'f>(
    home: &Home,
    current: &HomeState<'_>,
    filter: &'f SkillFilter,
) -> Result<impl Fn(&Curation, &[SourceName]) -> bool + Sync + use<'f>> {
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
    Ok(move |curation: &Curation, own_sources: &[SourceName]| {
        passes(&filter.categories, |category| {
            curation.categories.iter().any(|own| category.contains(own))
        }) && passes(&filter.capabilities, |capability| {
            curation.capabilities.contains(capability)
        }) && passes(&sources, |source| own_sources.contains(source))
            && (!filter.unclassified || curation.categories.is_empty())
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
    let Candidates { ids, served } = Candidates::of(home, current, filter)?;
    let ids = current.catalog.map_skills(ids, |skill| {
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
