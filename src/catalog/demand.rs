//! All that decides which skills one set, role or target gets, gathered into a value.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Assignment, Capability, Catalog, Predicate, ProfileName, Set, SetName, Settings, Subject,
    TargetName, TargetRecord,
};
use crate::object::SnapshotId;
use crate::skill::{SkillId, SkillRole};
use crate::util::error::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ResolveRequest {
    /// The name by which skills' records route them here.
    pub(super) route: Option<(ProfileName, TargetName)>,
    pub(super) rules: BTreeSet<Predicate>,
    /// By the revision that they are frozen at, if any.
    pub(super) sets: BTreeMap<Option<SnapshotId>, BTreeMap<SetName, Set>>,
    pub(super) exclude: BTreeSet<SkillId>,
    /// The agents that may read it. Empty for a folder whose agent is unknown, and unset for any.
    pub(super) agents: Option<BTreeSet<String>>,
    /// What it offers, if it is a folder.
    pub(super) capabilities: Option<BTreeSet<Capability>>,
    pub(crate) skill_role: Option<SkillRole>,
    pub(super) disabled: BTreeSet<SkillId>,
    pub(super) is_disabled: bool,
    /// Why it cannot be met.
    pub(super) faults: Vec<Error>,
}

/// A folder that skills are deployed to, as constraints see it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Host {
    /// Empty if it is only a path.
    pub(crate) agents: BTreeSet<String>,
    pub(crate) capabilities: BTreeSet<Capability>,
}

impl ResolveRequest {
    pub(crate) fn of_set(name: SetName, set: Set) -> Self {
        let mut demand = Self { sets: [(None, [(name, set)].into())].into(), ..Self::default() };
        demand.constrain(None);
        demand
    }

    /// What a target has that is in no profile: its direct routes.
    pub(crate) fn bare(subject: &Subject) -> Self {
        let Subject::Target { profile, name } = subject else { return Self::default() };
        let mut demand = Self { route: Some((profile.clone(), name.clone())), ..Self::default() };
        demand.constrain(Some(&Host {
            agents: name.is_agent().then(|| name.to_string()).into_iter().collect(),
            ..Host::default()
        }));
        demand
    }

    /// The same without this machine's settings, if they make any difference.
    pub(crate) fn shared(&self) -> Option<Self> {
        (self.is_disabled || !self.disabled.is_empty()).then(|| Self {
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

    /// Whether it asks for more than direct routes.
    pub(crate) fn chooses(&self) -> bool {
        !self.sets.is_empty() || !self.rules.is_empty()
    }

    /// Its own rules, and those of its sets that follow head.
    pub(crate) fn current_rules(&self) -> impl Iterator<Item = &Predicate> {
        self.sets
            .get(&None)
            .into_iter()
            .flatten()
            .flat_map(|(_, set)| &set.rules)
            .chain(&self.rules)
    }

    fn take(&mut self, head: &Catalog<'_>, assignment: &Assignment) {
        let catalog = assignment.at.map_or_else(|| Ok(head.clone()), |at| {
            Catalog::at(head.store, Some(at)).map_err(|_| {
                Error::not_found(
                    format!("it is frozen at revision {at:.12}, whose content is not in this store"),
                    "import a bundle of the whole history, or assign it `--at` another revision",
                )
            })
        });
        for name in &assignment.sets {
            match catalog
                .as_ref()
                .map_err(Clone::clone)
                .and_then(|catalog| catalog.approved_set(name))
            {
                Ok(set) => {
                    _ = self.sets.entry(assignment.at).or_default().insert(name.clone(), set)
                }
                Err(error) => {
                    self.faults.push(error.with_hint(format!(
                        "mend that, pull the catalog that has the set, or `skillstow unassign {name}` there first"
                    )))
                }
            }
        }
    }

    /// Intersects the constraints of the sets with each other, and with `host`.
    fn constrain(&mut self, host: Option<&Host>) {
        (self.agents, self.capabilities) =
            host.map(|host| (host.agents.clone(), host.capabilities.clone())).unzip();
        let listed =
            |agents: &BTreeSet<String>| agents.iter().cloned().collect::<Vec<_>>().join(" or ");
        for (name, set) in self.sets.values().flatten() {
            let common = self
                .agents
                .as_ref()
                .map_or_else(|| set.agents.clone(), |agents| agents & &set.agents);
            match &self.agents {
                _ if set.agents.is_empty() => {}
                Some(agents) if common.is_empty() => {
                    let other =
                        if agents.is_empty() { "no known agent".into() } else { listed(agents) };
                    self.faults.push(Error::invalid(
                        format!("the set `{name}` is only for {}, and all else here is for {other}", listed(&set.agents)),
                        "assign it elsewhere, or name a folder's agent with `skillstow target set TARGET --agent ID`",
                    ));
                }
                _ => self.agents = Some(common),
            }
            for need in self.capabilities.iter().flat_map(|offered| set.needs.difference(offered)) {
                self.faults.push(Error::invalid(
                    format!("the set `{name}` needs the capability `{need}`, which is not offered here"),
                    format!("if it is, run `skillstow target set TARGET --capability {need}`, or list it in the project's target"),
                ));
            }
        }
    }
}

impl Catalog<'_> {
    /// Of a role, or with a `host` of a project's target.
    pub(crate) fn demand_of(&self, assignment: &Assignment, host: Option<&Host>) -> ResolveRequest {
        let mut demand = ResolveRequest::default();
        demand.take(self, assignment);
        demand.constrain(host);
        demand
    }

    /// What an agent may be served on request: the sets of `assignments`, or with none all skills.
    /// Whatever keeps a skill from that agent's targets holds here too.
    pub(crate) fn demand_of_requests(
        &self,
        assignments: &[Assignment],
        agent: Option<&str>,
        mut offered: BTreeSet<Capability>,
        settings: &Settings,
    ) -> Result<ResolveRequest> {
        let mut demand = ResolveRequest {
            disabled: settings.disabled.skills.clone(),
            ..ResolveRequest::default()
        };
        assignments.iter().for_each(|assignment| demand.take(self, assignment));
        demand.rules.extend(assignments.is_empty().then(|| "all".parse()).transpose()?);
        let Some(agent) = agent else {
            demand.constrain(None);
            demand.capabilities = Some(offered).filter(|offered| !offered.is_empty());
            return Ok(demand);
        };
        let targets = self.profile(&settings.profile)?.targets.into_iter();
        for (name, target) in targets.filter(|(_, target)| target.agent.as_deref() == Some(agent)) {
            demand.disabled.extend(settings.disabled.at.get(&name).into_iter().flatten().cloned());
            demand.exclude.extend(target.exclude);
            demand.skill_role = demand.skill_role.or(target.skill_role);
            offered.extend(target.capabilities);
        }
        demand.constrain(Some(&Host { agents: [agent.into()].into(), capabilities: offered }));
        Ok(demand)
    }

    /// Of each target of `profile`. The settings count if that is their profile.
    pub(crate) fn demands_of_profile(
        &self,
        profile: &ProfileName,
        settings: &Settings,
    ) -> Result<BTreeMap<TargetName, ResolveRequest>> {
        let roles = self.roles()?;
        let demand = |(name, target): (TargetName, TargetRecord)| {
            let mut demand = ResolveRequest {
                route: Some((profile.clone(), name.clone())),
                rules: target.rules,
                exclude: target.exclude,
                skill_role: target.skill_role,
                ..ResolveRequest::default()
            };
            let of_role = target.role.and_then(|role| roles.get(&role));
            of_role
                .into_iter()
                .chain([&target.assignment])
                .for_each(|assignment| demand.take(self, assignment));
            demand.constrain(Some(&Host {
                agents: target.agent.into_iter().collect(),
                capabilities: target.capabilities,
            }));
            if *profile == settings.profile {
                let disabled = &settings.disabled;
                demand.disabled = disabled
                    .skills
                    .iter()
                    .chain(disabled.at.get(&name).into_iter().flatten())
                    .cloned()
                    .collect();
                demand.is_disabled = disabled.targets.contains(&name);
            }
            (name, demand)
        };
        Ok(self.profile(profile)?.targets.into_iter().map(demand).collect())
    }

    /// Of every set, role and target.
    pub(crate) fn demands(&self, settings: &Settings) -> Result<BTreeMap<Subject, ResolveRequest>> {
        let sets = self.sets()?.into_iter().map(|(name, set)| {
            (Subject::Set { name: name.clone() }, ResolveRequest::of_set(name, set))
        });
        let roles = self
            .roles()?
            .into_iter()
            .map(|(name, assignment)| (Subject::Role { name }, self.demand_of(&assignment, None)));
        let mut demands: BTreeMap<_, _> = sets.chain(roles).collect();
        for profile in self.profile_names()? {
            let targets = self.demands_of_profile(&profile, settings)?.into_iter();
            demands.extend(targets.map(|(name, demand)| {
                (Subject::Target { profile: profile.clone(), name }, demand)
            }));
        }
        Ok(demands)
    }
}
