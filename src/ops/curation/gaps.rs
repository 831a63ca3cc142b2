//! The categories and capabilities that a set, role or target has no skill for.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Capability, Category, Resolver, RoleName, SetName, Subject};
use crate::home::Home;
use crate::skill::SkillId;
use crate::util::error::Result;

/// What to look at. With nothing, it is every set and role, and the profile's targets.
#[derive(Clone, Debug, Default)]
pub(crate) struct GapOptions {
    pub(crate) sets: Vec<SetName>,
    pub(crate) roles: Vec<RoleName>,
    /// Agent ids, names of targets, or paths if they have a `/`.
    pub(crate) targets: Vec<String>,
}

/// What one subject lacks.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Gaps {
    pub(crate) subject: Subject,
    /// Of the taxonomy. An area that has families is told by those.
    pub(crate) categories: Vec<Gap<Category>>,
    /// Of those that any skill of the catalog has.
    pub(crate) capabilities: Vec<Gap<Capability>>,
}

/// A label that no member has.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "{T}Gap")]
pub(crate) struct Gap<T> {
    pub(crate) name: T,
    /// The accepted skills that have it and are not deprecated.
    pub(crate) available: Vec<SkillId>,
}

/// Compares members' labels with the catalog's.
pub(crate) fn find_gaps(home: &Home, options: &GapOptions) -> Result<Vec<Gaps>> {
    let current = home.current()?;
    let (catalog, settings, mut chosen) = (&current.catalog, &current.settings, BTreeSet::new());
    for name in &options.sets {
        chosen.insert(catalog.known_set(name).map(|_| Subject::Set { name: name.clone() })?);
    }
    for name in &options.roles {
        chosen.insert(catalog.known_role(name).map(|_| Subject::Role { name: name.clone() })?);
    }
    for typed in &options.targets {
        let names =
            catalog.chosen_profile(&settings.profile)?.find(typed, settings, &home.environment)?;
        chosen.extend(
            names
                .into_iter()
                .map(|name| Subject::Target { profile: settings.profile.clone(), name }),
        );
    }
    let mut demands = catalog.requests(settings)?;
    let is_elsewhere = |subject: &Subject| matches!(subject, Subject::Target { profile, .. } if *profile != settings.profile);
    demands.retain(|subject, _| {
        if chosen.is_empty() { !is_elsewhere(subject) } else { chosen.contains(subject) }
    });

    let taxonomy = catalog.categories()?;
    let leaves = taxonomy
        .keys()
        .filter(|name| !taxonomy.keys().any(|other| other != *name && name.contains(other)));
    let (mut categories, mut capabilities) =
        (leaves.map(|name| (name.clone(), Vec::new())).collect::<Holders<_>>(), Holders::new());
    for (id, is_accepted, curation) in catalog.map_skills(catalog.skill_ids()?, |skill| {
        (skill.id, skill.accepted.is_some(), skill.record.curation)
    })? {
        let holder = (id, is_accepted && !curation.deprecated);
        for name in &curation.categories {
            categories.get_mut(name).into_iter().for_each(|holders| holders.push(holder.clone()));
        }
        curation
            .capabilities
            .into_iter()
            .for_each(|name| capabilities.entry(name).or_default().push(holder.clone()));
    }

    let resolver = Resolver::new(catalog, demands.values(), None)?;
    let gaps = demands.iter().map(|(subject, demand)| {
        let resolution = resolver.resolve(demand);
        let members = resolution.members().map(|(id, _)| id).collect();
        Gaps {
            subject: subject.clone(),
            categories: lacking(&categories, &members),
            capabilities: lacking(&capabilities, &members),
        }
    });
    Ok(gaps.collect())
}

/// The skills with each label, and whether each could be had.
type Holders<T> = BTreeMap<T, Vec<(SkillId, bool)>>;

fn lacking<T: Clone>(labels: &Holders<T>, members: &BTreeSet<&SkillId>) -> Vec<Gap<T>> {
    let gaps =
        labels.iter().filter(|(_, holders)| !holders.iter().any(|(id, _)| members.contains(id)));
    gaps.map(|(name, holders)| Gap {
        name: name.clone(),
        available: holders
            .iter()
            .filter(|(_, is_available)| *is_available)
            .map(|(id, _)| id.clone())
            .collect(),
    })
    .collect()
}
