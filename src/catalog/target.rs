//! Profiles, their targets, and where those are on this machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{
    Assignment, Capability, Mode, Predicate, Presentation, RoleName, Settings, TargetName,
};
use crate::agent::Agent;
use crate::skill::{SkillId, SkillRole};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};
use crate::util::name::{suggest, unique_slug};
use crate::util::path::RealPath;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Profile {
    pub(crate) description: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) targets: BTreeMap<TargetName, TargetRecord>,
}

/// An agent's user folder, or a slot whose path is in each machine's settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct TargetRecord {
    /// With a slot, the agent that reads it.
    pub(crate) agent: Option<String>,
    pub(crate) slot: Option<TargetName>,
    /// It gets this role's sets besides its own.
    pub(crate) role: Option<RoleName>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) capabilities: BTreeSet<Capability>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) rules: BTreeSet<Predicate>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) exclude: BTreeSet<SkillId>,
    /// Characters of names and descriptions, in place of its agent's limit.
    pub(crate) budget: Option<u32>,
    pub(crate) mode: Option<Mode>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) visible: BTreeSet<SkillId>,
    pub(crate) skill_role: Option<SkillRole>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) pin_links: bool,
    #[serde(skip_serializing_if = "Assignment::is_empty")]
    pub(crate) assignment: Assignment,
}

impl Profile {
    /// That of the folder which `names` share.
    pub(crate) fn presentation(&self, names: &BTreeSet<TargetName>) -> Result<Presentation> {
        let mut whole = Presentation::default();
        names
            .iter()
            .filter_map(|name| self.targets.get(name))
            .try_for_each(|target| whole.unite(target.presentation()))
            .map(|()| whole)
    }

    /// The targets that `typed` means: one by name, or all those at a path.
    pub(crate) fn find(
        &self,
        typed: &str,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<BTreeSet<TargetName>> {
        if let Some(name) = self.targets.keys().find(|name| name.as_str() == typed) {
            return Ok([name.clone()].into());
        }
        let named = NamedTarget::parse(typed, settings, environment).ok();
        let is_meant = |name: &TargetName, record: &TargetRecord| {
            named.as_ref().is_some_and(|named| {
                *name == named.name
                    || typed.contains('/')
                        && record.locate(settings, environment).is_ok_and(|path| path == named.path)
            })
        };
        let names: BTreeSet<_> = self
            .targets
            .iter()
            .filter(|(name, record)| is_meant(name, record))
            .map(|(name, _)| name.clone())
            .collect();
        if names.is_empty() {
            let hint = suggest(
                typed,
                self.targets.keys().map(TargetName::as_str),
                "see `skillstow target list`",
            );
            return Err(Error::not_found(
                format!("`{typed}` is not a target of this profile"),
                hint,
            ));
        }
        Ok(names)
    }
}

/// A target as a user names it: an agent, or a folder.
#[derive(Clone)]
pub(crate) struct NamedTarget {
    pub(crate) name: TargetName,
    pub(crate) record: TargetRecord,
    pub(crate) path: RealPath,
}

impl NamedTarget {
    /// `typed` is a path if it has a `/`, or else an agent's id or the name of a slot.
    pub(crate) fn parse(
        typed: &str,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<Self> {
        if typed.contains('/') {
            let path = environment.real_path(Path::new(typed))?;
            let leads_there =
                |known: &Path| environment.real_path(known).is_ok_and(|known| known == path);
            // A slot's path is stored resolved, so the disk is seldom asked.
            let slot = settings.slots.iter().find(|(_, known)| known.as_path() == &*path);
            let name = match slot
                .or_else(|| settings.slots.iter().find(|(_, known)| leads_there(known)))
            {
                Some((name, _)) => name.clone(),
                None => match agent_at(&path, settings, environment) {
                    Some(agent) => agent.id.parse()?,
                    None => unique_slug(path.last_name(), &path.to_string()).parse()?,
                },
            };
            return Ok(Self { record: TargetRecord::named(&name), name, path });
        }
        let name = match settings.slots.keys().find(|name| name.as_str() == typed) {
            Some(slot) => slot.clone(),
            None => Agent::find_as_target(typed)?.id.parse()?,
        };
        let record = TargetRecord::named(&name);
        Ok(Self { name, path: record.locate(settings, environment)?, record })
    }
}

/// The agent whose user folder is `path`. Of several that share it, that is the first one installed.
fn agent_at(
    path: &RealPath,
    settings: &Settings,
    environment: &Environment,
) -> Option<&'static Agent> {
    let mut agents = Vec::new();
    for agent in Agent::all() {
        let is_moved =
            agent.id.parse().is_ok_and(|name| settings.slots.contains_key::<TargetName>(&name));
        let folder = agent.user_folder(environment).and_then(|folder| RealPath::resolve(&folder));
        if !is_moved && folder.as_ref() == Ok(path) {
            agents.push(agent);
        }
    }
    match agents[..] {
        [only] => Some(only),
        _ => agents.into_iter().find(|agent| agent.is_detected(environment)),
    }
}

impl TargetName {
    /// Whether this is the id of a known agent, and not the name of a slot.
    pub(crate) fn is_agent(&self) -> bool {
        Agent::all().iter().any(|agent| agent.id == self.as_str())
    }
}

impl TargetRecord {
    pub(crate) fn named(name: &TargetName) -> Self {
        if name.is_agent() {
            Self { agent: Some(name.to_string()), ..Self::default() }
        } else {
            Self { slot: Some(name.clone()), ..Self::default() }
        }
    }

    pub(crate) fn presentation(&self) -> Presentation {
        Presentation {
            mode: self.mode.unwrap_or_default(),
            visible: self.visible.clone(),
            skill_role: self.skill_role,
            pin_links: self.pin_links,
            agents: self.agent.iter().cloned().collect(),
        }
    }

    /// The target's folder on this machine.
    pub(crate) fn locate(
        &self,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<RealPath> {
        match (&self.agent, &self.slot) {
            (_, Some(slot)) => {
                environment.real_path(settings.slots.get(slot).ok_or_else(|| {
                    Error::not_found(
                        format!("the slot `{slot}` has no folder on this machine"),
                        format!("run `skillstow target set {slot} --path FOLDER`"),
                    )
                })?)
            }
            (Some(agent), None) => {
                match settings.slots.iter().find(|(name, _)| name.as_str() == agent) {
                    Some((_, path)) => environment.real_path(path),
                    None => RealPath::resolve(&Agent::find(agent)?.user_folder(environment)?),
                }
            }
            (None, None) => {
                Err(Error::invalid("a target names neither agent nor slot", "upgrade skillstow"))
            }
        }
    }
}
