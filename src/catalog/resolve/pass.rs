//! Resolving one demand in one revision.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Candidate, Resolution, Resolver, Revision};
use crate::catalog::exclusion::LICENSE;
use crate::catalog::graph::reach;
use crate::catalog::{ExcludedBy, Predicate, Reason, ResolveRequest, Resolved};
use crate::object::SnapshotId;
use crate::skill::{SkillId, Summary};
use crate::util::error::{Error, Result};

pub(super) struct Pass<'r, 'a> {
    pub(super) resolver: &'r Resolver<'a>,
    pub(super) revision: &'r Revision<'a>,
    pub(super) at: Option<SnapshotId>,
    pub(super) demand: &'r ResolveRequest,
}

impl Pass<'_, '_> {
    pub(super) fn run(&self) -> Resolution {
        let asked = self.revision.skills.par_iter().filter_map(|skill| {
            let reasons = self.reasons_for(skill);
            (!reasons.is_empty() && skill.damage.is_none())
                .then(|| (skill.id.clone(), self.judge(&skill.id, reasons)))
        });
        let mut skills = BTreeMap::from_iter(asked.collect::<Vec<_>>());
        let sets = || self.demand.sets.get(&self.at).into_iter().flatten();
        for id in sets().flat_map(|(_, set)| set.skills.iter().chain(&set.exclude)) {
            if !skills.contains_key(id)
                && self.resolver.scope.as_ref().is_none_or(|scope| scope.contains(id))
            {
                let listed = sets()
                    .filter(|(_, set)| set.skills.contains(id))
                    .map(|(name, _)| Reason::Listed(name.clone()));
                skills.insert(id.clone(), self.judge(id, listed.collect()));
            }
        }
        self.add_required(&mut skills);
        for resolved in skills.values_mut() {
            resolved.reasons.extend(self.at.map(Reason::Frozen));
            resolved.reasons.sort();
            resolved.reasons.dedup();
        }
        let mut unknown = BTreeMap::new();
        for skill in &self.revision.skills {
            let Some(damage) = skill
                .damage
                .as_ref()
                .or(skill.objections.get().and_then(|known| known.as_ref().err()))
            else {
                continue;
            };
            // What it requires may be wanted too.
            let mut doubtful = reach([&skill.id], self.resolver.requirements());
            doubtful.retain(|id| *id == skill.id || !skills.contains_key(id));
            unknown.extend(doubtful.into_iter().map(|id| (id, Error::clone(damage))));
        }
        skills.retain(|id, _| !unknown.contains_key(id));
        Resolution { skills, unknown, faults: Vec::new() }
    }

    fn reasons_for(&self, skill: &Candidate) -> Vec<Reason> {
        let (demand, mut reasons) = (self.demand, Vec::new());
        let matches = |rule: &&Predicate| rule.matches(skill.curation(), &skill.sources);
        if self.at.is_none() {
            reasons.extend(
                demand
                    .route
                    .as_ref()
                    .filter(|route| skill.routes.contains(route))
                    .map(|_| Reason::Routed),
            );
            reasons.extend(
                demand.rules.iter().filter(matches).map(|rule| Reason::Matches(None, rule.clone())),
            );
        }
        for (name, set) in demand.sets.get(&self.at).into_iter().flatten() {
            reasons.extend(set.skills.contains(&skill.id).then(|| Reason::Listed(name.clone())));
            reasons.extend(
                set.rules
                    .iter()
                    .filter(matches)
                    .map(|rule| Reason::Matches(Some(name.clone()), rule.clone())),
            );
        }
        let is_by_rule_alone = !reasons.is_empty()
            && reasons.iter().all(|reason| matches!(reason, Reason::Matches(..)));
        reasons.extend(
            (is_by_rule_alone && skill.curation().deprecated).then_some(Reason::Deprecated),
        );
        reasons
    }

    /// Adds all that speaks against a skill to what speaks for it.
    fn judge(&self, id: &SkillId, mut reasons: Vec<Reason>) -> Resolved {
        let (demand, skills) = (self.demand, &self.revision.skills);
        reasons.extend(
            demand
                .sets()
                .filter(|(_, set)| set.exclude.contains(id))
                .map(|(name, _)| Reason::ExcludedBySet(name.clone())),
        );
        reasons.extend(demand.exclude.contains(id).then_some(Reason::ExcludedByProfile));
        reasons.extend(
            (demand.is_disabled || demand.disabled.contains(id)).then_some(Reason::Disabled),
        );
        let skill = skills.binary_search_by(|skill| skill.id.cmp(id)).ok().map(|at| &skills[at]);
        if let Some(skill) = skill {
            let objections =
                skill.objections.get_or_init(|| self.objections(skill).map_err(Box::new));
            reasons.extend(objections.iter().flatten().cloned());
            reasons.extend(self.other_role(skill));
            let lacking = demand
                .capabilities
                .iter()
                .flat_map(|offered| skill.curation().needs.difference(offered));
            reasons.extend(lacking.cloned().map(Reason::Needs));
            reasons.extend(
                demand
                    .agents
                    .as_ref()
                    .filter(|agents| !skill.curation().suits(agents))
                    .map(|_| Reason::Unsuited),
            );
        } else {
            reasons.push(Reason::Absent);
        }
        reasons.shrink_to_fit();
        Resolved {
            tree: skill.and_then(|skill| skill.accepted),
            alias: skill.is_some_and(|skill| skill.alias),
            bar: reasons.iter().filter_map(Reason::bar).max(),
            reasons,
        }
    }

    /// A skill that cannot be read passes, so that its copy stays and the damage is reported.
    fn other_role(&self, skill: &Candidate) -> Option<Reason> {
        let (wanted, head) = (self.demand.skill_role?, &self.resolver.head);
        let overrides =
            self.resolver.role_overrides.get_or_init(|| head.role_overrides().unwrap_or_default());
        let role = match skill.sources.iter().find_map(|source| overrides.get(source)) {
            Some(role) => Some(*role),
            None => Summary::of(head.store, skill.accepted?).ok()?.role(),
        };
        (!wanted.takes(role)).then_some(Reason::OtherRole(role))
    }

    fn objections(&self, skill: &Candidate) -> Result<Vec<Reason>> {
        let Some(tree) = skill.accepted else { return Ok(vec![Reason::Unaccepted]) };
        let Resolver { head, licenses, .. } = self.resolver;
        // A frozen revision may name a refused tree whose files are no longer here.
        if head.refusal(tree)?.is_some() && !head.store.lists_tree(tree) {
            return Ok(vec![Reason::Refused]);
        }
        let mut unlicensed =
            self.revision.catalog.unlicensed(licenses.as_ref(), &skill.id, tree)?;
        if unlicensed.is_some() && head.decision(tree)?.waived.contains(LICENSE) {
            unlicensed = None;
        }
        let exclusions = head
            .duplicated(tree)?
            .into_iter()
            .chain(unlicensed)
            .map(|exclusion| Reason::Excluded(exclusion.into()));
        let is_refused = head.refusal(tree)?.is_some()
            || skill.base.as_ref().is_some_and(|base| head.trust.revoked_trees.contains_key(base));
        Ok(is_refused.then_some(Reason::Refused).into_iter().chain(exclusions).collect())
    }

    /// Brings in what members require, and leaves out each one whose requirement is left out.
    fn add_required(&self, skills: &mut BTreeMap<SkillId, Resolved>) {
        let relations = &self.revision.relations;
        let is_member = |skills: &BTreeMap<SkillId, Resolved>, id: &SkillId| {
            skills.get(id).is_some_and(|skill| skill.bar.is_none())
        };
        let asked: Vec<_> = relations.keys().filter(|id| is_member(skills, id)).collect();

        let (mut pending, mut requirers) = (asked.clone(), BTreeMap::<_, Vec<_>>::new());
        // Those that only a requirement lets in, with what had been made of them before.
        let mut brought = BTreeMap::new();
        while let Some(id) = pending.pop() {
            for needed in relations.get(id).into_iter().flat_map(|relations| &relations.requires) {
                requirers.entry(needed).or_default().push(id);
                if skills
                    .get(needed)
                    .is_none_or(|skill| skill.reasons.contains(&Reason::Deprecated))
                {
                    brought.insert(
                        needed,
                        skills.insert(needed.clone(), self.judge(needed, Vec::new())),
                    );
                    pending.extend(is_member(skills, needed).then_some(needed));
                }
            }
        }

        let mut left_out: Vec<(&SkillId, ExcludedBy)> =
            requirers.keys().filter_map(|id| Some((*id, skills.get(*id)?.bar?))).collect();
        while let Some((needed, bar)) = left_out.pop() {
            for id in requirers.get(needed).into_iter().flatten() {
                let Some(requirer) = skills.get_mut(*id) else { continue };
                requirer.reasons.push(Reason::Lacks(needed.clone()));
                if requirer.bar < Some(bar) {
                    requirer.bar = Some(bar);
                    left_out.push((id, bar));
                }
            }
        }

        let edges =
            requirers.iter().flat_map(|(needed, ids)| ids.iter().map(move |id| (*id, *needed)));
        let wanted = reach(asked.into_iter().filter(|id| is_member(skills, id)), edges);
        for (needed, ids) in requirers {
            let Some(skill) = skills.get_mut(needed) else { continue };
            let telling = ids.into_iter().filter(|id| skill.bar.is_some() || wanted.contains(*id));
            let reasons: Vec<_> = telling.cloned().map(Reason::RequiredBy).collect();
            match brought.remove(needed).filter(|_| reasons.is_empty()) {
                Some(Some(before)) => *skill = before,
                Some(None) => _ = skills.remove(needed),
                None => skill.reasons.extend(reasons),
            }
        }
    }
}
