//! Asks which skills `add` should take, and for which agents.

use itertools::Itertools as _;

use crate::cli::prompt::choose_some;
use crate::cli::ui::tilde;
use crate::home::Home;
use crate::intake::fetch::FetchedSource;
use crate::intake::options::AddOptions;
use crate::ops::inspect::agents::{AgentInfo, list_agents};
use crate::ops::project::nearest::project_has_targets;
use crate::source::Found;
use crate::util::error::Result;

/// Asks which of the source's skills to add. Returns false if the person backs out or picks none.
pub(super) fn choose_skills(source: &FetchedSource, options: &mut AddOptions) -> Result<bool> {
    let skills: Vec<_> = source.offered().collect();
    // Skills of one name are told apart by their paths.
    let counts = skills.iter().counts_by(|found| &found.id);
    let name_of = |found: &Found| match counts[&found.id] {
        1 => found.id.to_string(),
        _ => found.path.to_string(),
    };
    let items = skills
        .iter()
        .map(|found| (format!("{}: {}", name_of(found), found.description), false));
    let chosen = choose_some("Skills to add", items)?.unwrap_or_default();
    if chosen.is_empty() {
        return Ok(false);
    }
    options.skills = chosen
        .into_iter()
        .map(|index| name_of(skills[index]))
        .collect();
    Ok(true)
}

/// Asks which of the detected agents to deploy to, unless the flags or the project name targets.
/// Returns false if the person backs out.
pub(super) fn choose_agents(home: &Home, options: &mut AddOptions) -> Result<bool> {
    let mut agents = list_agents(home);
    agents.retain(|agent| agent.detected && agent.user_folder.is_some());
    let has_targets =
        !options.targets.is_empty() || (options.project && project_has_targets(home)?);
    if has_targets || agents.is_empty() {
        return Ok(true);
    }

    let folder = |agent: &AgentInfo| match &agent.user_folder {
        Some(folder) if !options.project => tilde(folder),
        _ => agent.project_folder.into(),
    };
    let items = agents.iter().map(|agent| {
        (
            format!("{} ({})", agent.name, folder(agent)),
            agent.suggested,
        )
    });
    let Some(chosen) = choose_some("Agents to deploy to", items)? else {
        return Ok(false);
    };
    options.targets = chosen
        .into_iter()
        .map(|index| agents[index].id.into())
        .collect();
    Ok(true)
}
