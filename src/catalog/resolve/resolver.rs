//! Loads what resolution needs from head and from each frozen revision, once for many requests.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use crate::catalog::candidates::Candidate;
use crate::catalog::graph::reach;
use crate::catalog::{Catalog, Reason, Relations, ResolveRequest, SourceName};
use crate::object::SnapshotId;
use crate::skill::{SkillId, SkillRole};
use crate::util::error::{Error, Result};

/// The skills and links that a group of requests is resolved against.
///
/// Create one with [`Resolver::new`] for all the requests at hand, then call `resolve` for each.
pub(crate) struct Resolver<'a> {
    /// The current catalog. Its refusals, waivers and policy hold for frozen revisions too.
    pub(super) head: Catalog<'a>,
    /// Whether any tree has been revoked, or has a decision. If not, no decision need be looked up.
    pub(super) has_decisions: bool,
    /// The licences that policy allows to be deployed, if it limits them.
    pub(super) licenses: Option<BTreeSet<String>>,
    /// The role that each source gives its skills. It is read only if a request filters by role.
    pub(super) role_overrides: OnceLock<BTreeMap<SourceName, SkillRole>>,
    /// Head, under `None`, and each revision that a set is frozen at.
    pub(super) revisions: BTreeMap<Option<SnapshotId>, Revision<'a>>,
    /// The skills that are loaded, or `None` for all.
    pub(super) scope: Option<BTreeSet<SkillId>>,
}

type Objections = Result<Box<[Reason]>, Box<Error>>;

pub(super) struct Revision<'a> {
    pub(super) catalog: Catalog<'a>,
    pub(super) relations: BTreeMap<SkillId, Relations>,
    /// The skills in scope, sorted by id.
    pub(super) skills: Arc<Vec<Candidate>>,
    /// For each of `skills`, what keeps its accepted tree from every target. That is found on first
    /// use, since reading a licence is too slow to do for all skills.
    pub(super) objections: Vec<OnceLock<Objections>>,
}

impl<'a> Resolver<'a> {
    /// Prepares to resolve `requests`, for all skills or for `only` some and those tied to them.
    pub(crate) fn new<'d>(
        head: &Catalog<'a>,
        requests: impl IntoIterator<Item = &'d ResolveRequest>,
        only: Option<&BTreeSet<SkillId>>,
    ) -> Result<Self> {
        let mut resolver = Self::open(head, requests)?;
        let scope = only.map(|only| reach(only, resolver.ties()));
        resolver.load(scope)?;
        Ok(resolver)
    }

    /// Reads the links between skills, but no skill yet. Call [`Self::load`] before resolving.
    pub(crate) fn open<'d>(
        head: &Catalog<'a>,
        requests: impl IntoIterator<Item = &'d ResolveRequest>,
    ) -> Result<Self> {
        let mut revisions = BTreeMap::new();
        for at in requests
            .into_iter()
            .flat_map(|request| request.sets.keys().copied().chain([None]))
        {
            if let Entry::Vacant(entry) = revisions.entry(at) {
                let catalog = if at.is_some() {
                    Catalog::at(head.store, at)?
                } else {
                    head.clone()
                };
                entry.insert(Revision {
                    relations: catalog.all_relations()?,
                    catalog,
                    skills: Arc::default(),
                    objections: Vec::new(),
                });
            }
        }
        Ok(Self {
            head: head.clone(),
            has_decisions: head.may_have_refusals()?,
            licenses: head.policy()?.licenses.deploy,
            role_overrides: OnceLock::new(),
            revisions,
            scope: None,
        })
    }

    /// Reads the skills in `scope`, or all of them. `scope` must hold every skill that
    /// [`Self::ties`] lead to from it.
    pub(crate) fn load(&mut self, scope: Option<BTreeSet<SkillId>>) -> Result<()> {
        for revision in self.revisions.values_mut() {
            revision.load(scope.as_ref())?;
        }
        self.scope = scope;
        Ok(())
    }

    /// Reads the skills in the scope of `other`, and shares them with it where all are the same.
    pub(crate) fn load_like(&mut self, other: &Self) -> Result<()> {
        for (at, revision) in &mut self.revisions {
            match other.revisions.get(at) {
                Some(loaded) if revision.catalog.has_skills_of(&loaded.catalog)? => {
                    revision.set_skills(Arc::clone(&loaded.skills));
                }
                _ => revision.load(other.scope.as_ref())?,
            }
        }
        self.scope.clone_from(&other.scope);
        Ok(())
    }

    /// Iterates over the pairs of a skill and one that it requires.
    pub(crate) fn requirements(&self) -> impl Iterator<Item = (&SkillId, &SkillId)> {
        self.links(|relations| &relations.requires)
    }

    /// Iterates over the pairs of skills of which one may affect the other's membership, in both
    /// directions.
    pub(crate) fn ties(&self) -> impl Iterator<Item = (&SkillId, &SkillId)> {
        self.requirements()
            .chain(self.links(|relations| &relations.conflicts_with))
            .flat_map(|(a, b)| [(a, b), (b, a)])
    }

    fn links(
        &self,
        kind: fn(&Relations) -> &BTreeSet<SkillId>,
    ) -> impl Iterator<Item = (&SkillId, &SkillId)> {
        let all = self
            .revisions
            .values()
            .flat_map(|revision| &revision.relations);
        all.flat_map(move |(id, relations)| kind(relations).iter().map(move |other| (id, other)))
    }
}

impl Revision<'_> {
    fn load(&mut self, scope: Option<&BTreeSet<SkillId>>) -> Result<()> {
        let skills = match scope {
            Some(scope) => self.catalog.candidates_among(scope.clone())?,
            None => self.catalog.all_candidates()?,
        };
        self.set_skills(skills.into());
        Ok(())
    }

    fn set_skills(&mut self, skills: Arc<Vec<Candidate>>) {
        self.objections = skills.iter().map(|_| OnceLock::new()).collect();
        self.skills = skills;
    }
}
