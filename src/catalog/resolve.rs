//! Which skills a demand comes to. The result depends on no order, and keeps every reason.
//!
//! It can be decided for a few skills alone, together with those that are linked to them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use rayon::prelude::*;

use super::exclusion::LICENSE;
use super::graph::reach;
use super::{
    Bar, Catalog, Curation, Demand, ProfileName, Reason, Relations, Resolved, Skill, SourceName,
    TargetName,
};
use crate::base::error::{Error, Result};
use crate::object::{SnapshotId, TreeId};
use crate::skill::SkillId;

#[derive(Default)]
pub(crate) struct Resolution {
    /// Members, and those that are asked for and left out.
    pub(crate) skills: BTreeMap<SkillId, Resolved>,
    /// Skills of which it cannot be told.
    pub(crate) unknown: BTreeMap<SkillId, Error>,
    /// With any, nothing may be deployed from it.
    pub(crate) faults: Vec<Error>,
}

impl Resolution {
    pub(crate) fn members(&self) -> impl Iterator<Item = (&SkillId, TreeId)> {
        self.skills.iter().filter_map(|(id, resolved)| Some((id, resolved.member()?)))
    }

    /// Takes in what another revision, or another target at the same folder, comes to.
    pub(crate) fn unite(&mut self, other: Self) {
        self.unknown.extend(other.unknown);
        self.faults.extend(other.faults);
        if self.skills.is_empty() {
            self.skills = other.skills;
            return;
        }
        for (id, theirs) in other.skills {
            let Some(ours) = self.skills.get_mut(&id) else {
                self.skills.insert(id, theirs);
                continue;
            };
            match (ours.member(), theirs.member()) {
                (None, Some(_)) => *ours = theirs,
                (Some(_), None) => {}
                (one, other) => {
                    self.faults.extend(
                        one.zip(other)
                            .filter(|(one, other)| one != other)
                            .map(|trees| two_trees(&id, trees)),
                    );
                    ours.bar = ours.bar.min(theirs.bar);
                    ours.reasons.extend(theirs.reasons);
                    ours.reasons.sort();
                    ours.reasons.dedup();
                }
            }
        }
    }
}

pub(crate) fn two_trees(id: &SkillId, (one, other): (TreeId, TreeId)) -> Error {
    Error::invalid(
        format!(
            "`{id}` is wanted both as tree {:.12} and as {:.12}",
            one.min(other),
            one.max(other)
        ),
        "take it from one revision only: move the frozen assignment with `--at`, or drop the other way in",
    )
}

pub(crate) struct Resolver<'a> {
    /// Its refusals, waivers and policy hold for frozen revisions too.
    head: Catalog<'a>,
    licenses: Option<BTreeSet<String>>,
    revisions: BTreeMap<Option<SnapshotId>, Revision<'a>>,
    scope: Option<BTreeSet<SkillId>>,
}

struct Revision<'a> {
    catalog: Catalog<'a>,
    relations: BTreeMap<SkillId, Relations>,
    /// In order of id.
    skills: Vec<Candidate>,
}

/// The little of a skill that resolution needs, so that a large catalog fits in memory.
struct Candidate {
    id: SkillId,
    accepted: Option<TreeId>,
    /// Of an overlay.
    base: Option<Box<TreeId>>,
    alias: bool,
    curation: Option<Box<Curation>>,
    sources: Box<[SourceName]>,
    routes: Box<[(ProfileName, TargetName)]>,
    damage: Option<Box<Error>>,
    /// What keeps its tree from every target. Reading a licence is too slow to do for all.
    objections: OnceLock<Result<Vec<Reason>, Box<Error>>>,
}

impl<'a> Resolver<'a> {
    /// For `demands`, and for all skills or `only` some.
    pub(crate) fn new<'d>(
        head: &Catalog<'a>,
        demands: impl IntoIterator<Item = &'d Demand>,
        only: Option<&BTreeSet<SkillId>>,
    ) -> Result<Self> {
        let mut resolver = Self::open(head, demands)?;
        let scope = only.map(|only| reach(only, resolver.ties()));
        resolver.load(scope).map(|()| resolver)
    }

    /// It has read the links, and no skill yet.
    pub(crate) fn open<'d>(
        head: &Catalog<'a>,
        demands: impl IntoIterator<Item = &'d Demand>,
    ) -> Result<Self> {
        let mut revisions = BTreeMap::new();
        for at in demands.into_iter().flat_map(|demand| demand.sets.keys().copied().chain([None])) {
            if let Entry::Vacant(entry) = revisions.entry(at) {
                let catalog =
                    if at.is_some() { Catalog::at(head.store, at)? } else { head.clone() };
                entry.insert(Revision {
                    relations: catalog.all_relations()?,
                    catalog,
                    skills: Vec::new(),
                });
            }
        }
        Ok(Self {
            head: head.clone(),
            licenses: head.policy()?.licenses.deploy,
            revisions,
            scope: None,
        })
    }

    /// `scope` must hold every skill that [`Self::ties`] lead to from it.
    pub(crate) fn load(&mut self, scope: Option<BTreeSet<SkillId>>) -> Result<()> {
        for Revision { catalog, skills, .. } in self.revisions.values_mut() {
            *skills = catalog.map_skills(
                scope.clone().map_or_else(|| catalog.skill_ids(), Ok)?,
                Candidate::from,
            )?;
        }
        self.scope = scope;
        Ok(())
    }

    /// Each skill with each one that it requires.
    pub(crate) fn requirements(&self) -> impl Iterator<Item = (&SkillId, &SkillId)> {
        self.links(|relations| &relations.requires)
    }

    /// The pairs of skills of which one may decide the fate of the other, both ways round.
    pub(crate) fn ties(&self) -> impl Iterator<Item = (&SkillId, &SkillId)> {
        self.requirements()
            .chain(self.links(|relations| &relations.conflicts_with))
            .flat_map(|(a, b)| [(a, b), (b, a)])
    }

    fn links(
        &self,
        kind: fn(&Relations) -> &BTreeSet<SkillId>,
    ) -> impl Iterator<Item = (&SkillId, &SkillId)> {
        let all = self.revisions.values().flat_map(|revision| &revision.relations);
        all.flat_map(move |(id, relations)| kind(relations).iter().map(move |other| (id, other)))
    }

    pub(crate) fn resolve(&self, demand: &Demand) -> Resolution {
        let mut whole = Resolution { faults: demand.faults.clone(), ..Resolution::default() };
        let mut conflicts = BTreeSet::new();
        for (at, revision) in
            self.revisions.iter().filter(|(at, _)| at.is_none() || demand.sets.contains_key(at))
        {
            whole.unite(Pass { resolver: self, revision, at: *at, demand }.run());
            for (id, relations) in &revision.relations {
                conflicts.extend(
                    relations.conflicts_with.iter().map(|other| (id.min(other), id.max(other))),
                );
            }
        }
        for (one, other) in conflicts {
            if [one, other]
                .iter()
                .all(|id| whole.skills.get(*id).is_some_and(|skill| skill.bar.is_none()))
            {
                whole.faults.push(Error::invalid(
                    format!("`{one}` conflicts with `{other}`"),
                    "exclude one of them",
                ));
            }
        }
        whole
    }
}

/// One demand in one revision.
struct Pass<'r, 'a> {
    resolver: &'r Resolver<'a>,
    revision: &'r Revision<'a>,
    at: Option<SnapshotId>,
    demand: &'r Demand,
}

impl Pass<'_, '_> {
    fn run(&self) -> Resolution {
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
        let matches = |rule: &&super::Predicate| rule.matches(skill.curation(), &skill.sources);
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

    fn objections(&self, skill: &Candidate) -> Result<Vec<Reason>> {
        let Some(tree) = skill.accepted else { return Ok(vec![Reason::Unaccepted]) };
        let Resolver { head, licenses, .. } = self.resolver;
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

        let mut left_out: Vec<(&SkillId, Bar)> =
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

impl Candidate {
    fn curation(&self) -> &Curation {
        static NONE: std::sync::LazyLock<Curation> = std::sync::LazyLock::new(Curation::default);
        self.curation.as_deref().unwrap_or(&NONE)
    }
}

impl From<Skill> for Candidate {
    fn from(skill: Skill) -> Self {
        Self {
            sources: skill.latest_origins().into_keys().cloned().collect(),
            routes: skill
                .routes()
                .map(|(profile, target)| (profile.clone(), target.clone()))
                .collect(),
            accepted: skill.accepted,
            base: skill.overlay().map(|[base, _]| base.into()),
            alias: skill.record.alias,
            curation: Some(skill.record.curation)
                .filter(|curation| !curation.is_empty())
                .map(Box::new),
            damage: skill.damage.map(Box::new),
            objections: OnceLock::new(),
            id: skill.id,
        }
    }
}
