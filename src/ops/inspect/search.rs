//! Implements `search`, which ranks the accepted skills against a person's query.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::filter::{SkillFilter, skills_passing};
use super::pinned::pins_passing;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Lifecycle, Settings};
use crate::home::Home;
use crate::home::skill_names::{readable_project, summary_of_pin};
use crate::object::TreeId;
use crate::search::updater::IndexUpdater;
use crate::search::{Index, Indexed, Query, WordScore};
use crate::serve::audience::{AccessFilter, Audience};
use crate::serve::ranking::{Ranked, Ranker, Wanted};
use crate::skill;
use crate::skill::SkillId;
use crate::skill::secrets::redact;
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;

/// Which skills are ranked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchOptions {
    pub(crate) filter: SkillFilter,
    /// Who the skills are for. Only what this audience may be served is ranked.
    pub audience: Audience,
    /// The most hits to return.
    pub limit: usize,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            filter: SkillFilter::default(),
            audience: Audience::default(),
            limit: 10,
        }
    }
}

/// What a search found, best first.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hits {
    /// Best first.
    pub hits: Vec<Hit>,
    /// The skills that match and have not been accepted, unless the filter has asked for those.
    pub(crate) candidates: Vec<Hit>,
    /// Each names a stage that failed and was done without.
    pub warnings: Vec<Warning>,
}

/// A skill that matches a query.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// The skill.
    pub id: SkillId,
    /// It compares only with those of the same search.
    pub score: f32,
    /// The version that was searched.
    pub tree: TreeId,
    /// From its frontmatter.
    pub description: String,
    pub(crate) explanation: Scoring,
}

/// What a score is made of.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Scoring {
    /// The weightiest first.
    pub(crate) words: Vec<WordScore>,
    /// For words that stand together in both the query and the skill.
    pub(crate) phrases: f32,
    /// From 1, the words alone are reason to serve it to an agent.
    pub(crate) confidence: f32,
    /// The embedder's cosine.
    pub(crate) similarity: Option<f32>,
    /// The reranker's logit.
    pub(crate) relevance: Option<f32>,
    /// Whether it is near enough to be served.
    pub(crate) fits: bool,
}

/// Ranks the skills that an agent may have. The first call builds an index, and later ones
/// bring it in line with the catalog.
pub(crate) fn search_skills(home: &Home, query: &str, options: &SearchOptions) -> Result<Hits> {
    let current = home.current()?;
    let query = Query::new(query);
    let passing = skills_passing(home, &current, &options.filter)?;
    let limit = options.limit;
    let access_filter = || {
        let mut access = AccessFilter::new(home, &current, &options.audience)?;
        access.admits_deprecated = options.filter.lifecycles.contains(&Lifecycle::Deprecated)
            || !options.filter.sets.is_empty();
        Ok::<_, Error>(access)
    };
    // An unknown audience is an error even for a blank query.
    access_filter()?;
    if query.is_blank() {
        return Ok(Hits::default());
    }
    let ranker = Ranker::new(home, &current.settings, query, None);
    let updater = IndexUpdater {
        catalog: &current.catalog,
        progress: home.progress(),
        deadline: None,
    };
    let found = updater.read(|mut index, _| {
        let mut access = access_filter()?;
        let mask = match &passing {
            Some(ids) => Some(index.mask_of(ids)?),
            None => access.mask(&index)?,
        };
        if let Some(mask) = mask {
            index.narrow(mask);
        }
        ranker.best(&index, Wanted::Best(limit), |entry, _| {
            access.admit(&entry.id)
        })
    })?;
    Ok(Hits {
        hits: found
            .into_iter()
            .map(|ranked| to_hit(ranked.admitted.tree, ranked))
            .collect(),
        candidates: Vec::new(),
        warnings: ranker.into_warnings(),
    })
}

/// Like [`search_skills`], for a person. It also finds the nearest project's skills, and those that wait
/// for a first decision.
pub(crate) fn search_everywhere(home: &Home, query: &str, options: &SearchOptions) -> Result<Hits> {
    let current = home.current()?;
    let mut found = search_skills(home, query, options)?;
    if options.audience.role.is_some() {
        return Ok(found);
    }
    let is_accepted = |id| {
        current
            .catalog
            .node(&CatalogDir::Skills.path(id))
            .is_ok_and(|node| node.is_some())
    };

    if let Some(project) = readable_project(home) {
        let passing = pins_passing(home, &current, &project, &options.filter)?;
        let mut pins = Vec::new();
        for (id, pin) in &project.lock.pins {
            if passing.contains(id) && !is_accepted(id.clone()) {
                let summary = summary_of_pin(home, &project, id, pin);
                let (description, body) = summary
                    .map(|text| (text.description, text.body))
                    .unwrap_or_default();
                pins.push((
                    pin.tree,
                    Indexed {
                        id: id.clone(),
                        description,
                        categories: BTreeSet::new(),
                        body,
                    },
                ));
            }
        }
        // Scores compare only within one index, so the project's own skills simply come first.
        found
            .hits
            .splice(0..0, rank_among(home, query, pins, options.limit)?);
    }

    let mut waiting = Vec::new();
    for (key, node) in current.catalog.entries_in(CatalogDir::Pending)? {
        if let Ok(id) = key.parse::<SkillId>()
            && let Some(tree) = node.as_folder()
            && !is_accepted(id.clone())
        {
            waiting.push((id, tree));
        }
    }
    if !waiting.is_empty()
        && let Some(passing) = skills_passing(home, &current, &options.filter)?
    {
        waiting.retain(|(id, _)| passing.binary_search(id).is_ok());
    }
    // These are indexed anew for each search, so their bodies are left out.
    let texts = waiting.into_par_iter().map(|(id, tree)| {
        let description = skill::description(&home.store, tree).unwrap_or_default();
        (
            tree,
            Indexed {
                id,
                description,
                categories: BTreeSet::new(),
                body: String::new(),
            },
        )
    });
    found.candidates = rank_among(home, query, texts.collect(), options.limit)?;
    if options.filter.lifecycles.contains(&Lifecycle::Candidate) {
        found.hits.append(&mut found.candidates);
    }
    found.hits.truncate(options.limit);
    Ok(found)
}

/// Ranks skills that the stored index does not have, by their words alone.
fn rank_among(
    home: &Home,
    query: &str,
    skills: Vec<(TreeId, Indexed)>,
    limit: usize,
) -> Result<Vec<Hit>> {
    let query = Query::new(query);
    if skills.is_empty() || query.is_blank() {
        return Ok(Vec::new());
    }
    let trees: BTreeMap<_, _> = skills
        .iter()
        .map(|(tree, text)| (text.id.clone(), *tree))
        .collect();
    let index = Index::in_memory(skills.into_iter().map(|(_, text)| text))?;
    let ranker = Ranker::new(home, &Settings::default(), query, None);
    let found = ranker.best(&index, Wanted::Best(limit), |entry, _| {
        Ok(trees.get(&entry.id).copied())
    })?;
    Ok(found
        .into_iter()
        .map(|ranked| to_hit(ranked.admitted, ranked))
        .collect())
}

fn to_hit<T>(tree: TreeId, ranked: Ranked<T>) -> Hit {
    let Ranked { scored, entry, .. } = ranked;
    Hit {
        id: entry.id,
        score: scored.score,
        tree,
        description: redact(&entry.description).into_owned(),
        explanation: Scoring {
            words: scored.words,
            phrases: scored.phrases,
            confidence: scored.confidence,
            similarity: scored.similarity,
            relevance: scored.relevance,
            fits: scored.fits,
        },
    }
}
