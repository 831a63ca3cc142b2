//! Asking which skills to add, and for which agents.

use crate::cli::prompt::choose_some;
use crate::cli::ui::tilde;
use crate::home::Home;
use crate::intake::fetch::FetchedSource;
use crate::intake::options::AddOptions;
use crate::ops::inspect::agents::{AgentInfo, list_agents};
use crate::ops::project::commands::project_has_targets;
use crate::util::error::Result;

/// Fills in what the flags left open. Returns false if the person backed out.
pub(super) fn complete(
    home: &Home,
    source: &FetchedSource,
    has_skills: bool,
    options: &mut AddOptions,
) -> Result<bool> {
    if !has_skills {
        let skills: Vec<_> = source.offered().collect();
        let items =
            skills.iter().map(|found| (format!("{}: {}", found.id, found.description), false));
        let Some(chosen) = choose_some("Skills to add", items)?.filter(|chosen| !chosen.is_empty())
        else {
            return Ok(false);
        };
        options.skills = chosen.into_iter().map(|index| skills[index].id.to_string()).collect();
    }
    let mut agents = list_agents(home);
    agents.retain(|agent| agent.detected && agent.user_folder.is_some());
    let has_targets =
        !options.targets.is_empty() || (options.project && project_has_targets(home)?);
    if !has_targets && !agents.is_empty() {
        let folder = |agent: &AgentInfo| match &agent.user_folder {
            Some(folder) if !options.project => tilde(folder),
            _ => agent.project_folder.into(),
        };
        let items = agents
            .iter()
            .map(|agent| (format!("{} ({})", agent.name, folder(agent)), agent.suggested));
        let Some(chosen) = choose_some("Agents to deploy to", items)? else { return Ok(false) };
        options.targets = chosen.into_iter().map(|index| agents[index].id.into()).collect();
    }
    Ok(true)
}
