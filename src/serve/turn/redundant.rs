//! Keeps a hook from serving what the agent has already, in its listing or from earlier in the session.

use std::collections::BTreeSet;
use std::path::Path;

use super::candidate::{Candidate, CandidateContent};
use super::context::TurnContext;
use crate::agent::Agent;
use crate::deploy::Receipt;
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::store::Cache;
use crate::util::code::Code;

/// The skills that one session of an agent has been served.
#[derive(Default)]
pub(super) struct SessionMemory {
    served: BTreeSet<(SkillId, Option<TreeId>)>,
}

impl SessionMemory {
    pub(super) fn load(turn: &TurnContext<'_>) -> Self {
        let served = with_cache(turn, |cache| cache.load()).flatten();
        Self {
            served: served.unwrap_or_default(),
        }
    }

    pub(super) fn has(&self, candidate: &Candidate) -> bool {
        self.served
            .contains(&(candidate.id.clone(), candidate.tree()))
    }

    /// Remembers a skill, and returns whether it is new to the session.
    pub(super) fn add(&mut self, id: SkillId, tree: Option<TreeId>) -> bool {
        self.served.insert((id, tree))
    }

    pub(super) fn save(&self, turn: &TurnContext<'_>) {
        with_cache(turn, |cache| cache.save(&self.served));
    }
}

/// Sessions share 256 files, so that none needs cleaning up. One that loses its file to another is only
/// served a skill again.
fn with_cache<T>(
    turn: &TurnContext<'_>,
    action: impl FnOnce(Cache<'_, BTreeSet<(SkillId, Option<TreeId>)>>) -> T,
) -> Option<T> {
    let session = turn.options.session.as_ref()?;
    let name = format!(
        "sessions-v1/{:.2}",
        blake3::hash(session.as_bytes()).to_hex()
    );
    Some(action(
        Cache::in_home(turn.home.store.layout(), &name).keyed_by(session),
    ))
}

/// Whether the agent lists a copy or a stub of the skill. If so, a warning says that.
pub(super) fn is_listed(turn: &mut TurnContext<'_>, candidate: &Candidate) -> bool {
    let environment = &turn.home.environment;
    let Some(Ok(agent)) = turn.options.audience.agent.as_deref().map(Agent::find) else {
        return false;
    };
    if matches!(&candidate.content, CandidateContent::Stored(skill) if skill.summary.is_hidden()) {
        return false;
    }
    let mut folders = agent.folders_read(environment);
    if let Some(workspace) =
        environment.absolute(turn.options.workspace.as_deref().unwrap_or(Path::new("")))
    {
        folders.extend(agent.project_folders_read(&workspace));
    }
    let id = &candidate.id;
    for folder in folders
        .iter()
        .filter(|folder| folder.join(id.as_str()).is_dir())
    {
        if let Ok((receipt, _)) = Receipt::load(folder)
            && receipt
                .skills
                .get(id)
                .is_some_and(|entry| entry.is_plain_copy() || entry.is_generated())
        {
            let message = format!(
                "`{id}` fits, but is not served since {} lists it from `{folder}`",
                agent.name
            );
            turn.notices.warn(Code::NotServed, message);
            return true;
        }
    }
    false
}
