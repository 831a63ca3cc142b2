//! Ranking with whatever models the settings name. A model that fails costs only its own stage.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use crate::catalog::Settings;
use crate::home::Home;
use crate::net::Endpoint;
use crate::search::models::{Encoder, Reranker};
use crate::search::{Embedder, Entry, Index, Lexical, Query, Scored, Similarities, models, rerank};
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Notices, Warning};

/// Candidates that are scored in full, at the least.
const POOL: usize = 100;

const RERANKED: usize = 5;

/// Before a model's name in `search.embedder`, if the endpoint runs it.
pub(crate) const AT_ENDPOINT: &str = "endpoint:";

pub(crate) struct Ranked<T> {
    pub(crate) scored: Scored,
    pub(crate) entry: Entry,
    pub(crate) admitted: T,
}

/// Which of the matching skills are wanted.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Best(usize),
    /// Only those that there is reason to serve.
    Fitting(usize),
}

pub(crate) struct Ranker<'a> {
    home: &'a Home,
    query: Query,
    embedder: Option<Embedder>,
    reranker: Option<Reranker>,
    /// For embedding skills that have no vector yet.
    allowed: Option<Duration>,
    notices: RefCell<Notices>,
}

pub(crate) fn open_endpoint(
    home: &Home,
    settings: &Settings,
    within: Option<Duration>,
) -> Result<Endpoint> {
    let address = settings.endpoint.as_ref().ok_or_else(|| {
        Error::invalid("no endpoint is set", "run `skillstow settings set endpoint URL`")
    })?;
    Endpoint::open(address, &home.environment, home.options.offline, within)
}

/// The one that the settings name, if any.
pub(crate) fn open_embedder(
    home: &Home,
    settings: &Settings,
    within: Option<Duration>,
) -> Option<Result<Embedder>> {
    settings.search.embedder.as_deref().map(|name| match name.strip_prefix(AT_ENDPOINT) {
        Some(model) => Ok(Embedder::Remote {
            endpoint: open_endpoint(home, settings, within)?,
            model: model.into(),
        }),
        None => Ok(Embedder::Local(Encoder::load(&model_folder(home, name)?)?.into())),
    })
}

fn model_folder(home: &Home, name: &str) -> Result<std::path::PathBuf> {
    models::check_support()?;
    models::locate(name, home.store.layout(), &home.environment)
}

impl Notices {
    /// The outcome of an optional stage, if it has one.
    pub(crate) fn or_without<T>(&mut self, stage: &str, outcome: Result<T>) -> Option<T> {
        outcome
            .inspect_err(|error| {
                self.warn(
                    Code::StageFailed,
                    format!("going on without {stage}: {error}; {}", error.hint()),
                )
            })
            .ok()
    }
}

impl<'a> Ranker<'a> {
    pub(crate) fn new(
        home: &'a Home,
        settings: &Settings,
        query: Query,
        allowed: Option<Duration>,
    ) -> Self {
        let (mut notices, search) = (Notices::default(), &settings.search);
        let embedder = open_embedder(home, settings, allowed);
        let reranker =
            search.reranker.as_deref().map(|name| Reranker::load(&model_folder(home, name)?));
        Self {
            home,
            query,
            embedder: embedder.and_then(|loaded| notices.or_without("embeddings", loaded)),
            reranker: reranker.and_then(|loaded| notices.or_without("reranking", loaded)),
            allowed,
            notices: notices.into(),
        }
    }

    pub(crate) fn into_warnings(self) -> Vec<Warning> {
        let mut warnings = self.notices.into_inner().warnings;
        warnings.dedup();
        warnings
    }

    /// The best skills of `index` that `admit` lets through, given those before them.
    pub(crate) fn best<T>(
        &self,
        index: &Index,
        wanted: Wanted,
        mut admit: impl FnMut(&Entry, &[Ranked<T>]) -> Result<Option<T>>,
    ) -> Result<Vec<Ranked<T>>> {
        let (Wanted::Best(limit) | Wanted::Fitting(limit)) = wanted;
        let needed = if self.reranker.is_some() { limit.max(RERANKED) } else { limit };
        let (lexical, mut pool) =
            (Lexical::new(index, &self.query)?, POOL.max(needed.saturating_mul(2)));
        let mut slots = lexical.candidates(pool)?;
        let similarities = self.embedder.as_ref().and_then(|embedder| {
            let (home, deadline) =
                (self.home, self.allowed.map(|allowed| Instant::now() + allowed));
            let measured = Similarities::measure(
                (index, &slots),
                &self.query,
                embedder,
                home.store.layout(),
                deadline,
                home.progress(),
            );
            self.notices.borrow_mut().or_without("embeddings", measured)
        });
        loop {
            let (is_all, mut kept, mut has_refused) = (slots.len() < pool, Vec::new(), false);
            slots
                .extend(similarities.iter().flat_map(|similarities| similarities.candidates(pool)));
            let mut ranked = lexical.judge(slots)?;
            similarities.iter().for_each(|similarities| similarities.blend(&mut ranked));
            for scored in
                ranked.into_iter().filter(|scored| scored.fits || matches!(wanted, Wanted::Best(_)))
            {
                if kept.len() == needed {
                    break;
                }
                let entry = index.entry(scored.slot)?;
                match admit(&entry, &kept)? {
                    Some(admitted) => kept.push(Ranked { scored, entry, admitted }),
                    None => has_refused = true,
                }
            }
            if kept.len() == needed || is_all || !has_refused {
                return Ok(self.in_final_order(kept, limit));
            }
            pool = pool.saturating_mul(10);
            slots = lexical.candidates(pool)?;
        }
    }

    fn in_final_order<T>(&self, mut kept: Vec<Ranked<T>>, limit: usize) -> Vec<Ranked<T>> {
        if let Some(reranker) = self.reranker.as_ref().filter(|_| kept.len() > 1) {
            let (passages, mut best): (Vec<_>, Vec<_>) = kept
                .iter()
                .take(RERANKED)
                .map(|hit| (hit.entry.passage(), hit.scored.clone()))
                .unzip();
            self.notices
                .borrow_mut()
                .or_without("reranking", rerank(reranker, &self.query, &passages, &mut best));
            kept.iter_mut().zip(best).for_each(|(hit, scored)| hit.scored = scored);
        }
        kept.sort_by(|a, b| {
            b.scored.score.total_cmp(&a.scored.score).then(a.entry.id.cmp(&b.entry.id))
        });
        kept.truncate(limit);
        kept
    }
}
