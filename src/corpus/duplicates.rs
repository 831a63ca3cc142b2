//! Near-duplicates: which pairs are worth a look, which of those are one skill, and which should stay.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::features::SkillFeatures;
use super::judge::{Judge, Outcome, new_among};
use super::rubric::PairRubric;
use crate::catalog::Catalog;
use crate::catalog::judgment::{PairJudgment, TreePair};
use crate::curate::wording::{Similarity, pairs_sharing_a_key, similar_pairs};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::{Notices, pluralize};
use crate::util::ratio::Ratio;

/// From here on no model is asked.
const SAME_TEXT: f32 = 0.95;

const SAME_MEANING: f32 = 0.995;

pub(crate) type Cosines = BTreeMap<(usize, usize), f32>;

/// What is known of whether two skills are one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum PairState {
    Duplicate,
    /// They are alike, and no model has said more.
    Unjudged,
    Distinct,
}

/// Two skills that may be one.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct DuplicatePair {
    /// The one that should stay comes first.
    pub(crate) skills: [SkillId; 2],
    pub(crate) trees: [TreeId; 2],
    pub(crate) state: PairState,
    /// Set for duplicates.
    pub(crate) winner: Option<SkillId>,
    pub(crate) quality: [Ratio; 2],
    /// The estimated share of three-word runs that they have in common.
    pub(crate) text: Ratio,
    pub(crate) cosine: Option<Ratio>,
    pub(crate) reason: String,
    /// Their places among the specimens.
    #[serde(skip)]
    pub(crate) places: [usize; 2],
}

pub(crate) struct Duplicates {
    /// By the rank of the better, and then of the other.
    pub(crate) pairs: Vec<DuplicatePair>,
    pub(crate) new: Vec<(TreePair, PairJudgment)>,
}

/// Only pairs with a specimen that `is_wanted`. Quality and the prior rank specimens, and then the
/// greater `seniority`. `specimens` must be in order of tree, so that their pairs depend on nothing else.
pub(crate) fn find<K: Ord>(
    catalog: &Catalog<'_>,
    (specimens, cosines): (&[&SkillFeatures], &Cosines),
    is_wanted: impl Fn(usize) -> bool,
    seniority: impl Fn(usize) -> K,
    panel: Option<&mut Judge<'_>>,
    notices: &mut Notices,
) -> Result<Duplicates> {
    let mut order: Vec<_> = (0..specimens.len()).collect();
    order.sort_by_cached_key(|at| {
        let specimen = specimens[*at];
        (
            Reverse((specimen.quality(), specimen.label.prior, seniority(*at))),
            &specimen.label.id,
        )
    });
    let mut rank = vec![0; order.len()];
    order
        .iter()
        .enumerate()
        .for_each(|(place, at)| rank[*at] = place);

    let wanted = candidates(specimens, cosines)
        .into_iter()
        .filter(|(a, b)| is_wanted(*a) || is_wanted(*b));
    let mut pairs: Vec<_> = wanted
        .map(|(a, b)| {
            let places = if rank[a] < rank[b] { [a, b] } else { [b, a] };
            DuplicatePair::at_a_glance(places, specimens, cosines.get(&(a, b)).copied())
        })
        .collect();
    pairs.sort_by_key(|pair| pair.places.map(|at| rank[at]));

    let key = |pair: &DuplicatePair| TreePair::new(pair.trees[0], pair.trees[1]);
    let open = pairs
        .iter()
        .filter(|pair| pair.state == PairState::Unjudged)
        .map(key)
        .collect();
    let outcomes = panel
        .map(|panel| panel.settle(&PairRubric(catalog.store), open))
        .transpose()?
        .unwrap_or_default();
    for pair in pairs
        .iter_mut()
        .filter(|pair| pair.state == PairState::Unjudged)
    {
        let mut verdicts = catalog.pair_judgments(key(pair))?;
        verdicts.extend(outcomes.get(&key(pair)).and_then(Outcome::verdict).cloned());
        // Where models disagree or doubt, both skills stay.
        let is_sure =
            |verdict: &PairJudgment| verdict.duplicate && f64::from(verdict.confidence) >= 0.5;
        if let Some(verdict) = verdicts.iter().min_by_key(|verdict| is_sure(verdict)) {
            pair.state = if is_sure(verdict) {
                PairState::Duplicate
            } else {
                PairState::Distinct
            };
            pair.reason = format!(
                "{} (confidence {:.2}): {}",
                verdict.model, verdict.confidence, verdict.reason
            );
        }
    }
    for pair in pairs
        .iter_mut()
        .filter(|pair| pair.state == PairState::Duplicate)
    {
        pair.winner = Some(pair.skills[0].clone());
    }
    let failures = outcomes.values().filter_map(|outcome| match outcome {
        Outcome::Failed(error) => Some(error),
        _ => None,
    });
    if let failures @ [first, ..] = &Vec::from_iter(failures)[..] {
        let count = pluralize(failures.len(), "pair");
        notices.could_not_check(format!("{count} got no verdict: {first}; {}", first.hint()));
    }
    Ok(Duplicates {
        pairs,
        new: new_among(&outcomes),
    })
}

fn candidates(specimens: &[&SkillFeatures], cosines: &Cosines) -> BTreeSet<(usize, usize)> {
    let placed = || specimens.iter().zip(0..);
    let mut namesakes = pairs_sharing_a_key(
        placed()
            .filter_map(|(one, at)| Some((one.name.as_ref()?, at)))
            .collect(),
    );
    namesakes.retain(|(a, b)| specimens[*a].label.source != specimens[*b].label.source);
    similar_pairs(&Vec::from_iter(
        specimens.iter().map(|specimen| &specimen.wording),
    ))
    .into_iter()
    .chain(pairs_sharing_a_key(
        placed().map(|(one, at)| (one.content, at)).collect(),
    ))
    .chain(namesakes)
    .chain(cosines.keys().copied())
    .collect()
}

impl DuplicatePair {
    fn at_a_glance(places: [usize; 2], specimens: &[&SkillFeatures], cosine: Option<f32>) -> Self {
        let both @ [a, b] = places.map(|at| specimens[at]);
        let Similarity { text, description } = a.wording.similarity(&b.wording);
        let is_same = a.content == b.content && (text > 0.0 || a.label.tree == b.label.tree);
        let (state, reason) = match cosine {
            _ if is_same => (PairState::Duplicate, "the same body".into()),
            _ if text >= SAME_TEXT => (
                PairState::Duplicate,
                format!("text {:.0}% alike", text * 100.0),
            ),
            // Small models read only the start of a text, so the words must agree too.
            Some(cosine) if cosine >= SAME_MEANING && a.wording.is_similar_to(&b.wording) => {
                (PairState::Duplicate, format!("cosine {cosine:.3}"))
            }
            _ => {
                let namesakes = if a.name == b.name { ", one name" } else { "" };
                let reason = format!(
                    "text {:.0}% and descriptions {:.0}% alike{namesakes}",
                    text * 100.0,
                    description * 100.0
                );
                (PairState::Unjudged, reason)
            }
        };
        Self {
            skills: both.map(|specimen| specimen.label.id.clone()),
            trees: both.map(|specimen| specimen.label.tree),
            quality: both.map(SkillFeatures::quality),
            winner: None,
            text: f64::from(text).into(),
            cosine: cosine.map(|cosine| f64::from(cosine).into()),
            state,
            reason,
            places,
        }
    }
}

impl Duplicates {
    /// For each skill that gives way, the pair in which it does. A loser displaces nobody, since
    /// likeness is not transitive.
    pub(crate) fn losses(&self) -> Vec<&DuplicatePair> {
        let mut lost = BTreeSet::new();
        let duplicates = self
            .pairs
            .iter()
            .filter(|pair| pair.state == PairState::Duplicate);
        duplicates
            .filter(|pair| !lost.contains(&pair.places[0]) && lost.insert(pair.places[1]))
            .collect()
    }
}
