//! Warns of what the agents that read a folder will make of its router or its stubs.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::planner::Planner;
use crate::agent::connection::Connector;
use crate::agent::{Agent, Hiding};
use crate::catalog::{Mode, Presentation};
use crate::home::readable::folders_to_read;
use crate::platform::conventions::PathText as _;
use crate::util::code::Code;
use crate::util::path::RealPath;

/// An agent that is installed or is a target, with the folders that it reads skills from.
pub(super) struct AgentInUse {
    pub(super) agent: &'static Agent,
    pub(super) folders: BTreeSet<RealPath>,
}

pub(super) fn agents_in_use(planner: &Planner<'_>) -> Vec<AgentInUse> {
    let environment = &planner.home.environment;
    let project = planner.project_after();
    let after = &planner.catalog.after;
    let profile = after
        .catalog
        .profile(&after.settings.profile)
        .unwrap_or_default();
    let mut targets: BTreeSet<_> = profile
        .targets
        .values()
        .filter_map(|target| target.agent.as_deref())
        .collect();
    for host in project
        .iter()
        .flat_map(|project| project.file.hosts.values())
    {
        targets.extend(host.agents.iter().map(String::as_str));
    }

    let mut agents = Vec::new();
    for agent in Agent::all() {
        if targets.contains(agent.id) || agent.is_detected(environment) {
            let mut folders = agent.folders_read(environment);
            folders.extend(
                project
                    .iter()
                    .flat_map(|project| agent.project_folders_read(&project.root)),
            );
            agents.push(AgentInUse { agent, folders });
        }
    }
    agents
}

/// Adds the warnings for the folder `root`, which is rendered as `presentation` says.
pub(super) fn warn_of_readers(
    planner: &mut Planner<'_>,
    root: &RealPath,
    presentation: &Presentation,
) {
    let home = planner.home;
    let is_in_project = planner
        .project_after()
        .is_some_and(|project| root.starts_with(&project.root));
    let named: Vec<_> = presentation
        .agents
        .iter()
        .filter_map(|id| Agent::find(id).ok())
        .collect();
    for agent in &named {
        let needs_access = match (presentation.mode, agent.id) {
            // A project with stubs has a rule of its own for Claude Code.
            (Mode::Stub | Mode::Router, "claude-code") => !is_in_project,
            (mode, _) => mode == Mode::Stub,
        };
        if needs_access
            && Connector::lacks_access(agent, &folders_to_read(home, agent), &home.environment)
        {
            let message = format!(
                "{} may not read the files that the skills in `{root}` point to; `skillstow connect {} --mode files` allows that",
                agent.name, agent.id
            );
            planner.notices.warn(Code::AgentRefuses, message);
        }
        let limit = match (presentation.mode, agent.id) {
            (Mode::Stub, "github-copilot") => format!(
                "GitHub Copilot asks before it reads what a stub points to, unless it is started with `--add-dir {}`",
                home.store.layout().copies().with_slashes()
            ),
            (Mode::Router, "codex") => "Codex shows its model only the router's name, and not when to use it, unless it is started with `--disable omit_skill_descriptions`".into(),
            _ => continue,
        };
        planner.notices.warn_once(Code::AgentDiffers, limit);
    }

    let is_hidden_by = |hiding: Hiding| named.iter().any(|agent| agent.hiding() == hiding);
    if presentation.mode != Mode::Router || is_hidden_by(Hiding::Place) {
        return;
    }
    let mut others = agents_in_use(planner);
    others.retain(|AgentInUse { agent, folders }| {
        folders.contains(root)
            && agent.hiding() != Hiding::Frontmatter
            && !is_hidden_by(agent.hiding())
    });
    if !others.is_empty() {
        let message = format!(
            "the router in `{root}` cannot hide its skills from {}, which also reads that folder; it does once that agent has a router too, and the skills can then not be invoked by name",
            others.iter().map(|other| other.agent.name).join(" or ")
        );
        planner.notices.warn(Code::DoubleExposure, message);
    }
}
