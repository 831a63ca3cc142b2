//! Describes the skills that a project pins, which the catalog need not have.

use std::collections::BTreeSet;

use itertools::Itertools as _;
use schemars::JsonSchema;
use serde::Serialize;

use super::filter::{SkillFilter, skills_passing};
use super::list::{OriginInfo, SkillInfo};
use crate::catalog::{Curation, Lifecycle, short_version};
use crate::home::skill_names::summary_of_pin;
use crate::home::{Home, HomeState};
use crate::project::{Pin, PinOrigin, Project};
use crate::skill::SkillId;
use crate::skill::secrets::redact;
use crate::util::error::Result;
use crate::util::name::unique_slug;
use crate::util::path::RealPath;

/// The skills of one project.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct ProjectSkills {
    /// The folder of its `skillstow.toml`.
    pub(crate) path: RealPath,
    pub(crate) skills: Vec<SkillInfo>,
}

/// Returns the pins that pass `filter`. Only the catalog knows of categories, sets and the like, so a pin
/// passes those conditions if the catalog's skill of the same id does.
pub(crate) fn pins_passing(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    filter: &SkillFilter,
) -> Result<BTreeSet<SkillId>> {
    let mut ids = BTreeSet::new();
    for (id, pin) in &project.lock.pins {
        if filter.sources.is_empty() || filter.sources.iter().any(|typed| is_from(pin, typed)) {
            ids.insert(id.clone());
        }
    }
    let for_catalog = SkillFilter {
        patterns: Vec::new(),
        sources: Vec::new(),
        states: Vec::new(),
        targets: Vec::new(),
        ..filter.clone()
    };
    if let Some(passing) = skills_passing(home, current, &for_catalog)? {
        ids.retain(|id| passing.binary_search(id).is_ok());
    }
    filter.by_id_and_copies(home, ids)
}

fn is_from(pin: &Pin, typed: &str) -> bool {
    pin.without_overlay()
        .origin
        .followed()
        .is_some_and(|(location, _)| {
            location.is_called(typed) || location.label() == typed || location.to_string() == typed
        })
}

/// Describes a pin as `list` does a skill of the catalog. The description is empty if neither the store
/// nor the project has the skill's files yet.
pub(crate) fn describe_pin(
    home: &Home,
    project: &Project,
    id: &SkillId,
    pin: &Pin,
) -> Result<SkillInfo> {
    let upstream = pin.without_overlay();
    let mut origins = Vec::new();
    let mut source = None;
    if let Some((location, path)) = upstream.origin.followed() {
        source = Some(location.short_name());
        origins.push(OriginInfo {
            source: unique_slug(location.label(), &location.identity()).parse()?,
            location: Some(location.to_string()),
            path: path.clone(),
            commit: upstream.origin.revision(),
            tree: upstream.tree,
        });
    } else if let PinOrigin::Project(path) = &upstream.origin {
        source = Some(format!("./{path}"));
    }

    let mut agents = Vec::new();
    for folder in pin.targets.keys() {
        let keys = project
            .file
            .keys
            .iter()
            .filter(|(_, known)| *known == folder);
        agents.extend(keys.map(|(key, _)| key.clone()));
    }
    let description = summary_of_pin(home, project, id, pin).map(|summary| summary.description);
    Ok(SkillInfo {
        id: id.clone(),
        tree: Some(pin.tree),
        description: redact(&description.unwrap_or_default()).into_owned(),
        lifecycle: if pin.base.is_some() {
            Lifecycle::Customized
        } else {
            Lifecycle::Routed
        },
        origins,
        pending: None,
        targets: agents.iter().filter_map(|key| key.parse().ok()).collect(),
        agents: agents.into_iter().sorted().collect(),
        source,
        version: pin
            .version()
            .as_deref()
            .map(short_version)
            .map(String::from),
        edited: pin.base.is_some(),
        editable: false,
        usage: None,
        cloned: false,
        held: false,
        update_waits: false,
        curation: Curation::default(),
        derived_from: None,
        problem: None,
    })
}
