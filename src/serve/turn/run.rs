//! Runs the stages of a turn in order.

use super::candidate::FROM_CATALOG;
use super::choose::choose_candidates;
use super::context::TurnContext;
use super::gather::gather_candidates;
use super::present::present_candidate;
use super::types::{Turn, TurnOptions};
use crate::home::Home;
use crate::search::{Query, block, excerpt, tally};
use crate::serve::audience::AccessFilter;
use crate::serve::ranking::optional_stage;
use crate::util::error::Result;
use crate::util::notice::Notices;

/// The most bytes of a prompt that any stage could use.
const MAX_PROMPT: usize = 8000;

/// Chooses the skills for a prompt. It waits for no other process.
pub(crate) fn serve_turn(home: &Home, prompt: &str, options: &TurnOptions) -> Result<Turn> {
    let current = home.current()?;
    let prompt = excerpt(prompt, MAX_PROMPT);
    let mut access = AccessFilter::new(home, &current, &options.audience)?;
    if Query::new(&prompt).is_blank() {
        return Ok(Turn::default());
    }

    let mut turn = TurnContext {
        home,
        current: &current,
        options,
        notices: Notices::default(),
    };
    let candidates = gather_candidates(&mut turn, &prompt)?;
    let mut skills = Vec::new();
    let mut sections = Vec::new();
    for candidate in choose_candidates(&mut turn, &prompt, candidates)? {
        if let Some((skill, section)) = present_candidate(&mut turn, candidate, &mut access) {
            skills.push(skill);
            sections.push(section);
        }
    }

    // Only so much fits, so the last skills may be cut down to their descriptions, or dropped.
    let (text, are_whole) = block::render(&sections, options.room);
    skills.truncate(are_whole.len());
    for (skill, whole) in skills.iter_mut().zip(are_whole) {
        skill.whole = whole;
    }

    let counted = skills
        .iter()
        .filter(|skill| options.is_counted && skill.from == FROM_CATALOG);
    let recorded = tally::record(home.store.layout(), counted.map(|skill| &skill.id));
    optional_stage(&mut turn.notices, "counting", recorded);
    Ok(Turn {
        text,
        skills,
        warnings: turn.notices.warnings,
    })
}
