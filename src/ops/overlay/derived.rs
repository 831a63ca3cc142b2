//! Lists the skills that are derived from others: overlays and forks.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::layout::CatalogDir;
use crate::catalog::{Derivation, Skill};
use crate::curate::overlay::merge::{Conflict, merge_trees};
use crate::curate::selection::Selection;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::ops::project::nearest::load_project;
use crate::ops::project::overlays::{pin_derivation, pins_with_overlays};
use crate::ops::scope::Scope;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// An overlay or a fork.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct DerivedSkill {
    pub(crate) id: SkillId,
    pub(crate) derived_from: Derivation,
    /// The newer version that `update` has found for an overlay.
    pub(crate) upstream: Option<TreeId>,
    /// The overlay's conflicts with that version.
    pub(crate) conflicts: Vec<Conflict>,
}

/// Lists every overlay and fork in `scope`, in order of id. No source is contacted.
pub(crate) fn derived_skills(home: &Home, scope: Scope) -> Result<Vec<DerivedSkill>> {
    let mut skills = Vec::new();
    match scope {
        Scope::Catalog => {
            for (skill, derived_from) in select_derived(&home.current()?, &Selection::All)? {
                let conflicts = match skill.known_conflict() {
                    Ok(sides) => merge_trees(&home.store, sides, None)?.conflicts,
                    Err(_) => Vec::new(),
                };
                skills.push(DerivedSkill {
                    id: skill.id,
                    derived_from,
                    upstream: skill.upstream,
                    conflicts,
                });
            }
        }
        // A lock records no pending update, so it has no conflicts either.
        Scope::Project => {
            for (id, pin) in pins_with_overlays(&load_project(home)?) {
                skills.push(DerivedSkill {
                    id: id.clone(),
                    derived_from: pin_derivation(id, pin),
                    upstream: None,
                    conflicts: Vec::new(),
                });
            }
        }
    }
    Ok(skills)
}

/// Returns the selected overlays and forks of the catalog. Fails if a named skill is neither.
pub(super) fn select_derived(
    current: &HomeState<'_>,
    skills: &Selection,
) -> Result<Vec<(Skill, Derivation)>> {
    let catalog = &current.catalog;
    if *skills != Selection::All {
        return skills
            .skills(catalog)?
            .into_iter()
            .map(with_derivation)
            .collect();
    }
    // A base that has been withdrawn is named only by its skill's record.
    let ids = if catalog.may_have_refusals()? {
        catalog.skill_ids()?
    } else {
        let bases = catalog.entries_in(CatalogDir::Bases)?;
        bases
            .into_iter()
            .filter_map(|(id, _)| id.parse().ok())
            .collect()
    };
    let mut skills = catalog.skills_among(ids)?;
    skills.retain(|skill| skill.accepted.is_some() && skill.base.is_some());
    Ok(skills
        .into_iter()
        .filter_map(|skill| with_derivation(skill).ok())
        .collect())
}

fn with_derivation(skill: Skill) -> Result<(Skill, Derivation)> {
    match skill.record.derived_from.clone() {
        Some(derivation) => Ok((skill, derivation)),
        None => Err(Error::not_found(
            format!("`{}` is neither customized nor a fork", skill.id),
            "plain `skillstow diff` shows what waits, and edited copies",
        )),
    }
}
