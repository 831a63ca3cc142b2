//! The rules of resolution. Each request is resolved in one pass over each revision that it uses.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::resolution::Resolution;
use super::resolver::{Resolver, Revision};
use crate::catalog::candidates::Candidate;
use crate::catalog::exclusion::LICENSE;
use crate::catalog::graph::reach;
use crate::catalog::{ExcludedBy, Predicate, Reason, ResolveRequest, Resolved};
use crate::object::SnapshotId;
use crate::skill::{SkillId, Summary};
use crate::util::error::{Error, Result};

type Skills = BTreeMap<SkillId, Resolved>;

/// For each required skill, the skills that require it.
type Requirers<'a> = BTreeMap<&'a SkillId, Vec<&'a SkillId>>;

impl Resolver<'_> {
    pub(crate) fn resolve(&self, request: &ResolveRequest) -> Resolution {
        self.resolve_together([request])
    }

    /// Resolves the requests of targets that share a folder, which gets what any of them wants.
    pub(crate) fn resolve_together<'d>(
        &self,
        requests: impl IntoIterator<Item = &'d ResolveRequest>,
    ) -> Resolution {
        let mut resolution = Resolution::default();
        let mut conflicts = BTreeSet::new();
        for request in requests {
            resolution.faults.extend(request.faults.iter().cloned());
            for (&at, revision) in &self.revisions {
                if at.is_some() && !request.sets.contains_key(&at) {
                    continue;
                }
                resolution.unite(
                    Pass {
                        resolver: self,
                        revision,
                        at,
                        request,
                    }
                    .run(),
                );
                for (id, relations) in &revision.relations {
                    for other in &relations.conflicts_with {
                        conflicts.insert((id.min(other), id.max(other)));
                    }
                }
            }
        }

        for (one, other) in conflicts {
            if is_member(&resolution.skills, one) && is_member(&resolution.skills, other) {
                let message = format!("`{one}` conflicts with `{other}`");
                resolution
                    .faults
                    .push(Error::invalid(message, "exclude one of them"));
            }
        }
        resolution
    }
}

/// The resolution of one request in one revision.
struct Pass<'r, 'a> {
    resolver: &'r Resolver<'a>,
    revision: &'r Revision<'a>,
    /// The id of `revision`, or `None` if it is head.
    at: Option<SnapshotId>,
    request: &'r ResolveRequest,
}

impl Pass<'_, '_> {
    fn run(&self) -> Resolution {
        let mut skills = self.decide_asked_for();
        self.add_named_by_sets(&mut skills);
        self.add_required(&mut skills);

        for resolved in skills.values_mut() {
            if let Some(at) = self.at {
                resolved.reasons.push(Reason::Frozen(at));
            }
            resolved.reasons.sort();
            resolved.reasons.dedup();
        }

        let unknown = self.unknown_skills(&skills);
        skills.retain(|id, _| !unknown.contains_key(id));
        Resolution {
            skills,
            unknown,
            faults: Vec::new(),
        }
    }

    /// Decides on each skill that a route, a list or a rule asks for.
    fn decide_asked_for(&self) -> Skills {
        // Each thread keeps the memory of its largest batch, so the batches are small.
        const BATCH: usize = 2048;
        let candidates = &self.revision.skills;
        let mut decided = Vec::with_capacity(candidates.len());
        for start in (0..candidates.len()).step_by(BATCH) {
            let indexes = start..candidates.len().min(start + BATCH);
            decided.par_extend(indexes.into_par_iter().filter_map(|index| {
                let skill = &candidates[index];
                let reasons = self.reasons_for(skill);
                if reasons.is_empty() || skill.damage.is_some() {
                    return None;
                }
                let resolved = self.decide_at(&skill.id, Some(index), reasons);
                Some((skill.id.clone(), resolved))
            }));
        }
        Skills::from_iter(decided)
    }

    /// Adds the skills that a set lists or excludes and that are not there yet, such as those that
    /// the catalog lacks, so that their absence is explained.
    fn add_named_by_sets(&self, skills: &mut Skills) {
        let sets = || self.request.sets_at(self.at);
        for id in sets().flat_map(|(_, set)| set.skills.iter().chain(&set.exclude)) {
            let is_in_scope = self
                .resolver
                .scope
                .as_ref()
                .is_none_or(|scope| scope.contains(id));
            if is_in_scope && !skills.contains_key(id) {
                let listed = sets()
                    .filter(|(_, set)| set.skills.contains(id))
                    .map(|(name, _)| Reason::Listed(name.clone()));
                skills.insert(id.clone(), self.decide(id, listed.collect()));
            }
        }
    }

    /// Returns the skills that could not be read, and those that only such a skill may require.
    fn unknown_skills(&self, skills: &Skills) -> BTreeMap<SkillId, Error> {
        let mut unknown = BTreeMap::new();
        for (skill, objections) in self.revision.skills.iter().zip(&self.revision.objections) {
            let damage = match (&skill.damage, objections.get()) {
                (Some(damage), _) | (None, Some(Err(damage))) => damage,
                _ => continue,
            };
            for id in reach([&skill.id], self.resolver.requirements()) {
                if id == skill.id || !skills.contains_key(&id) {
                    unknown.insert(id, Error::clone(damage));
                }
            }
        }
        unknown
    }

    /// Returns the routes, lists and rules that ask for `skill`. If only rules ask for a deprecated
    /// skill, [`Reason::Deprecated`] is among them.
    fn reasons_for(&self, skill: &Candidate) -> Vec<Reason> {
        let matches =
            |rule: &&Predicate| rule.matches(&skill.labels.curation, &skill.labels.sources);
        // Nearly every skill has one reason, and room for more adds up in a large catalog.
        let mut reasons = Vec::with_capacity(1);
        if self.at.is_none() {
            if self
                .request
                .route
                .as_ref()
                .is_some_and(|route| skill.labels.routes.contains(route))
            {
                reasons.push(Reason::Routed);
            }
            for rule in self.request.rules.iter().filter(matches) {
                reasons.push(Reason::Matches(None, rule.clone()));
            }
        }
        for (name, set) in self.request.sets_at(self.at) {
            if set.skills.contains(&skill.id) {
                reasons.push(Reason::Listed(name.clone()));
            }
            for rule in set.rules.iter().filter(matches) {
                reasons.push(Reason::Matches(Some(name.clone()), rule.clone()));
            }
        }

        let is_by_rule_alone = !reasons.is_empty()
            && reasons
                .iter()
                .all(|reason| matches!(reason, Reason::Matches(..)));
        if is_by_rule_alone && skill.labels.curation.deprecated {
            reasons.push(Reason::Deprecated);
        }
        reasons
    }

    /// Adds the reasons against a skill to the `reasons` for it, and decides on its membership.
    fn decide(&self, id: &SkillId, reasons: Vec<Reason>) -> Resolved {
        let skills = &self.revision.skills;
        let index = skills.binary_search_by(|skill| skill.id.cmp(id)).ok();
        self.decide_at(id, index, reasons)
    }

    /// Like [`Self::decide`], given the skill's `index` in the revision, if that has the skill.
    fn decide_at(&self, id: &SkillId, index: Option<usize>, mut reasons: Vec<Reason>) -> Resolved {
        let request = self.request;
        for (name, set) in request.sets() {
            if set.exclude.contains(id) {
                reasons.push(Reason::ExcludedBySet(name.clone()));
            }
        }
        if request.exclude.contains(id) {
            reasons.push(Reason::ExcludedByProfile);
        }
        if request.is_disabled || request.disabled.contains(id) {
            reasons.push(Reason::Disabled);
        }

        let skill = index.map(|index| &self.revision.skills[index]);
        match index {
            Some(index) => self.add_unmet_constraints(index, &mut reasons),
            None => reasons.push(Reason::Absent),
        }
        reasons.shrink_to_fit();
        Resolved {
            tree: skill.and_then(|skill| skill.accepted),
            adjustments: skill.and_then(|skill| skill.adjustments.clone()),
            excluded_by: reasons.iter().filter_map(Reason::excluded_by).max(),
            reasons,
        }
    }

    fn add_unmet_constraints(&self, index: usize, reasons: &mut Vec<Reason>) {
        let skill = &self.revision.skills[index];
        // An error stays in the cell, where `unknown_skills` finds it.
        let objections = self.revision.objections[index]
            .get_or_init(|| self.objections(skill).map(Box::from).map_err(Box::new));
        if let Ok(objections) = objections {
            reasons.extend_from_slice(objections);
        }
        if let Some(reason) = self.role_mismatch(skill) {
            reasons.push(reason);
        }
        if let Some(offered) = &self.request.capabilities {
            reasons.extend(
                skill
                    .labels
                    .curation
                    .needs
                    .difference(offered)
                    .cloned()
                    .map(Reason::Needs),
            );
        }
        if let Some(agents) = &self.request.agents
            && !skill.labels.curation.suits(agents)
        {
            reasons.push(Reason::Unsuited);
        }
    }

    /// Checks the skill's role against the request's. A skill that cannot be read passes, so that
    /// its copy stays and the damage is reported.
    fn role_mismatch(&self, skill: &Candidate) -> Option<Reason> {
        let wanted = self.request.skill_role?;
        let head = &self.resolver.head;
        let overrides = self
            .resolver
            .role_overrides
            .get_or_init(|| head.role_overrides().unwrap_or_default());
        let role = match skill
            .labels
            .sources
            .iter()
            .find_map(|source| overrides.get(source))
        {
            Some(role) => Some(*role),
            None => Summary::of(head.store, skill.accepted?).ok()?.role(),
        };
        if wanted.takes(role) {
            None
        } else {
            Some(Reason::OtherRole(role))
        }
    }

    /// Returns the reasons that keep the skill from every target.
    fn objections(&self, skill: &Candidate) -> Result<Vec<Reason>> {
        let Some(tree) = skill.accepted else {
            return Ok(vec![Reason::Unaccepted]);
        };
        let Resolver {
            head,
            licenses,
            has_decisions,
            ..
        } = self.resolver;
        let is_refused = *has_decisions && head.refusal(tree)?.is_some();
        // A frozen revision may name a refused tree whose files are no longer here.
        if is_refused && !head.store.lists_tree(tree) {
            return Ok(vec![Reason::Refused]);
        }

        let mut reasons = Vec::new();
        let is_base_revoked = skill
            .base
            .as_ref()
            .is_some_and(|base| head.trust.revoked_trees.contains_key(base));
        if is_refused || is_base_revoked {
            reasons.push(Reason::Refused);
        }
        if *has_decisions && let Some(exclusion) = head.duplicated(tree)? {
            reasons.push(Reason::Excluded(exclusion.into()));
        }
        if let Some(exclusion) =
            self.revision
                .catalog
                .unlicensed(licenses.as_ref(), &skill.id, tree)?
            && !head.decision(tree)?.waived.contains(LICENSE)
        {
            reasons.push(Reason::Excluded(exclusion.into()));
        }
        Ok(reasons)
    }

    /// Brings in what members require, and leaves out each one whose requirement is left out.
    fn add_required(&self, skills: &mut Skills) {
        let relations = &self.revision.relations;
        let asked_for: Vec<_> = relations
            .keys()
            .filter(|id| is_member(skills, id))
            .collect();

        // Follow requirements from the members. `brought_in` has the skills that only a requirement
        // lets in, each with its earlier result, if it had one.
        let mut pending = asked_for.clone();
        let mut requirers = Requirers::new();
        let mut brought_in = BTreeMap::new();
        while let Some(id) = pending.pop() {
            let Some(links) = relations.get(id) else {
                continue;
            };
            for needed in &links.requires {
                requirers.entry(needed).or_default().push(id);
                if skills
                    .get(needed)
                    .is_none_or(|skill| skill.reasons.contains(&Reason::Deprecated))
                {
                    let earlier = skills.insert(needed.clone(), self.decide(needed, Vec::new()));
                    brought_in.insert(needed, earlier);
                    if is_member(skills, needed) {
                        pending.push(needed);
                    }
                }
            }
        }

        exclude_requirers(skills, &requirers);

        // Say who requires each skill, and take back those that no remaining member requires.
        let edges = requirers
            .iter()
            .flat_map(|(needed, ids)| ids.iter().map(move |id| (*id, *needed)));
        let wanted = reach(
            asked_for.into_iter().filter(|id| is_member(skills, id)),
            edges,
        );
        for (needed, mut ids) in requirers {
            let Some(skill) = skills.get_mut(needed) else {
                continue;
            };
            if skill.excluded_by.is_none() {
                ids.retain(|id| wanted.contains(*id));
            }
            if !ids.is_empty() {
                skill
                    .reasons
                    .extend(ids.into_iter().cloned().map(Reason::RequiredBy));
            } else if let Some(earlier) = brought_in.remove(needed) {
                match earlier {
                    Some(earlier) => skills.insert(needed.clone(), earlier),
                    None => skills.remove(needed),
                };
            }
        }
    }
}

fn is_member(skills: &Skills, id: &SkillId) -> bool {
    skills
        .get(id)
        .is_some_and(|skill| skill.excluded_by.is_none())
}

/// Leaves out every skill that requires, directly or not, a skill that is left out.
fn exclude_requirers(skills: &mut Skills, requirers: &Requirers<'_>) {
    let mut left_out: Vec<(&SkillId, ExcludedBy)> = requirers
        .keys()
        .filter_map(|id| Some((*id, skills.get(*id)?.excluded_by?)))
        .collect();
    while let Some((needed, layer)) = left_out.pop() {
        let Some(ids) = requirers.get(needed) else {
            continue;
        };
        for id in ids {
            let Some(requirer) = skills.get_mut(*id) else {
                continue;
            };
            requirer.reasons.push(Reason::Lacks(needed.clone()));
            if requirer.excluded_by < Some(layer) {
                requirer.excluded_by = Some(layer);
                left_out.push((id, layer));
            }
        }
    }
}
