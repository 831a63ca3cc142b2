//! Who asks for skills, and which they may be given. Caches only propose; this decides.

use std::collections::BTreeSet;

use serde_bytes::ByteBuf;

use crate::agent::Agent;
use crate::catalog::graph::reach;
use crate::catalog::{Assignment, Reason, ResolveRequest, Resolved, Resolver, RoleName, SetName};
use crate::home::scans::passes_scan;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::render;
use crate::search::{Index, Mask};
use crate::skill::{SkillId, Summary};
use crate::store::Cache;
use crate::util::environment::Environment;
use crate::util::error::Result;

/// Whom skills are served to. By default, anyone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Audience {
    /// An agent's id. What its targets exclude, disable or lack is kept from it here too.
    pub agent: Option<String>,
    /// With any set or a role, it gets only their members.
    pub sets: Vec<SetName>,
    /// Adds the sets that are assigned to this role.
    pub role: Option<RoleName>,
    /// All the tools and capabilities that it has. If empty, they are unknown.
    pub tools: BTreeSet<String>,
}

impl Audience {
    /// Whether a model may invoke the skill, and has all that it needs.
    pub(crate) fn can_use(&self, skill: &Summary, environment: &Environment) -> bool {
        let has = |tool: &String| {
            self.tools.is_empty() || self.tools.iter().any(|own| own.eq_ignore_ascii_case(tool))
        };
        !skill.is_hidden()
            && skill.tools().iter().all(has)
            && skill
                .requirements()
                .programs
                .iter()
                .all(|name| environment.find_program(name).is_some())
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        !self.sets.is_empty() || self.role.is_some()
    }
}

/// A skill that an audience may have.
#[derive(Clone, Copy)]
pub(crate) struct AllowedSkill {
    pub(crate) tree: TreeId,
    pub(crate) alias: bool,
}

pub(crate) struct AccessFilter<'a> {
    home: &'a Home,
    current: &'a HomeState<'a>,
    audience: &'a Audience,
    demand: ResolveRequest,
    resolver: Resolver<'a>,
    /// A person may ask for what rules pass over.
    pub(crate) admits_deprecated: bool,
}

impl<'a> AccessFilter<'a> {
    pub(crate) fn new(
        home: &'a Home,
        current: &'a HomeState<'a>,
        audience: &'a Audience,
    ) -> Result<Self> {
        let catalog = &current.catalog;
        audience.sets.iter().try_for_each(|set| catalog.approved_set(set).map(drop))?;
        let sets =
            Assignment { sets: audience.sets.iter().cloned().collect(), ..Assignment::default() };
        let role = audience.role.as_ref().map(|role| catalog.known_role(role)).transpose()?;
        let assignments: Vec<_> =
            role.into_iter().chain(Some(sets).filter(|sets| !sets.is_empty())).collect();
        let agent = audience.agent.as_deref().map(Agent::find).transpose()?.map(|agent| agent.id);
        let offered =
            audience.tools.iter().filter_map(|tool| tool.to_lowercase().parse().ok()).collect();
        let demand =
            catalog.request_for_serving(&assignments, agent, offered, &current.settings)?;
        demand.fault().cloned().map_or(Ok(()), Err)?;
        let resolver = Resolver::open(catalog, [&demand])?;
        Ok(Self { home, current, audience, demand, resolver, admits_deprecated: false })
    }

    fn passes(&self, skill: &Resolved) -> Option<AllowedSkill> {
        let is_only_deprecated = skill
            .reasons
            .iter()
            .all(|reason| matches!(reason, Reason::Matches(..) | Reason::Deprecated));
        let tree = skill
            .member()
            .or(skill.tree.filter(|_| self.admits_deprecated && is_only_deprecated))?;
        Some(AllowedSkill { tree, alias: skill.alias })
    }

    /// It reads only that skill, and those tied to it.
    pub(crate) fn admit(&mut self, id: &SkillId) -> Result<Option<AllowedSkill>> {
        self.resolver.load(Some(reach([id], self.resolver.ties())))?;
        Ok(self.resolver.resolve(&self.demand).skills.get(id).and_then(|skill| self.passes(skill)))
    }

    /// Like [`Self::admit`], for a skill whose files are to be handed to the agent. It gives the tree
    /// to hand over.
    pub(crate) fn admit_files(&mut self, id: &SkillId) -> Result<Option<(TreeId, Summary)>> {
        let Some(AllowedSkill { tree, alias }) = self.admit(id)? else { return Ok(None) };
        let (home, catalog) = (self.home, &self.current.catalog);
        let rendered = if alias { render::alias(&home.store, tree, id)? } else { tree };
        let summary = Summary::of(&home.store, rendered)?;
        let passes = self.audience.can_use(&summary, &home.environment)
            && !catalog.trust.revoked_trees.contains_key(&rendered)
            && passes_scan(home, catalog, &catalog.policy()?, id, tree)?;
        Ok(passes.then_some((rendered, summary)))
    }

    /// It reads the whole catalog.
    pub(crate) fn members(&mut self) -> Result<BTreeSet<SkillId>> {
        self.resolver.load(None)?;
        let skills = self.resolver.resolve(&self.demand).skills.into_iter();
        Ok(skills.filter(|(_, skill)| self.passes(skill).is_some()).map(|(id, _)| id).collect())
    }

    /// The members of its sets, which could otherwise be lost among thousands of better matches.
    pub(crate) fn mask(&mut self, index: &Index) -> Result<Option<Mask>> {
        if !self.audience.is_narrowed() {
            return Ok(None);
        }
        let audience = blake3::hash(format!("{:?}", self.audience).as_bytes()).to_hex();
        let name = format!("search-members-v1-{audience:.16}");
        let inputs = format!("{:?} {:?} {}", self.current.head, self.demand, index.layout());
        let cache = Cache::<ByteBuf>::in_home(self.home.store.layout(), &name).keyed_by(inputs);
        if let Some(mask) = cache.load() {
            return Ok(Some(Mask(mask.into_vec())));
        }
        let mask = ByteBuf::from(index.mask_of(&self.members()?)?.0);
        cache.save(&mask);
        Ok(Some(Mask(mask.into_vec())))
    }
}
