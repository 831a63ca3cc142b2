//! Proposing categories from their keywords and from skills' routing metadata. It is advice, and changes nothing.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::minhash::words;
use super::triage::Selection;
use crate::authoring::ROUTING;
use crate::authoring::routing::{Route, Routing};
use crate::catalog::{Catalog, Category, Skill};
use crate::skill::{self, SkillId};
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;

const MOST_FOR_A_SKILL: usize = 3;

/// A category that a skill may belong in.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Suggestion {
    pub(crate) skill: SkillId,
    pub(crate) category: Category,
    /// In words.
    pub(crate) reasons: Vec<String>,
    /// The skill's routing metadata names it. The catalog may not have it yet.
    pub(crate) from_routing: bool,
}

/// Proposed categories, and the metadata that could not be used.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Suggestions {
    pub(crate) suggestions: Vec<Suggestion>,
    pub(crate) warnings: Vec<Warning>,
}

/// For the skills named, or else for all that have no category. Each skill's best come first.
pub(crate) fn suggestions(catalog: &Catalog<'_>, skills: &Selection) -> Result<Suggestions> {
    let cues = catalog.categories()?.into_iter().map(|(category, record)| {
        // A name is a cue only where nobody has chosen better ones.
        let name = category
            .family()
            .or(Some(category.area()).filter(|_| record.description.is_empty()))
            .map(String::from);
        let keywords =
            if record.keywords.is_empty() { name.into_iter().collect() } else { record.keywords };
        (
            category,
            keywords.into_iter().map(|keyword| (spaced(&keyword), keyword)).collect::<Vec<_>>(),
        )
    });
    let cues: Vec<_> = cues.collect();
    let suggest = |skill: &Skill| {
        let Some(tree) = skill.accepted.or(skill.pending) else {
            return Ok(Suggestions::default());
        };
        let places = [
            ("id", spaced(skill.id.as_str())),
            ("description", spaced(&skill::description(catalog.store, tree)?)),
        ];
        let mut found = Vec::new();
        for (category, keywords) in
            cues.iter().filter(|(category, _)| !skill.record.curation.categories.contains(category))
        {
            let hits = places.iter().flat_map(|(place, text)| {
                keywords
                    .iter()
                    .filter(|(phrase, _)| text.contains(phrase))
                    .map(move |(_, keyword)| format!("its {place} has `{keyword}`"))
            });
            let reasons: Vec<_> = hits.collect();
            found.extend((!reasons.is_empty()).then(|| Suggestion {
                skill: skill.id.clone(),
                category: category.clone(),
                reasons,
                from_routing: false,
            }));
        }
        found.sort_by_key(|suggestion| std::cmp::Reverse(suggestion.reasons.len()));
        for judgment in catalog.judgments(tree)? {
            let is_open = |category: &Category| {
                cues.iter().any(|(known, _)| known == category)
                    && !skill.record.curation.categories.contains(category)
            };
            let Some(category) = judgment.category.filter(is_open) else { continue };
            let earlier = found.extract_if(.., |earlier| earlier.category == category);
            let reasons = [format!("{} chose it", judgment.model)].into_iter();
            let reasons = reasons.chain(earlier.flat_map(|earlier| earlier.reasons)).collect();
            found.insert(
                0,
                Suggestion { skill: skill.id.clone(), category, reasons, from_routing: false },
            );
        }
        let mut own = routed(catalog, skill)?;
        found
            .retain(|found| own.suggestions.iter().all(|routed| routed.category != found.category));
        found.truncate(MOST_FOR_A_SKILL.saturating_sub(own.suggestions.len()));
        own.suggestions.extend(found);
        Ok(own)
    };
    let mut chosen = skills.skills(catalog)?;
    chosen.retain(|skill| *skills != Selection::All || skill.record.curation.categories.is_empty());
    let mut all = Suggestions::default();
    for own in chosen.par_iter().map(suggest).collect::<Result<Vec<_>>>()? {
        all.suggestions.extend(own.suggestions);
        all.warnings.extend(own.warnings);
    }
    if cues.is_empty() && all.suggestions.is_empty() && all.warnings.is_empty() {
        return Err(Error::not_found(
            "the catalog has no category to suggest",
            "run `skillstow category add --starter`",
        ));
    }
    Ok(all)
}

fn routed(catalog: &Catalog<'_>, skill: &Skill) -> Result<Suggestions> {
    let suggest = |Route { category, area, family }| Suggestion {
        skill: skill.id.clone(),
        category,
        reasons: vec![format!("its `{ROUTING}` has `{area:.80}`, `{family:.80}`")],
        from_routing: true,
    };
    let mut own = Suggestions::default();
    match Routing::of(catalog.store, skill)? {
        Routing::Routes(mut routes) => {
            routes.retain(|route| !skill.record.curation.categories.contains(&route.category));
            own.suggestions.extend(routes.into_iter().map(suggest));
        }
        Routing::Malformed(warning) => own.warnings.push(warning),
        Routing::Absent => {}
    }
    Ok(own)
}

/// Lower-case words with a space on either side, so that only whole words match.
fn spaced(text: &str) -> String {
    format!(" {} ", words(text).collect::<Vec<_>>().join(" ").to_lowercase())
}
