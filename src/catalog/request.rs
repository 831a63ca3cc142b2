//! Gathers all that decides which skills one set, role or target gets into a [`ResolveRequest`].

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use super::{
    Assignment, Capability, Catalog, Predicate, ProfileName, Set, SetName, Settings, Subject,
    TargetName,
};
use crate::object::SnapshotId;
use crate::skill::{SkillId, SkillRole};
use crate::util::error::{Error, Result};

/// What a set, role or target asks for, and the constraints on what it may get. Build one from a
/// catalog, and pass it to `Resolver::resolve`. Equal requests resolve alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ResolveRequest {
    /// The profile and target by which skills' records route them here.
    pub(super) route: Option<(ProfileName, TargetName)>,
    pub(super) rules: BTreeSet<Predicate>,
    /// The sets, by the revision that they are frozen at. Those under `None` follow head.
    pub(super) sets: BTreeMap<Option<SnapshotId>, BTreeMap<SetName, Set>>,
    pub(super) exclude: BTreeSet<SkillId>,
    /// The agents that may read the skills. It is empty for a folder whose agent is unknown, and
    /// `None` if any agent will do.
    pub(super) agents: Option<BTreeSet<String>>,
    /// The capabilities on offer, or `None` if the request is not for a folder.
    pub(super) capabilities: Option<BTreeSet<Capability>>,
    pub(crate) skill_role: Option<SkillRole>,
    /// The skills that this machine's settings disable.
    pub(super) disabled: BTreeSet<SkillId>,
    /// Whether this machine's settings disable the whole target.
    pub(super) is_disabled: bool,
    /// Why the request cannot be met.
    pub(super) faults: Vec<Error>,
}

/// A folder that skills are deployed to, as constraints see it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Host {
    /// The agents that read the folder. It is empty if the target is only a path.
    pub(crate) agents: BTreeSet<String>,
    pub(crate) capabilities: BTreeSet<Capability>,
}

impl ResolveRequest {
    pub(crate) fn of_set(name: SetName, set: Set) -> Self {
        let mut request = Self {
            sets: [(None, [(name, set)].into())].into(),
            ..Self::default()
        };
        request.constrain(None);
        request
    }

    /// Returns the request of a target that is in no profile, which has only its direct routes.
    pub(crate) fn bare(subject: &Subject) -> Self {
        let Subject::Target { profile, name } = subject else {
            return Self::default();
        };
        let mut host = Host::default();
        if name.is_agent() {
            host.agents.insert(name.to_string());
        }
        let mut request = Self {
            route: Some((profile.clone(), name.clone())),
            ..Self::default()
        };
        request.constrain(Some(&host));
        request
    }

    /// Returns this request without this machine's settings, or `None` if they make no difference.
    pub(crate) fn shared(&self) -> Option<Self> {
        if !self.is_disabled && self.disabled.is_empty() {
            return None;
        }
        Some(Self {
            disabled: BTreeSet::new(),
            is_disabled: false,
            ..self.clone()
        })
    }

    pub(crate) fn sets(&self) -> impl Iterator<Item = (&SetName, &Set)> {
        self.sets.values().flatten()
    }

    pub(crate) fn fault(&self) -> Option<&Error> {
        self.faults.first()
    }

    /// Whether the request asks for more than direct routes.
    pub(crate) fn chooses(&self) -> bool {
        !self.sets.is_empty() || !self.rules.is_empty()
    }

    /// Iterates over the request's own rules, and those of its sets that are not frozen.
    pub(crate) fn current_rules(&self) -> impl Iterator<Item = &Predicate> {
        self.sets_at(None)
            .flat_map(|(_, set)| &set.rules)
            .chain(&self.rules)
    }

    /// Iterates over the sets that are frozen at `revision`, or with `None` those that follow head.
    pub(super) fn sets_at(
        &self,
        revision: Option<SnapshotId>,
    ) -> impl Iterator<Item = (&SetName, &Set)> {
        self.sets
            .get(&revision)
            .map(BTreeMap::iter)
            .unwrap_or_default()
    }

    /// Adds the sets of `assignment`, and a fault for each one that cannot be had.
    fn add_assignment(&mut self, head: &Catalog<'_>, assignment: &Assignment) {
        let catalog = match assignment.at {
            None => Ok(head.clone()),
            Some(at) => Catalog::at(head.store, Some(at)).map_err(|_| {
                Error::not_found(
                    format!(
                        "it is frozen at revision {at:.12}, whose content is not in this store"
                    ),
                    "import a bundle of the whole history, or assign it `--at` another revision",
                )
            }),
        };
        for name in &assignment.sets {
            let set = match &catalog {
                Ok(catalog) => catalog.approved_set(name),
                Err(error) => Err(error.clone()),
            };
            match set {
                Ok(set) => {
                    self.sets
                        .entry(assignment.at)
                        .or_default()
                        .insert(name.clone(), set);
                }
                Err(error) => self.faults.push(error.with_hint(format!(
                    "mend that, pull the catalog that has the set, or `skillstow unassign {name}` \
                     there first"
                ))),
            }
        }
    }

    /// Intersects the constraints of the sets with each other, and with `host`.
    fn constrain(&mut self, host: Option<&Host>) {
        self.agents = host.map(|host| host.agents.clone());
        self.capabilities = host.map(|host| host.capabilities.clone());
        for (name, set) in self.sets.values().flatten() {
            if !set.agents.is_empty() {
                match &mut self.agents {
                    None => self.agents = Some(set.agents.clone()),
                    Some(agents) if agents.is_disjoint(&set.agents) => {
                        self.faults.push(no_common_agent(name, set, agents));
                    }
                    Some(agents) => agents.retain(|agent| set.agents.contains(agent)),
                }
            }
            if let Some(offered) = &self.capabilities {
                for needed in set.needs.difference(offered) {
                    self.faults.push(missing_capability(name, needed));
                }
            }
        }
    }
}

impl Catalog<'_> {
    /// Returns the request of a role or, with a `host`, of a project's target.
    pub(crate) fn request_for(
        &self,
        assignment: &Assignment,
        host: Option<&Host>,
    ) -> ResolveRequest {
        let mut request = ResolveRequest::default();
        request.add_assignment(self, assignment);
        request.constrain(host);
        request
    }

    /// Returns the request for what an agent may be served on demand: the sets of `assignments`, or
    /// all skills if there are none. Whatever keeps a skill from that agent's targets holds here
    /// too.
    pub(crate) fn request_for_serving(
        &self,
        assignments: &[Assignment],
        agent: Option<&str>,
        mut offered: BTreeSet<Capability>,
        settings: &Settings,
    ) -> Result<ResolveRequest> {
        let mut request = ResolveRequest {
            disabled: settings.disabled.skills.clone(),
            ..ResolveRequest::default()
        };
        for assignment in assignments {
            request.add_assignment(self, assignment);
        }
        if assignments.is_empty() {
            request.rules.insert("all".parse()?);
        }
        let Some(agent) = agent else {
            request.constrain(None);
            if !offered.is_empty() {
                request.capabilities = Some(offered);
            }
            return Ok(request);
        };
        let targets = self.profile(&settings.profile)?.targets.into_iter();
        for (name, target) in targets.filter(|(_, target)| target.agent.as_deref() == Some(agent)) {
            if let Some(ids) = settings.disabled.at.get(&name) {
                request.disabled.extend(ids.iter().cloned());
            }
            request.exclude.extend(target.exclude);
            request.skill_role = request.skill_role.or(target.skill_role);
            offered.extend(target.capabilities);
        }
        request.constrain(Some(&Host {
            agents: [agent.into()].into(),
            capabilities: offered,
        }));
        Ok(request)
    }

    /// Returns the request of each target of `profile`. What `settings` disable counts only if this
    /// machine uses that profile.
    pub(crate) fn requests_of_profile(
        &self,
        profile: &ProfileName,
        settings: &Settings,
    ) -> Result<BTreeMap<TargetName, ResolveRequest>> {
        let roles = self.roles()?;
        let mut requests = BTreeMap::new();
        for (name, target) in self.profile(profile)?.targets {
            let mut request = ResolveRequest {
                route: Some((profile.clone(), name.clone())),
                rules: target.rules,
                exclude: target.exclude,
                skill_role: target.skill_role,
                ..ResolveRequest::default()
            };
            if let Some(assignment) = target.role.and_then(|role| roles.get(&role)) {
                request.add_assignment(self, assignment);
            }
            request.add_assignment(self, &target.assignment);
            request.constrain(Some(&Host {
                agents: BTreeSet::from_iter(target.agent),
                capabilities: target.capabilities,
            }));

            if *profile == settings.profile {
                request.disabled = settings.disabled.skills.clone();
                if let Some(ids) = settings.disabled.at.get(&name) {
                    request.disabled.extend(ids.iter().cloned());
                }
                request.is_disabled = settings.disabled.targets.contains(&name);
            }
            requests.insert(name, request);
        }
        Ok(requests)
    }

    /// Returns the request of every set, role and target.
    pub(crate) fn requests(
        &self,
        settings: &Settings,
    ) -> Result<BTreeMap<Subject, ResolveRequest>> {
        let mut requests = BTreeMap::new();
        for (name, set) in self.sets()? {
            requests.insert(
                Subject::Set { name: name.clone() },
                ResolveRequest::of_set(name, set),
            );
        }
        for (name, assignment) in self.roles()? {
            requests.insert(Subject::Role { name }, self.request_for(&assignment, None));
        }
        for profile in self.profile_names()? {
            for (name, request) in self.requests_of_profile(&profile, settings)? {
                requests.insert(
                    Subject::Target {
                        profile: profile.clone(),
                        name,
                    },
                    request,
                );
            }
        }
        Ok(requests)
    }
}

fn no_common_agent(name: &SetName, set: &Set, agents: &BTreeSet<String>) -> Error {
    let own = set.agents.iter().join(" or ");
    let other = if agents.is_empty() {
        "no known agent".into()
    } else {
        agents.iter().join(" or ")
    };
    Error::invalid(
        format!("the set `{name}` is only for {own}, and all else here is for {other}"),
        "assign it elsewhere, or name a folder's agent with `skillstow target set TARGET --agent \
         ID`",
    )
}

fn missing_capability(name: &SetName, needed: &Capability) -> Error {
    Error::invalid(
        format!("the set `{name}` needs the capability `{needed}`, which is not offered here"),
        format!(
            "if it is, run `skillstow target set TARGET --capability {needed}`, or list it in the \
             project's target"
        ),
    )
}
