//! Finds the categories and capabilities that a set, role or target has no skill for.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Capability, Category, Resolver, RoleName, SetName, Subject};
use crate::home::{Home, HomeState};
use crate::skill::SkillId;
use crate::util::error::Result;

/// The subjects to look at. If all are empty, it means every set and role, and the profile's
/// targets.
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
    /// The taxonomy's categories that no member has. An area with families is reported by those.
    pub(crate) categories: Vec<Gap<Category>>,
    /// The capabilities that some skill of the catalog has, and no member.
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

/// Compares the labels of each subject's members with those in the catalog.
pub(crate) fn find_gaps(home: &Home, options: &GapOptions) -> Result<Vec<Gaps>> {
    let current = home.current()?;
    let HomeState {
        catalog, settings, ..
    } = &current;
    let named = named_subjects(home, &current, options)?;
    let mut requests = catalog.requests(settings)?;
    if named.is_empty() {
        requests.retain(|subject, _| match subject {
            Subject::Target { profile, .. } => *profile == settings.profile,
            _ => true,
        });
    } else {
        requests.retain(|subject, _| named.contains(subject));
    }

    let taxonomy = catalog.categories()?;
    let mut categories = Holders::new();
    for name in taxonomy.keys() {
        let has_families = taxonomy
            .keys()
            .any(|other| other != name && name.contains(other));
        if !has_families {
            categories.insert(name.clone(), Vec::new());
        }
    }
    let mut capabilities = Holders::new();
    let skills = catalog
        .map_all_skills(|skill| (skill.id, skill.accepted.is_some(), skill.record.curation))?;
    for (id, is_accepted, curation) in skills {
        let holder = (id, is_accepted && !curation.deprecated);
        for name in &curation.categories {
            if let Some(holders) = categories.get_mut(name) {
                holders.push(holder.clone());
            }
        }
        for name in curation.capabilities {
            capabilities.entry(name).or_default().push(holder.clone());
        }
    }

    let resolver = Resolver::new(catalog, requests.values(), None)?;
    let mut gaps = Vec::new();
    for (subject, request) in &requests {
        let resolution = resolver.resolve(request);
        let members = resolution.members().map(|(id, _)| id).collect();
        gaps.push(Gaps {
            subject: subject.clone(),
            categories: lacking(&categories, &members),
            capabilities: lacking(&capabilities, &members),
        });
    }
    Ok(gaps)
}

/// Returns the subjects that `options` name. Fails if one does not exist.
fn named_subjects(
    home: &Home,
    current: &HomeState<'_>,
    options: &GapOptions,
) -> Result<BTreeSet<Subject>> {
    let HomeState {
        catalog, settings, ..
    } = current;
    let mut subjects = BTreeSet::new();
    for name in &options.sets {
        catalog.known_set(name)?;
        subjects.insert(Subject::Set { name: name.clone() });
    }
    for name in &options.roles {
        catalog.known_role(name)?;
        subjects.insert(Subject::Role { name: name.clone() });
    }
    for typed in &options.targets {
        let profile = catalog.chosen_profile(&settings.profile)?;
        for name in profile.find(typed, settings, &home.environment)? {
            subjects.insert(Subject::Target {
                profile: settings.profile.clone(),
                name,
            });
        }
    }
    Ok(subjects)
}

/// The skills that have each label, each with whether it is accepted and not deprecated.
type Holders<T> = BTreeMap<T, Vec<(SkillId, bool)>>;

/// Returns the labels that none of `members` has.
fn lacking<T: Clone>(labels: &Holders<T>, members: &BTreeSet<&SkillId>) -> Vec<Gap<T>> {
    let gaps = labels
        .iter()
        .filter(|(_, holders)| !holders.iter().any(|(id, _)| members.contains(id)));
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
