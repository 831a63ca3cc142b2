//! The folders outside a workspace that an agent has to read for stubs, routers and served skills.

use std::path::PathBuf;

use super::Home;
use crate::agent::Agent;

/// Returns those folders for `agent`. The first is the home's `copies`.
pub(crate) fn folders_to_read(home: &Home, agent: &Agent) -> Vec<PathBuf> {
    let mut folders = vec![home.store.layout().copies()];
    // Claude Code asks even about its own skills' files, such as a router's pages.
    if agent.id == "claude-code" {
        folders.extend(agent.user_folder(&home.environment).ok());
    }
    folders
}
