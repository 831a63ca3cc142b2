//! Which tree belongs at which target. It can be decided for one skill alone.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Catalog, ProfileName, Settings, Skill, TargetName, TargetRecord};
use crate::agent::{Agent, Environment};
use crate::base::error::{Error, Result};
use crate::base::name::unique_slug;
use crate::base::path::RealPath;
use crate::object::TreeId;

/// A target as a user names it: an agent, or a folder.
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
        let slot = |name: TargetName, path| Self {
            record: TargetRecord { agent: None, slot: Some(name.clone()) },
            name,
            path,
        };
        if typed.contains('/') {
            let path = environment.real_path(Path::new(typed))?;
            let leads_there =
                |known: &Path| environment.real_path(known).is_ok_and(|known| known == path);
            let name = match settings.slots.iter().find(|(_, known)| leads_there(known)) {
                Some((name, _)) => name.clone(),
                None => unique_slug(path.last_name(), &path.to_string()).parse()?,
            };
            return Ok(slot(name, path));
        }
        if let Some((name, path)) = settings.slots.iter().find(|(name, _)| name.as_str() == typed) {
            return Ok(slot(name.clone(), environment.real_path(path)?));
        }
        let agent = Agent::find(typed)?;
        let record = TargetRecord { agent: Some(agent.id.into()), slot: None };
        Ok(Self { name: agent.id.parse()?, path: record.locate(settings, environment)?, record })
    }
}

impl TargetName {
    /// Whether this is the id of a known agent, and not the name of a slot.
    pub fn is_agent(&self) -> bool {
        Agent::all().iter().any(|agent| agent.id == self.as_str())
    }
}

impl TargetRecord {
    /// The target's folder on this machine.
    pub(crate) fn locate(
        &self,
        settings: &Settings,
        environment: &Environment,
    ) -> Result<RealPath> {
        match (&self.agent, &self.slot) {
            (_, Some(slot)) => environment
                .real_path(settings.slots.get(slot).ok_or_else(|| {
                Error::not_found(
                    format!("the slot `{slot}` has no folder on this machine"),
                    format!(
                        "write `{slot} = \"FOLDER\"` under `[slots]` in the home's `settings.toml`"
                    ),
                )
            })?),
            (Some(agent), None) => {
                RealPath::resolve(&Agent::find(agent)?.user_folder(environment)?)
            }
            (None, None) => {
                Err(Error::invalid("a target names neither agent nor slot", "upgrade skillstow"))
            }
        }
    }
}

impl Catalog<'_> {
    /// The tree of `skill` that may be deployed, if any.
    pub(crate) fn deployable(&self, skill: &Skill) -> Result<Option<TreeId>> {
        match skill.accepted {
            Some(tree) if self.refusal(tree)?.is_none() => Ok(Some(tree)),
            _ => Ok(None),
        }
    }
}

impl Skill {
    pub(crate) fn is_routed(&self, profile: &ProfileName, targets: &BTreeSet<TargetName>) -> bool {
        self.record.routes.get(profile).is_some_and(|routes| !routes.is_disjoint(targets))
    }
}
