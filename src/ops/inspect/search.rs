//! Implements `search`, which ranks the accepted skills against a person's query.

use schemars::JsonSchema;
use serde::Serialize;

use super::filter::{SkillFilter, skills_passing};
use crate::catalog::Lifecycle;
use crate::home::Home;
use crate::object::TreeId;
use crate::search::updater::IndexUpdater;
use crate::search::{Query, WordScore};
use crate::serve::audience::{AccessFilter, AllowedSkill, Audience};
use crate::serve::ranking::{Ranked, Ranker, Wanted};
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
        hits: found.into_iter().map(to_hit).collect(),
        warnings: ranker.into_warnings(),
    })
}

fn to_hit(ranked: Ranked<AllowedSkill>) -> Hit {
    let Ranked {
        scored,
        entry,
        admitted,
    } = ranked;
    Hit {
        id: entry.id,
        score: scored.score,
        tree: admitted.tree,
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
