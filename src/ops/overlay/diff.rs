//! Implements `diff --upstream`, which shows what the user and the source have each changed since
//! the base of an overlay or a fork.

use schemars::JsonSchema;
use serde::Serialize;

use super::derived::select_derived;
use crate::catalog::{Derivation, Skill};
use crate::curate::selection::Selection;
use crate::curate::source_location::locate;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::ops::inspect::skill_diff::{SkillDiff, diff_trees};
use crate::ops::project::nearest::load_project;
use crate::ops::project::overlays::{
    obtain_overlay, pin_derivation, pins_with_overlays, upstream_of_pin,
};
use crate::ops::scope::Scope;
use crate::ops::skills::update::moves::Followed;
use crate::ops::skills::update::upstream::tree_upstream;
use crate::plan::project::edit::selected_pins;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// What each side has done since the base of an overlay or a fork.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Divergence {
    pub(crate) skill: SkillId,
    pub(crate) derived_from: Derivation,
    pub(crate) ours: SkillDiff,
    pub(crate) theirs: SkillDiff,
    /// Why upstream could not be read. `theirs` is then what the catalog last knew.
    pub(crate) problem: Option<String>,
}

/// Compares overlays and forks with their bases, and the bases with what their sources have now.
pub(crate) fn list_divergences(
    home: &Home,
    scope: Scope,
    skills: &Selection,
) -> Result<Vec<Divergence>> {
    let current = home.current()?;
    let mut divergences = Vec::new();
    match scope {
        Scope::Catalog => {
            for (skill, derivation) in select_derived(&current, skills)? {
                let last_known = last_known_upstream(&current, &skill, &derivation)?;
                let fetched = fetch_upstream(home, &current, &skill, &derivation, last_known);
                divergences.push(divergence_of(
                    home, skill.id, derivation, fetched, last_known,
                )?);
            }
        }
        Scope::Project => {
            let project = load_project(home)?;
            let ids = match skills {
                Selection::All => pins_with_overlays(&project)
                    .map(|(id, _)| id.clone())
                    .collect(),
                Selection::Named(_) => selected_pins(&project, skills)?,
            };
            for id in &ids {
                let pin = obtain_overlay(home, &current, &project, id)?;
                let fetched = upstream_of_pin(home, &current, &project, id, &pin.without_overlay());
                divergences.push(divergence_of(
                    home,
                    id.clone(),
                    pin_derivation(id, pin),
                    fetched,
                    None,
                )?);
            }
        }
    }
    Ok(divergences)
}

/// Returns the newest version that the catalog has of the skill that `skill` is derived from.
fn last_known_upstream(
    current: &HomeState<'_>,
    skill: &Skill,
    derivation: &Derivation,
) -> Result<Option<TreeId>> {
    let Some(original) = current.catalog.skill(&derivation.skill)? else {
        return Ok(None);
    };
    // A fork that was made in place has replaced its original.
    if original.id == skill.id && skill.overlay().is_none() {
        return Ok(None);
    }
    let original = original.without_overlay();
    Ok(original.pending.or(original.accepted))
}

/// Fetches the tree that the source of an overlay or a fork has now.
fn fetch_upstream(
    home: &Home,
    current: &HomeState<'_>,
    skill: &Skill,
    derivation: &Derivation,
    last_known: Option<TreeId>,
) -> Result<TreeId> {
    let origin = match (&derivation.source, &derivation.path) {
        (Some(source), Some(path)) => Some((source, path)),
        _ => skill
            .latest_origins()
            .pop_first()
            .map(|(source, origin)| (source, &origin.path)),
    };
    if let Some((name, path)) = origin
        && let Some(record) = current.catalog.source(name)?
    {
        let location = locate(name, &record, &current.settings, &home.environment)?;
        let followed = Followed {
            id: &derivation.skill,
            path,
            tree: derivation.base,
            revision: None,
            via: None,
            with_variants: skill.record.has_variants,
            is_untraced: false,
        };
        return tree_upstream(home, current, &location, &record.signers, followed);
    }
    match last_known {
        // The upstream of a fork of a self-written skill is that skill.
        Some(tree) if derivation.source.is_none() && skill.overlay().is_none() => Ok(tree),
        _ => Err(Error::not_found(
            "the catalog has no source for it",
            "add that again with `skillstow add`",
        )),
    }
}

/// Compares both sides with their base. `last_known` stands in for an upstream that could not be
/// fetched.
fn divergence_of(
    home: &Home,
    skill: SkillId,
    derivation: Derivation,
    fetched: Result<TreeId>,
    last_known: Option<TreeId>,
) -> Result<Divergence> {
    let (upstream, problem) = match fetched {
        Ok(tree) => (tree, None),
        Err(error) => (
            last_known.unwrap_or(derivation.base),
            Some(error.with_next_step()),
        ),
    };
    let ours = diff_trees(home, &skill, Some(derivation.base), Some(derivation.tree))?;
    let theirs = diff_trees(home, &skill, Some(derivation.base), Some(upstream))?;
    Ok(Divergence {
        skill,
        derived_from: derivation,
        ours,
        theirs,
        problem,
    })
}
