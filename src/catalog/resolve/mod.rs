//! Which skills a demand comes to. The result depends on no order, and keeps every reason.
//!
//! It can be decided for a few skills alone, together with those that are linked to them.

mod pass;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use pass::Pass;

use super::graph::reach;
use super::{
    Catalog, Curation, ProfileName, Reason, Relations, ResolveRequest, Resolved, Skill, SourceName,
    TargetName,
};
use crate::object::{SnapshotId, TreeId};
use crate::skill::{SkillId, SkillRole};
use crate::util::error::{Error, Result};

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
    fn unite(&mut self, other: Self) {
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
    /// Read only if some demand is for a role.
    role_overrides: OnceLock<BTreeMap<SourceName, SkillRole>>,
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
        demands: impl IntoIterator<Item = &'d ResolveRequest>,
        only: Option<&BTreeSet<SkillId>>,
    ) -> Result<Self> {
        let mut resolver = Self::open(head, demands)?;
        let scope = only.map(|only| reach(only, resolver.ties()));
        resolver.load(scope).map(|()| resolver)
    }

    /// It has read the links, and no skill yet.
    pub(crate) fn open<'d>(
        head: &Catalog<'a>,
        demands: impl IntoIterator<Item = &'d ResolveRequest>,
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
            role_overrides: OnceLock::new(),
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

    pub(crate) fn resolve(&self, demand: &ResolveRequest) -> Resolution {
        self.resolve_together([demand])
    }

    /// For targets at one folder, which holds what any of them wants.
    pub(crate) fn resolve_together<'d>(
        &self,
        demands: impl IntoIterator<Item = &'d ResolveRequest>,
    ) -> Resolution {
        let (mut whole, mut conflicts) = (Resolution::default(), BTreeSet::new());
        for demand in demands {
            whole.faults.extend(demand.faults.iter().cloned());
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
