//! How sure a match is, from words alone.
//!
//! A BM25 score cannot say whether to serve a skill, since it grows with the catalog. Confidence
//! measures instead how much of the prompt is central to the skill.

use super::bm25::{HEAD_BOOST, TermFrequency};
use super::index::NAME_REPEATS;

/// The raw confidence from which a skill is served. Results are divided by it, so that 1 is enough.
const SERVING_THRESHOLD: f32 = 0.7;
/// The most words, and the most pairs, that count for a skill. Without a limit, any long prompt
/// would fit any long skill.
const MAX_TERMS: usize = 6;
/// What each matching pair of neighbouring words adds.
const PAIR_BONUS: f32 = 0.15;
/// What it adds if the whole prompt is in the skill's head. Without this, a prompt of one word,
/// such as a skill's name, could never be enough.
const ALL_IN_HEAD_BONUS: f32 = 0.4;

/// Collects how each word and pair of a prompt matches one skill.
pub(super) struct ConfidenceInputs {
    /// The number of skills in the index.
    skills: f32,
    /// What an occurrence in the body is worth at this skill's length.
    length_norm: f32,
    /// How strongly each word of the prompt speaks for the skill.
    supports: Vec<f32>,
    /// The sum of the weights of all words of the prompt, matching or not.
    prompt_weight: f32,
    matching_pairs: usize,
    is_all_in_head: bool,
    /// Whether some word occurs in the head as often as a word of the name does.
    has_name: bool,
}

impl ConfidenceInputs {
    /// Begins with no words, for a skill of `length` terms in an index of so many `skills`.
    pub(super) fn new(skills: u32, length: u32) -> Self {
        Self {
            skills: skills as f32,
            length_norm: 1.0 / (0.25 + 0.75 * length.max(200) as f32 / 1000.0),
            supports: Vec::new(),
            prompt_weight: 0.0,
            matching_pairs: 0,
            is_all_in_head: true,
            has_name: false,
        }
    }

    /// Adds a word of the prompt, which `doc_freq` skills of the index have.
    pub(super) fn add_word(&mut self, frequency: TermFrequency, doc_freq: u32) {
        let other_skills = if frequency.whole > 0.0 {
            doc_freq.saturating_sub(1)
        } else {
            doc_freq
        };
        // A word that many other skills have says little, for or against. The constant keeps a
        // small catalog from making every word look common.
        let weight = 1.0 / (1.0 + 12.0 * other_skills as f32 / (self.skills + 60.0));

        let in_head = HEAD_BOOST * frequency.head;
        let in_body = (frequency.whole - frequency.head).max(0.0) * self.length_norm;
        // A long body has most words somewhere, so the head decides the greater part.
        let support = 0.6 * saturated(in_head) + 0.4 * saturated(in_head + in_body);
        self.supports.push(weight * support);
        self.prompt_weight += weight;
        self.has_name |= frequency.head >= NAME_REPEATS as f32;
        self.is_all_in_head &= frequency.head > 0.0;
    }

    /// Adds a pair of neighbouring words of the prompt.
    pub(super) fn add_pair(&mut self, frequency: TermFrequency) {
        if frequency.whole > 0.0 {
            self.matching_pairs += 1;
        }
    }

    /// Returns the confidence. From 1, the words alone are reason to serve the skill.
    pub(super) fn confidence(mut self) -> f32 {
        self.supports.sort_by(|a, b| b.total_cmp(a));
        let mut support: f32 = self.supports.iter().take(MAX_TERMS).sum();
        if self.is_all_in_head && (self.has_name || self.supports.len() > 1) {
            support += ALL_IN_HEAD_BONUS;
        }
        support += PAIR_BONUS * self.matching_pairs.min(MAX_TERMS) as f32;
        support / (self.prompt_weight + 1.0).powf(0.3) / SERVING_THRESHOLD
    }
}

/// Maps a count to the range from 0 to 1, where each further occurrence adds less.
fn saturated(count: f32) -> f32 {
    count / (count + 2.0)
}
