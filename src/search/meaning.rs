//! Likeness of meaning, by a model, and how it joins the score for words.

use std::collections::HashMap;
use std::time::Instant;

use super::index::{Index, Slot};
use super::lexical::Scored;
use super::models::{Encoder, Reranker};
use super::vectors::{Direction, Vectors};
use super::words::{Query, excerpt};
use crate::net::Endpoint;
use crate::store::Layout;
use crate::util::error::{Error, Result};
use crate::util::progress::{Progress, Task};

pub(super) const BATCH: usize = 32;
/// Bytes of a query that a model is shown. Small ones read no more.
const MAX_QUERY: usize = 1500;
/// What one standard deviation of similarity is worth, where the best score for words is 1.
const MEANING_WEIGHT: f32 = 0.08;
/// A skill whose cosine is this far above the usual one is served even without a common word.
const SURE_MARGIN: f32 = 0.38;
/// What one logit of the reranker is worth.
const RELEVANCE_WEIGHT: f32 = 0.02;

pub(crate) enum Embedder {
    Local(Box<Encoder>),
    Remote { endpoint: Endpoint, model: String },
}

impl Embedder {
    pub(super) fn identity(&self) -> blake3::Hash {
        match self {
            Self::Local(encoder) => encoder.identity(),
            Self::Remote { endpoint, model } => {
                blake3::hash(format!("{endpoint} {model}").as_bytes())
            }
        }
    }

    pub(super) fn embed(
        &self,
        texts: &[String],
        dimensions: Option<usize>,
    ) -> Result<Vec<Direction>> {
        let vectors = match self {
            Self::Local(encoder) => encoder.embed(texts)?,
            Self::Remote { endpoint, model } => endpoint.embed(model, texts)?,
        };
        let is_sound =
            |vector: &Direction| dimensions.is_none_or(|wanted| vector.dimensions() == wanted);
        let vectors: Option<Vec<_>> = vectors
            .into_iter()
            .map(|numbers| Direction::new(numbers).filter(is_sound))
            .collect();
        vectors
            .filter(|vectors| vectors.len() == texts.len())
            .ok_or_else(|| {
                Error::invalid(
                    "the model's vectors make no sense",
                    "check `search.embedder` in the settings",
                )
            })
    }
}

/// The cosine between a query and each skill that has a vector yet.
pub(crate) struct Similarities {
    cosines: HashMap<Slot, f32>,
    /// The median and the spread. Models differ too much in both for a cosine to mean anything alone.
    usual: f32,
    spread: f32,
}

impl Similarities {
    /// Embeds the skills that have no vector, those of `first` first, until `deadline`.
    pub(crate) fn measure(
        (index, first): (&Index, &[Slot]),
        query: &Query,
        embedder: &Embedder,
        layout: &Layout,
        deadline: Option<Instant>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let asked = embedder
            .embed(&[excerpt(&query.text, MAX_QUERY).into()], None)?
            .swap_remove(0);
        let vectors = Vectors::of(layout, embedder.identity(), asked.dimensions());
        let (mut by_key, passages) = (
            vectors.map(|vector| asked.cosine(vector))?,
            index.passages()?,
        );
        let mut missing: Vec<_> = passages
            .iter()
            .filter(|(_, key)| !by_key.contains_key(key))
            .collect();
        missing.sort_by_cached_key(|(slot, _)| !first.contains(slot));
        let task = Task::begin(progress, "Embedding skills", Some(missing.len()));
        for batch in missing
            .chunks(BATCH)
            .take_while(|_| deadline.is_none_or(|deadline| Instant::now() < deadline))
        {
            let texts = batch
                .iter()
                .map(|(slot, _)| Ok(index.entry(*slot)?.passage()));
            let embedded = embedder.embed(
                &texts.collect::<Result<Vec<_>>>()?,
                Some(asked.dimensions()),
            )?;
            let keyed = || batch.iter().map(|(_, key)| *key).zip(&embedded);
            by_key.extend(
                keyed()
                    .map(|(key, vector)| (key, asked.cosine(vector)))
                    .inspect(|_| task.advance()),
            );
            // Without a cache it is only slower.
            let _ = vectors.add(keyed());
        }
        let cosines = passages
            .iter()
            .filter_map(|(slot, key)| Some((*slot, *by_key.get(key)?)));
        Ok(Self::of(cosines.collect()))
    }

    fn of(cosines: HashMap<Slot, f32>) -> Self {
        let mut all: Vec<_> = cosines.values().copied().collect();
        all.sort_by(f32::total_cmp);
        let usual = all
            .get(all.len().saturating_sub(1) / 2)
            .copied()
            .unwrap_or_default();
        let variance = all
            .iter()
            .map(|cosine| (cosine - usual).powi(2))
            .sum::<f32>()
            / all.len().max(1) as f32;
        Self {
            cosines,
            usual,
            spread: variance.sqrt().max(0.02),
        }
    }

    /// Up to `count` skills that are nearer than usual.
    pub(crate) fn candidates(&self, count: usize) -> Vec<Slot> {
        let mut near: Vec<_> = self
            .cosines
            .iter()
            .filter(|(_, cosine)| **cosine > self.usual + self.spread / 2.0)
            .collect();
        near.sort_by(|a, b| b.1.total_cmp(a.1).then(a.0.cmp(b.0)));
        near.into_iter()
            .take(count)
            .map(|(slot, _)| *slot)
            .collect()
    }

    /// Moves the scores of `ranked`, which is in order, and stays so.
    pub(crate) fn blend(&self, ranked: &mut [Scored]) {
        let unit = unit(ranked);
        for hit in ranked.iter_mut() {
            hit.similarity = self.cosines.get(&hit.slot).copied();
            let margin = hit.similarity.map_or(0.0, |cosine| cosine - self.usual);
            hit.score += unit * MEANING_WEIGHT * margin / self.spread;
            hit.fits |= margin >= SURE_MARGIN;
        }
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    }
}

/// The score that a sure match would have. The weaker the best match is, the more a model's
/// opinion counts against it.
fn unit(ranked: &[Scored]) -> f32 {
    let best = ranked.first().filter(|best| best.confidence > 0.0);
    best.map_or(1.0, |best| {
        best.score.abs() / best.confidence.clamp(0.1, 1.0).powi(2)
    })
}

/// Has a model read the query with each of `passages`, and moves the scores of `best` by what it says.
pub(crate) fn rerank(
    reranker: &Reranker,
    query: &Query,
    passages: &[String],
    best: &mut [Scored],
) -> Result<()> {
    let (logits, unit) = (
        reranker.relevance(&excerpt(&query.text, MAX_QUERY / 2), passages)?,
        unit(best),
    );
    // None falls behind the skills that were not read.
    let least = logits.iter().copied().fold(f32::INFINITY, f32::min);
    for (hit, logit) in best.iter_mut().zip(logits) {
        hit.relevance = Some(logit);
        hit.score += unit * RELEVANCE_WEIGHT * (logit - least);
    }
    Ok(())
}
