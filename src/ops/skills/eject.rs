//! Plans `eject`, which stops managing deployed copies and leaves them in place.

use crate::agent::Agent;
use crate::home::Home;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request};
use crate::serve::connect::{Connection, disconnection_of_home};
use crate::util::code::Code;
use crate::util::error::Result;

/// Plans dropping the receipts at `targets`, or everywhere if none is named. The copies stay as plain
/// files. The agents among `targets`, or else all agents, are disconnected from this home too.
/// `names_home` says whether the user has chosen the home.
pub(crate) fn plan_eject(
    home: &Home,
    targets: Vec<String>,
    names_home: bool,
) -> Result<Connection<'_>> {
    let mut agents = Vec::from_iter(Agent::all());
    if !targets.is_empty() {
        agents = targets
            .iter()
            .filter_map(|typed| Agent::find(typed).ok())
            .collect();
        agents.dedup_by_key(|agent| agent.id);
    }
    let mut request = Request {
        deployment: Deployment::Eject(targets),
        ..Request::default()
    };
    let mut edits = Vec::new();
    for agent in agents {
        match disconnection_of_home(home, agent, names_home) {
            Ok(found) => {
                edits.extend(found.edits);
                for (folder, files) in found.folders {
                    request.writes.entry(folder).or_default().extend(files);
                }
            }
            Err(error) => {
                let message = format!("{} may stay connected: {error}", agent.name);
                request.notices.warn(Code::CouldNotCheck, message);
            }
        }
    }
    Ok(Connection {
        plan: make_plan(home, request)?,
        edits,
        next_step: None,
    })
}
