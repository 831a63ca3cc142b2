//! Lists the known agents, as they are on this machine.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::Agent;
use crate::home::Home;
use crate::util::path::RealPath;

/// An agent that skills can be deployed to.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct AgentInfo {
    pub(crate) id: &'static str,
    pub(crate) name: &'static str,
    pub(crate) aliases: Vec<&'static str>,
    pub(crate) user_folder: Option<RealPath>,
    pub(crate) project_folder: &'static str,
    pub(crate) detected: bool,
    /// Detected, and not reached through the folder of another agent that is suggested.
    pub(crate) suggested: bool,
    /// The other agents with the same user folder.
    pub(crate) shares_with: Vec<&'static str>,
}

/// Lists every known agent, in order of id.
pub(crate) fn list_agents(home: &Home) -> Vec<AgentInfo> {
    let environment = &home.environment;
    let folder = |agent: &Agent| {
        agent
            .user_folder(environment)
            .and_then(|path| RealPath::resolve(&path))
            .ok()
    };
    let agents: Vec<_> = Agent::all()
        .iter()
        .map(|agent| (agent, folder(agent), agent.is_detected(environment)))
        .collect();

    // Agents that read few folders choose first, since their folders may serve the others.
    let mut detected: Vec<_> = agents
        .iter()
        .filter(|(.., detected)| *detected)
        .map(|(agent, own, _)| (agent.folders_read(environment), agent.id, own))
        .collect();
    detected.sort_by_key(|(read, ..)| read.len());
    let mut filled = BTreeSet::new();
    let mut suggested = BTreeSet::new();
    for (read, id, own) in detected {
        if let Some(own) = own
            && read.is_disjoint(&filled)
        {
            filled.insert(own.clone());
            suggested.insert(id);
        }
    }

    let info = |(agent, own, detected): &(&Agent, Option<RealPath>, bool)| AgentInfo {
        id: agent.id,
        name: agent.name,
        aliases: agent.aliases.clone(),
        user_folder: own.clone(),
        project_folder: agent.project_folder,
        detected: *detected,
        suggested: suggested.contains(agent.id),
        shares_with: agents
            .iter()
            .filter(|(other, theirs, _)| own.is_some() && theirs == own && other.id != agent.id)
            .map(|(other, ..)| other.id)
            .collect(),
    };
    agents.iter().map(info).collect()
}
