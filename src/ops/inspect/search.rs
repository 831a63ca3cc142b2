//! Ranking the accepted skills for a person, and choosing the models that help with it.

use schemars::JsonSchema;
use serde::Serialize;

use super::filter::{SkillFilter, prefilter, skill_matcher};
use super::list::Served;
use crate::catalog::Lifecycle;
use crate::curate::local::Configure;
use crate::curate::{Edit as _, Session};
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::Request;
use crate::search::models::{Encoder, Reranker};
use crate::search::updater::IndexUpdater;
use crate::search::{Query, WordScore, models};
use crate::serve::audience::{AccessFilter, AllowedSkill, Audience};
use crate::serve::ranking::{AT_ENDPOINT, Ranked, Ranker, Wanted};
use crate::skill::SkillId;
use crate::skill::secrets::redact;
use crate::util::error::{Error, Result};
use crate::util::notice::Warning;

const EMBEDDER: &str = "sentence-transformers/all-MiniLM-L6-v2";

const RERANKER: &str = "cross-encoder/ms-marco-MiniLM-L6-v2";

/// Which skills are ranked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchOptions {
    pub(crate) filter: SkillFilter,
    /// Only what it may be served is ranked.
    pub audience: Audience,
    /// The most hits to return.
    pub limit: usize,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { filter: SkillFilter::default(), audience: Audience::default(), limit: 10 }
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
/// bring it in step with the catalog.
pub(crate) fn search_skills(home: &Home, query: &str, options: &SearchOptions) -> Result<Hits> {
    let (current, query) = (home.current()?, Query::new(query));
    let (passing, limit) = (skills_passing(home, &current, &options.filter)?, options.limit);
    let door = || {
        let mut door = AccessFilter::new(home, &current, &options.audience)?;
        door.admits_deprecated = options.filter.lifecycles.contains(&Lifecycle::Deprecated)
            || !options.filter.sets.is_empty();
        Ok::<_, Error>(door)
    };
    if door().map(|_| query.is_blank())? {
        return Ok(Hits::default());
    }
    let ranker = Ranker::new(home, &current.settings, query, None);
    let found =
        IndexUpdater { catalog: &current.catalog, progress: home.progress(), deadline: None }
            .read(|mut index, _| {
                let mut door = door()?;
                let mask = passing
                    .as_ref()
                    .map_or_else(|| door.mask(&index), |ids| index.mask_of(ids).map(Some))?;
                mask.into_iter().for_each(|mask| index.narrow(mask));
                ranker.best(&index, Wanted::Best(limit), |entry, _| door.admit(&entry.id))
            })?;
    let hit = |Ranked { scored, entry, admitted }: Ranked<AllowedSkill>| Hit {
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
    };
    Ok(Hits { hits: found.into_iter().map(hit).collect(), warnings: ranker.into_warnings() })
}

/// Unset if every skill does, which takes no reading.
pub(crate) fn skills_passing(
    home: &Home,
    current: &HomeState<'_>,
    filter: &SkillFilter,
) -> Result<Option<Vec<SkillId>>> {
    if *filter == SkillFilter::default() {
        return Ok(None);
    }
    let (passes, served) = (skill_matcher(home, current, filter)?, Served::of(current, None)?);
    let ids = current.catalog.map_skills(prefilter(home, current, filter)?, |skill| {
        passes(&skill, served.lifecycle(&skill)).then_some(skill.id)
    })?;
    let ids: Vec<_> = ids.into_iter().flatten().collect();
    if ids.is_empty() {
        filter
            .capabilities
            .iter()
            .try_for_each(|capability| current.catalog.check_capability(capability))?;
    }
    Ok(Some(ids))
}

/// Downloads local models and checks that they run, and then plans using them. With neither
/// named, they are those of the settings, or else the usual two.
pub(crate) fn plan_fetch_models(
    home: &Home,
    mut embedder: Option<String>,
    mut reranker: Option<String>,
) -> Result<Plan<'_>> {
    models::check_support()?;
    if embedder.is_none() && reranker.is_none() {
        let chosen = home.current()?.settings.search;
        (embedder, reranker) = match (chosen.embedder, chosen.reranker) {
            (None, None) => (Some(EMBEDDER.into()), Some(RERANKER.into())),
            chosen => chosen,
        };
    }
    let fetch = |name: &String| {
        if !home.options.offline {
            models::fetch(name, home.store.layout(), &home.environment, home.progress())?;
        }
        models::locate(name, home.store.layout(), &home.environment)
    };
    if !home.options.dry_run {
        embedder
            .iter()
            .filter(|name| !name.starts_with(AT_ENDPOINT))
            .try_for_each(|name| Encoder::load(&fetch(name)?).map(drop))?;
        reranker.iter().try_for_each(|name| Reranker::load(&fetch(name)?).map(drop))?;
    }
    let edit = move |session: &mut Session<'_>| {
        for (key, name) in [("search.embedder", &embedder), ("search.reranker", &reranker)] {
            name.iter().try_for_each(|name| {
                Configure { key: key.into(), value: Some(name.clone()) }.apply(session).map(drop)
            })?;
        }
        Ok("Use local models".into())
    };
    make_plan(home, Request::of(edit, None))
}
