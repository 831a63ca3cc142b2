//! Picks the candidates that a turn serves.

use std::collections::BTreeMap;

use itertools::Itertools as _;

use super::candidate::Candidate;
use super::context::{MAX_SERVED, SECONDS_TO_CHOOSE, TurnContext};
use crate::catalog::Catalog;
use crate::search::assistant;
use crate::skill::SkillId;
use crate::util::error::Result;

/// Returns the candidates that a model chooses, or without one the best that fit by their words. Of
/// two skills that the catalog says conflict, only the first is served.
pub(super) fn choose_candidates(
    turn: &mut TurnContext<'_>,
    prompt: &str,
    candidates: Vec<Candidate>,
) -> Result<Vec<Candidate>> {
    let order = match ask_model_to_choose(turn, prompt, &candidates) {
        Some(order) => order,
        None => candidates
            .iter()
            .positions(|candidate| candidate.fits)
            .collect(),
    };
    let mut remaining: BTreeMap<_, _> = candidates.into_iter().enumerate().collect();
    let mut chosen: Vec<Candidate> = Vec::new();
    for index in order {
        if chosen.len() == MAX_SERVED {
            break;
        }
        let Some(next) = remaining.remove(&index) else {
            continue;
        };
        if let Some(first) = chosen.first()
            && are_in_conflict(&turn.current.catalog, &first.id, &next.id)?
        {
            continue;
        }
        chosen.push(next);
    }
    Ok(chosen)
}

/// Returns the indices of the candidates that the model wants, or `None` if no model has answered.
fn ask_model_to_choose(
    turn: &mut TurnContext<'_>,
    prompt: &str,
    candidates: &[Candidate],
) -> Option<Vec<usize>> {
    if candidates.is_empty() {
        return None;
    }
    let model = turn.current.settings.search.gate.clone()?;
    let shown: Vec<_> = candidates.iter().map(Candidate::shown_to_model).collect();
    let prompt = prompt.to_owned();
    let tools = turn.options.audience.tools.clone();
    turn.ask_model("the gate's model", SECONDS_TO_CHOOSE, move |endpoint| {
        assistant::choose(endpoint, &model, &prompt, &tools, &shown)
    })
}

fn are_in_conflict(catalog: &Catalog<'_>, one: &SkillId, other: &SkillId) -> Result<bool> {
    Ok(catalog.relations(one)?.conflicts_with.contains(other)
        || catalog.relations(other)?.conflicts_with.contains(one))
}
