//! A skill that sets `disable-model-invocation` is not served, unless the settings say so for its source
//! or for a set. Some libraries set it in every skill, only to keep them out of an agent's listing.

use itertools::Itertools as _;

use crate::catalog::graph::reach;
use crate::catalog::{ResolveRequest, Resolved, Resolver};
use crate::home::HomeState;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Warning;

/// Whether the user has chosen to serve `id` though it is hidden.
pub(super) fn is_served_anyway(current: &HomeState<'_>, id: &SkillId) -> Result<bool> {
    let catalog = &current.catalog;
    let chosen = &current.settings.search;
    if let Some(skill) = catalog.skill(id)?
        && skill
            .record
            .origins
            .keys()
            .any(|source| chosen.serve_hidden_sources.contains(source))
    {
        return Ok(true);
    }
    for name in &chosen.serve_hidden_sets {
        // The set may have been deleted since.
        let Ok(set) = catalog.known_set(name) else {
            continue;
        };
        let request = ResolveRequest::of_set(name.clone(), set);
        let mut resolver = Resolver::open(catalog, [&request])?;
        resolver.load(Some(reach([id], resolver.ties())))?;
        if resolver
            .resolve(&request)
            .skills
            .get(id)
            .and_then(Resolved::member)
            .is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Says why `id` is not served, and what would serve it.
pub(super) fn explain(current: &HomeState<'_>, id: &SkillId) -> Result<Warning> {
    let mut message =
        format!("`{id}` matches, but is not served since it sets `disable-model-invocation`");
    if let Some(skill) = current.catalog.skill(id)?
        && let Some(source) = skill.record.origins.keys().next()
    {
        let mut chosen = current.settings.search.serve_hidden_sources.clone();
        chosen.retain(|name| matches!(current.catalog.source(name), Ok(Some(_))));
        message += &format!(
            "; `skillstow settings set search.serve-hidden-sources {}` serves such skills of its source",
            chosen.iter().chain([source]).join(",")
        );
    }
    Ok(Warning::new(Code::NotServed, message))
}
