//! Finds out how far a person has come, for `skillstow` without a command.

use std::collections::BTreeSet;

use crate::agent::Agent;
use crate::home::Home;
use crate::ops::skills::adopt::folders::{agent_folders, unmanaged_in};
use crate::util::error::Result;

pub(crate) struct Overview {
    /// The agents that are installed on this machine.
    pub(crate) agents: Vec<&'static Agent>,
    /// How many skills the catalog has.
    pub(crate) managed: usize,
    /// How many other skills are in the agents' folders.
    pub(crate) unmanaged: usize,
}

pub(crate) fn overview(home: &Home) -> Result<Overview> {
    let current = home.current()?;
    let managed = current.catalog.skill_ids()?;
    let mut names = BTreeSet::new();
    for target in agent_folders(home, &current)? {
        for path in unmanaged_in(&home.store, &target.path).unwrap_or_default() {
            names.extend(
                path.file_name()
                    .map(|name| name.to_string_lossy().into_owned()),
            );
        }
    }
    for id in &managed {
        names.remove(id.as_str());
    }
    let agents = Agent::all().iter();
    Ok(Overview {
        agents: agents
            .filter(|agent| agent.is_detected(&home.environment))
            .collect(),
        managed: managed.len(),
        unmanaged: names.len(),
    })
}
