//! Chooses the skills that are published, and leaves out those that must not be.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::catalog::exclusion::{Exclusion, LICENSE};
use crate::catalog::graph::reach;
use crate::catalog::{Catalog, Category, Reason, ResolveRequest, Resolved, Resolver, Set, SetName};
use crate::home::Home;
use crate::home::export_guard::refuse_secrets;
use crate::home::scans::lint_report;
use crate::object::TreeId;
use crate::render::copy_of;
use crate::skill::{License, LicenseClass, SkillId, Summary};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices, some_skills};

const OUTCOME: &str = "is not published";

/// A skill as others will get it.
pub(super) struct PublishedSkill {
    /// What an agent's copy of it has.
    pub(super) tree: TreeId,
    pub(super) description: String,
    pub(super) license: License,
    /// The text of its repository's licence, if it has no such file of its own.
    pub(super) license_text: Option<Vec<u8>>,
    pub(super) categories: BTreeSet<Category>,
    /// The published skills that it requires, directly or not.
    pub(super) requires: BTreeSet<SkillId>,
    /// The published skills that it refers to.
    pub(super) links: BTreeSet<SkillId>,
}

/// Returns the members of `set`, or else all accepted skills, without those that `notices` then name.
pub(super) fn select(
    home: &Home,
    catalog: &Catalog<'_>,
    set: Option<&SetName>,
    notices: &mut Notices,
) -> Result<BTreeMap<SkillId, PublishedSkill>> {
    let request = match set {
        Some(name) => ResolveRequest::of_set(name.clone(), catalog.known_set(name)?),
        None => {
            let accepted = catalog.map_all_skills(|skill| skill.accepted.map(|_| skill.id))?;
            let all = Set {
                skills: accepted.into_iter().flatten().collect(),
                ..Set::default()
            };
            ResolveRequest::of_set("all".parse()?, all)
        }
    };
    let mut resolution = Resolver::new(catalog, [&request], None)?.resolve(&request);
    if let Some((_, damage)) = resolution.unknown.pop_first() {
        return Err(damage);
    }

    let outcomes: Vec<_> = resolution
        .skills
        .par_iter()
        .map(|(id, resolved)| (id, examine(home, catalog, id, resolved)))
        .collect();
    let mut skills = BTreeMap::new();
    for (id, outcome) in outcomes {
        match outcome? {
            Outcome::Published(skill) => {
                skills.insert(id.clone(), skill);
            }
            Outcome::Refused(need) => notices.needs.push(need),
            Outcome::NoMember => {}
        }
    }
    tie_together(catalog, &mut skills, notices)?;

    let restricted: Vec<_> = skills
        .iter()
        .filter(|(_, skill)| skill.license.class == LicenseClass::Restricted)
        .map(|(id, _)| id)
        .collect();
    if !restricted.is_empty() && catalog.policy()?.licenses.export.is_none() {
        let message = format!(
            "the licence of {} restricts passing it on; `skillstow policy set licenses.export permissive conditional` leaves such skills out",
            some_skills(restricted)
        );
        notices.warn(Code::License, message);
    }
    Ok(skills)
}

enum Outcome {
    Published(PublishedSkill),
    Refused(Need),
    /// The set excludes it, or it has no version that could be published.
    NoMember,
}

/// Refuses a skill because of `exclusion`. The waiver is only named in the message, since agents run a
/// need's command without reading it.
fn refused(id: &SkillId, tree: TreeId, exclusion: &Exclusion) -> Outcome {
    let need = exclusion.need(id, tree, OUTCOME);
    let message = format!(
        "{}; only if that is wrong, `skillstow waive {tree:.12} {}` lets it pass",
        need.message, exclusion.rule
    );
    Outcome::Refused(Need::manual(need.code, message))
}

fn examine(
    home: &Home,
    catalog: &Catalog<'_>,
    id: &SkillId,
    resolved: &Resolved,
) -> Result<Outcome> {
    let Some(tree) = resolved.member() else {
        for reason in &resolved.reasons {
            match (reason, resolved.tree) {
                (Reason::Excluded(exclusion), Some(tree)) if exclusion.rule == LICENSE => {
                    return Ok(refused(id, tree, exclusion));
                }
                (Reason::Lacks(_), _) => {
                    return Ok(Outcome::Refused(Need::manual(
                        Code::Requirement,
                        format!("`{id}` {OUTCOME}: it {reason}"),
                    )));
                }
                _ => {}
            }
        }
        return Ok(Outcome::NoMember);
    };
    if let Err(error) = refuse_secrets(home, catalog, id, tree, OUTCOME) {
        return error.need().cloned().map(Outcome::Refused).ok_or(error);
    }
    let policy = catalog.policy()?;
    let license = catalog.license(id, tree)?;
    let mut exclusions =
        catalog.unsafe_by(&policy, tree, &lint_report(home, tree, id)?.findings)?;
    exclusions.extend(catalog.condemned(tree)?);
    if let Some(allowed) = &policy.licenses.export {
        exclusions.extend(catalog.disallowed(&license, allowed, tree)?);
    }
    if let Some(exclusion) = exclusions.first() {
        return Ok(refused(id, tree, exclusion));
    }

    let tree = match &resolved.adjustments {
        Some(adjustments) => copy_of(&home.store, tree, id, adjustments, &[])?,
        None => tree,
    };
    Ok(Outcome::Published(PublishedSkill {
        tree,
        description: Summary::of(&home.store, tree)?.description,
        license,
        license_text: None,
        categories: catalog.known_skill(id)?.record.curation.categories,
        requires: BTreeSet::new(),
        links: BTreeSet::new(),
    }))
}

/// Fills in what each skill requires and refers to, and leaves out those whose requirement is left out.
fn tie_together(
    catalog: &Catalog<'_>,
    skills: &mut BTreeMap<SkillId, PublishedSkill>,
    notices: &mut Notices,
) -> Result<()> {
    let relations = catalog.all_relations()?;
    let edges: Vec<_> = relations
        .iter()
        .flat_map(|(id, links)| links.requires.iter().map(move |needed| (id, needed)))
        .collect();
    for (id, links) in &relations {
        let mut requires = reach([id], edges.iter().copied());
        requires.remove(id);
        if let Some(lacking) = requires.iter().find(|needed| !skills.contains_key(needed)) {
            if skills.remove(id).is_some() {
                let message =
                    format!("`{id}` {OUTCOME}: it requires `{lacking}`, which is left out");
                notices.needs.push(Need::manual(Code::Requirement, message));
            }
        } else if let Some(skill) = skills.get_mut(id) {
            skill.requires = requires;
            skill.links.clone_from(&links.links_to);
        }
    }
    let published: BTreeSet<_> = skills.keys().cloned().collect();
    let mut with_dead_links = Vec::new();
    let mut missing = BTreeSet::new();
    for (id, skill) in skills.iter_mut() {
        if !skill.links.is_subset(&published) {
            with_dead_links.push(id);
            missing.extend(skill.links.difference(&published).cloned());
            skill.links.retain(|id| published.contains(id));
        }
    }
    if !missing.is_empty() {
        let message = format!(
            "the links from {} to {} will lead nowhere, unless you publish that too",
            some_skills(with_dead_links),
            some_skills(&missing)
        );
        notices.warn(Code::UnmetRequirement, message);
    }
    Ok(())
}
