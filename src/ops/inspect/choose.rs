//! Works out which skills a command means by its ids, names, globs and filters.

use super::filter::{SkillFilter, skills_passing};
use super::pinned::pins_passing;
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::home::skill_names::skill_named;
use crate::ops::project::nearest::load_project;
use crate::ops::scope::Scope;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// The skills that a command is to act on.
pub(crate) struct Chosen {
    pub(crate) skills: Selection,
    /// Whether a glob or a filter has chosen them, so that the user has not named each.
    pub(crate) is_bulk: bool,
}

/// Returns the skills of `scope` that match one of `words` and pass `filter`, or all of them if both are
/// empty. A glob or filter that matches nothing is an error, since it is most likely a mistake.
pub(crate) fn choose_skills(
    home: &Home,
    scope: Scope,
    words: &[String],
    filter: SkillFilter,
) -> Result<Chosen> {
    if filter == SkillFilter::default() && !words.iter().any(|word| is_glob(word)) {
        let ids = words
            .iter()
            .map(|word| id_of(home, word))
            .collect::<Result<_>>()?;
        return Ok(Chosen {
            skills: Selection::all_unless_named(ids),
            is_bulk: false,
        });
    }
    let filter = with_words(home, filter, words)?;
    let current = home.current()?;
    let ids = match scope {
        Scope::Catalog => skills_passing(home, &current, &filter)?.unwrap_or_default(),
        Scope::Project => {
            Vec::from_iter(pins_passing(home, &current, &load_project(home)?, &filter)?)
        }
    };
    if ids.is_empty() {
        return Err(Error::not_found(
            "no skill matches",
            "`skillstow list` takes the same patterns and filters",
        ));
    }
    Ok(Chosen {
        skills: Selection::Named(ids),
        is_bulk: true,
    })
}

/// Narrows `filter` to `words`, each of which is a glob or must name a skill.
pub(crate) fn with_words(
    home: &Home,
    mut filter: SkillFilter,
    words: &[String],
) -> Result<SkillFilter> {
    for word in words {
        if is_glob(word) {
            filter.patterns.push(word.to_lowercase());
            continue;
        }
        let id = match skill_named(home, word)? {
            Some(id) => id,
            None => home.current()?.catalog.known_skill(&id_of(home, word)?)?.id,
        };
        filter.patterns.push(id.to_string());
    }
    Ok(filter)
}

fn is_glob(word: &str) -> bool {
    word.contains(['*', '?', '[', '{'])
}

/// Returns the id of the skill that `word` names. An unknown id is left for the command to report.
fn id_of(home: &Home, word: &str) -> Result<SkillId> {
    if let Some(id) = skill_named(home, word)? {
        return Ok(id);
    }
    word.parse().map_err(|_| {
        Error::invalid(
            format!("`{word}` is not a valid skill id, and no skill has that name"),
            "see `skillstow list`",
        )
    })
}
