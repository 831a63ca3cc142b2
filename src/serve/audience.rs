//! Decides which skills an agent may be given.
//!
//! The search index only proposes skills. Each is checked here against the catalog before it is served.

use std::collections::BTreeSet;
use std::path::Path;

use serde_bytes::ByteBuf;

use super::hidden::is_served_anyway;
use crate::agent::Agent;
use crate::catalog::graph::reach;
use crate::catalog::{Assignment, Reason, ResolveRequest, Resolved, Resolver, RoleName, SetName};
use crate::home::scans::passes_scan;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::render;
use crate::search::{Index, Mask};
use crate::skill::{Adjustments, SkillId, Summary};
use crate::store::Cache;
use crate::util::environment::Environment;
use crate::util::error::Result;

/// Whom skills are served to. By default, anyone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Audience {
    /// An agent's id. A skill that its targets exclude, disable or cannot run is not served to it.
    pub agent: Option<String>,
    /// If there is any set or a role, only their members are served.
    pub sets: Vec<SetName>,
    /// Adds the sets that are assigned to this role.
    pub role: Option<RoleName>,
    /// All of the agent's tools and capabilities. If this is empty, they are unknown.
    pub tools: BTreeSet<String>,
}

impl Audience {
    /// Whether the agent has all that the skill needs.
    pub(crate) fn can_use(&self, skill: &Summary, environment: &Environment) -> bool {
        let has = |tool: &String| {
            self.tools.is_empty() || self.tools.iter().any(|own| own.eq_ignore_ascii_case(tool))
        };
        skill.tools().iter().all(has)
            && skill
                .requirements()
                .programs
                .iter()
                .all(|name| environment.find_program(name).is_some())
    }

    /// Whether the audience gets only the members of some sets.
    pub(crate) fn is_narrowed(&self) -> bool {
        !self.sets.is_empty() || self.role.is_some()
    }
}

/// A skill that an audience may have.
#[derive(Clone)]
pub(crate) struct AllowedSkill {
    pub(crate) tree: TreeId,
    adjustments: Adjustments,
}

/// Tells which of the catalog's skills one audience may have.
pub(crate) struct AccessFilter<'a> {
    home: &'a Home,
    current: &'a HomeState<'a>,
    audience: &'a Audience,
    request: ResolveRequest,
    resolver: Resolver<'a>,
    /// Whether deprecated skills pass too, as they do when a person searches.
    pub(crate) admits_deprecated: bool,
    /// The first skill that was refused for being hidden from models.
    pub(crate) first_hidden: Option<SkillId>,
}

impl<'a> AccessFilter<'a> {
    pub(crate) fn new(
        home: &'a Home,
        current: &'a HomeState<'a>,
        audience: &'a Audience,
    ) -> Result<Self> {
        let catalog = &current.catalog;
        for set in &audience.sets {
            catalog.approved_set(set)?;
        }
        let mut assignments = Vec::new();
        if let Some(role) = &audience.role {
            assignments.push(catalog.known_role(role)?);
        }
        if !audience.sets.is_empty() {
            let sets = audience.sets.iter().cloned().collect();
            assignments.push(Assignment {
                sets,
                ..Assignment::default()
            });
        }
        let agent = audience
            .agent
            .as_deref()
            .map(Agent::find)
            .transpose()?
            .map(|agent| agent.id);
        let offered = audience
            .tools
            .iter()
            .filter_map(|tool| tool.to_lowercase().parse().ok())
            .collect();
        let request =
            catalog.request_for_serving(&assignments, agent, offered, &current.settings)?;
        if let Some(fault) = request.fault() {
            return Err(fault.clone());
        }
        let resolver = Resolver::open(catalog, [&request])?;
        Ok(Self {
            home,
            current,
            audience,
            request,
            resolver,
            admits_deprecated: false,
            first_hidden: None,
        })
    }

    fn passes(&self, skill: &Resolved) -> Option<AllowedSkill> {
        let is_only_deprecated = skill
            .reasons
            .iter()
            .all(|reason| matches!(reason, Reason::Matches(..) | Reason::Deprecated));
        let tree = match skill.member() {
            Some(tree) => tree,
            None if self.admits_deprecated && is_only_deprecated => skill.tree?,
            None => return None,
        };
        Some(AllowedSkill {
            tree,
            adjustments: skill.adjustments.as_deref().cloned().unwrap_or_default(),
        })
    }

    /// Returns the skill `id` if the audience may have it. Only that skill and those linked to it are read.
    pub(crate) fn admit(&mut self, id: &SkillId) -> Result<Option<AllowedSkill>> {
        self.resolver
            .load(Some(reach([id], self.resolver.ties())))?;
        Ok(self
            .resolver
            .resolve(&self.request)
            .skills
            .get(id)
            .and_then(|skill| self.passes(skill)))
    }

    /// Like [`Self::admit`], for a skill whose files are to be handed to the agent. Returns the tree
    /// to hand over, if the agent can use it and the scan passes it.
    pub(crate) fn admit_files(&mut self, id: &SkillId) -> Result<Option<(TreeId, Summary)>> {
        let Some(AllowedSkill { tree, adjustments }) = self.admit(id)? else {
            return Ok(None);
        };
        let home = self.home;
        let catalog = &self.current.catalog;
        let agents = BTreeSet::from_iter(self.audience.agent.clone());
        let variants = Agent::variants_for(&agents, Path::new(""));
        let rendered = render::copy_of(&home.store, tree, id, &adjustments, &variants)?;
        let summary = Summary::of(&home.store, rendered)?;
        if !self.audience.can_use(&summary, &home.environment) {
            return Ok(None);
        }
        if summary.is_hidden() && !is_served_anyway(self.current, id)? {
            self.first_hidden.get_or_insert_with(|| id.clone());
            return Ok(None);
        }
        let passes = !catalog.trust.revoked_trees.contains_key(&rendered)
            && passes_scan(home, catalog, &catalog.policy()?, id, tree)?;
        Ok(passes.then_some((rendered, summary)))
    }

    /// Returns all skills that the audience may have. This reads the whole catalog.
    pub(crate) fn members(&mut self) -> Result<BTreeSet<SkillId>> {
        self.resolver.load(None)?;
        let skills = self.resolver.resolve(&self.request).skills.into_iter();
        Ok(skills
            .filter(|(_, skill)| self.passes(skill).is_some())
            .map(|(id, _)| id)
            .collect())
    }

    /// Returns a mask that narrows `index` to the members of the audience's sets, if it has any. They
    /// could otherwise be lost among thousands of better matches.
    pub(crate) fn mask(&mut self, index: &Index) -> Result<Option<Mask>> {
        if !self.audience.is_narrowed() {
            return Ok(None);
        }
        let audience = blake3::hash(format!("{:?}", self.audience).as_bytes()).to_hex();
        let name = format!("search-members-v1-{audience:.16}");
        let inputs = format!(
            "{:?} {:?} {}",
            self.current.head,
            self.request,
            index.layout()
        );
        let cache = Cache::<ByteBuf>::in_home(self.home.store.layout(), &name).keyed_by(inputs);
        if let Some(mask) = cache.load() {
            return Ok(Some(Mask(mask.into_vec())));
        }
        let mask = ByteBuf::from(index.mask_of(&self.members()?)?.0);
        cache.save(&mask);
        Ok(Some(Mask(mask.into_vec())))
    }
}
