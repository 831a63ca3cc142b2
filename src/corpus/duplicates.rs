//! Finds near-duplicates: which pairs of skills are worth a look, which of those are one skill, and
//! which of the two should stay.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::features::{Label, SkillFeatures};
use super::judge::{Judge, Outcome, new_among};
use super::rubric::PairRubric;
use crate::catalog::Catalog;
use crate::catalog::judgment::{PairJudgment, TreePair};
use crate::curate::wording::{Similarity, pairs_sharing_a_key, similar_pairs};
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::search::neighbours::near_pairs;
use crate::serve::ranking::open_embedder;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Notices, pluralize};
use crate::util::ratio::Ratio;

/// Skills whose texts are at least this similar are duplicates, and no model is asked.
const SAME_TEXT: f32 = 0.95;
/// The same for the cosine of their embeddings.
const SAME_MEANING: f32 = 0.995;
/// A model must be at least this sure that two skills are duplicates.
const MIN_CONFIDENCE: f64 = 0.5;

/// The cosine of two skills' embeddings, for the pairs of indexes where it is high.
pub(super) type Cosines = BTreeMap<(usize, usize), f32>;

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

/// Two skills that may be one. In each array, the skill that should stay comes first.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct DuplicatePair {
    pub(crate) skills: [SkillId; 2],
    pub(crate) trees: [TreeId; 2],
    pub(crate) state: PairState,
    /// The skill that should stay, if they are duplicates.
    pub(crate) winner: Option<SkillId>,
    pub(crate) quality: [Ratio; 2],
    /// The estimated share of three-word runs that they have in common.
    pub(crate) text: Ratio,
    pub(crate) cosine: Option<Ratio>,
    pub(crate) reason: String,
    /// The index of the better skill in [`DuplicateSearch::skills`].
    #[serde(skip)]
    pub(super) better: usize,
    /// The index of the other one.
    #[serde(skip)]
    pub(super) worse: usize,
}

pub(super) struct Duplicates {
    /// The pairs, ordered by the rank of the better skill and then of the other.
    pub(super) pairs: Vec<DuplicatePair>,
    pub(super) new_verdicts: Vec<(TreePair, PairJudgment)>,
}

pub(super) struct DuplicateSearch<'a> {
    pub(super) catalog: &'a Catalog<'a>,
    /// The skills to compare. They must be in order of tree, so that the pairs found depend on
    /// nothing but content.
    pub(super) skills: &'a [&'a SkillFeatures],
    pub(super) cosines: Cosines,
}

impl DuplicateSearch<'_> {
    /// Finds the pairs in which at least one index `is_wanted`. Of two skills, the better has the
    /// higher quality, then the higher prior, and then the greater `tie_breaker`.
    pub(super) fn run<K: Ord>(
        &self,
        is_wanted: impl Fn(usize) -> bool,
        tie_breaker: impl Fn(&Label) -> K,
        judge: Option<&mut Judge<'_>>,
        notices: &mut Notices,
    ) -> Result<Duplicates> {
        let ranks = self.ranks(tie_breaker);
        let mut pairs = Vec::new();
        for (a, b) in self.candidates() {
            if is_wanted(a) || is_wanted(b) {
                let (better, worse) = if ranks[a] < ranks[b] { (a, b) } else { (b, a) };
                pairs.push(self.compare(better, worse, self.cosines.get(&(a, b)).copied()));
            }
        }
        pairs.sort_by_key(|pair| (ranks[pair.better], ranks[pair.worse]));

        let unjudged = pairs
            .iter()
            .filter(|pair| pair.state == PairState::Unjudged);
        let unjudged = unjudged.map(DuplicatePair::tree_pair).collect();
        let outcomes = match judge {
            Some(judge) => judge.judge_all(&PairRubric(self.catalog.store), unjudged)?,
            None => BTreeMap::new(),
        };
        for pair in &mut pairs {
            if pair.state == PairState::Unjudged {
                let mut verdicts = self.catalog.pair_judgments(pair.tree_pair())?;
                verdicts.extend(
                    outcomes
                        .get(&pair.tree_pair())
                        .and_then(Outcome::verdict)
                        .cloned(),
                );
                pair.apply_verdicts(&verdicts);
            }
            if pair.state == PairState::Duplicate {
                pair.winner = Some(self.skills[pair.better].label.id.clone());
            }
        }

        let errors: Vec<_> = outcomes.values().filter_map(Outcome::error).collect();
        if let Some(first) = errors.first() {
            let count = pluralize(errors.len(), "pair");
            notices.could_not_check(format!(
                "{count} got no verdict: {}",
                first.with_next_step()
            ));
        }
        Ok(Duplicates {
            pairs,
            new_verdicts: new_among(&outcomes),
        })
    }

    /// Returns the rank of each skill, where 0 is the best.
    fn ranks<K: Ord>(&self, tie_breaker: impl Fn(&Label) -> K) -> Vec<usize> {
        let mut best_first: Vec<_> = (0..self.skills.len()).collect();
        best_first.sort_by_cached_key(|&index| {
            let skill = self.skills[index];
            let label = &skill.label;
            (
                Reverse((skill.quality(), label.prior, tie_breaker(label))),
                &label.id,
            )
        });
        let mut ranks = vec![0; best_first.len()];
        for (rank, index) in best_first.into_iter().enumerate() {
            ranks[index] = rank;
        }
        ranks
    }

    /// Returns the pairs with similar wording, the same body, close embeddings, or the same name in
    /// different sources.
    fn candidates(&self) -> BTreeSet<(usize, usize)> {
        let mut by_name = Vec::new();
        let mut by_body = Vec::new();
        let mut wordings = Vec::new();
        for (index, skill) in self.skills.iter().enumerate() {
            if let Some(name) = &skill.name {
                by_name.push((name, index));
            }
            by_body.push((skill.content, index));
            wordings.push(&skill.wording);
        }
        let mut pairs = pairs_sharing_a_key(by_name);
        pairs.retain(|&(a, b)| self.skills[a].label.source != self.skills[b].label.source);
        pairs.extend(pairs_sharing_a_key(by_body));
        pairs.extend(similar_pairs(&wordings));
        pairs.extend(self.cosines.keys());
        pairs.into_iter().collect()
    }

    /// Compares two skills without asking a model.
    fn compare(&self, better: usize, worse: usize, cosine: Option<f32>) -> DuplicatePair {
        let a = self.skills[better];
        let b = self.skills[worse];
        let Similarity { text, description } = a.wording.similarity(&b.wording);
        // Bodies too short to have any wording, such as empty ones, do not make two skills one.
        let has_same_body = a.content == b.content && (text > 0.0 || a.label.tree == b.label.tree);
        let (state, reason) = if has_same_body {
            (PairState::Duplicate, "the same body".into())
        } else if text >= SAME_TEXT {
            (
                PairState::Duplicate,
                format!("text {:.0}% alike", text * 100.0),
            )
        } else if let Some(cosine) = cosine
            && cosine >= SAME_MEANING
            // Small models read only the start of a text, so the words must agree too.
            && a.wording.is_similar_to(&b.wording)
        {
            (PairState::Duplicate, format!("cosine {cosine:.3}"))
        } else {
            let reason = format!(
                "text {:.0}% and descriptions {:.0}% alike{}",
                text * 100.0,
                description * 100.0,
                if a.name == b.name { ", one name" } else { "" }
            );
            (PairState::Unjudged, reason)
        };
        DuplicatePair {
            skills: [a.label.id.clone(), b.label.id.clone()],
            trees: [a.label.tree, b.label.tree],
            quality: [a.quality(), b.quality()],
            winner: None,
            text: f64::from(text).into(),
            cosine: cosine.map(|cosine| f64::from(cosine).into()),
            state,
            reason,
            better,
            worse,
        }
    }
}

impl DuplicatePair {
    fn tree_pair(&self) -> TreePair {
        let [better, worse] = self.trees;
        TreePair::new(better, worse)
    }

    /// Decides by models' verdicts. Where models disagree or doubt, both skills stay.
    fn apply_verdicts(&mut self, verdicts: &[PairJudgment]) {
        let is_sure = |verdict: &PairJudgment| {
            verdict.duplicate && f64::from(verdict.confidence) >= MIN_CONFIDENCE
        };
        let doubtful = verdicts.iter().find(|verdict| !is_sure(verdict));
        let Some(verdict) = doubtful.or(verdicts.first()) else {
            return;
        };
        self.state = if is_sure(verdict) {
            PairState::Duplicate
        } else {
            PairState::Distinct
        };
        self.reason = format!(
            "{} (confidence {:.2}): {}",
            verdict.model, verdict.confidence, verdict.reason
        );
    }
}

impl Duplicates {
    /// Returns, for each skill that gives way, the pair in which it does. A loser displaces nobody,
    /// since similarity is not transitive.
    pub(super) fn losses(&self) -> Vec<&DuplicatePair> {
        let mut losers = BTreeSet::new();
        let mut losses = Vec::new();
        for pair in &self.pairs {
            let both_remain = !losers.contains(&pair.better) && !losers.contains(&pair.worse);
            if pair.state == PairState::Duplicate && both_remain {
                losers.insert(pair.worse);
                losses.push(pair);
            }
        }
        losses
    }
}

/// Finds the skills whose embeddings are close. It finds none if no embedder is set, or in a dry run,
/// which sends no text anywhere.
pub(super) fn cosine_similarities(
    home: &Home,
    current: &HomeState<'_>,
    skills: &[&SkillFeatures],
    notices: &mut Notices,
) -> Cosines {
    let timeout = Some(Duration::from_secs(120));
    let Some(embedder) = open_embedder(home, &current.settings, timeout).transpose() else {
        return Cosines::new();
    };
    if home.options.dry_run {
        let message = "only the real run compares embeddings, and it may find more duplicates";
        notices.warn(Code::NoEmbeddings, message);
        return Cosines::new();
    }
    let trees: Vec<_> = skills.iter().map(|skill| skill.label.tree).collect();
    match embedder.and_then(|embedder| near_pairs(&embedder, &home.store, &trees, home.progress()))
    {
        Ok(cosines) => cosines,
        Err(error) => {
            let message = format!("embeddings were not compared: {}", error.with_next_step());
            notices.could_not_check(message);
            Cosines::new()
        }
    }
}
