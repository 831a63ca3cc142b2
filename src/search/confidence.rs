//! How sure a match is, from words alone.

use super::index::NAME_REPEATS;
use super::lexical::HEAD_BOOST;

/// The confidence from which a skill is served.
const SURE: f32 = 0.7;

/// Only so many words and pairs speak for a skill, or any long prompt would fit any long skill.
const TELLING: usize = 6;

/// The grounds for serving one skill. A BM25 score cannot give them, since it grows with the
/// catalog. This asks how much of the prompt is central to the skill.
pub(super) struct ConfidenceInputs {
    skills: f32,
    /// What an occurrence in the body is worth at this skill's length.
    scale: f32,
    supports: Vec<f32>,
    asked: f32,
    pub(super) pairs: usize,
    is_all_in_head: bool,
    has_name: bool,
}

impl ConfidenceInputs {
    pub(super) fn new(skills: u32, length: u32) -> Self {
        let scale = 1.0 / (0.25 + 0.75 * length.max(200) as f32 / 1000.0);
        Self {
            skills: skills as f32,
            scale,
            supports: Vec::new(),
            asked: 0.0,
            pairs: 0,
            is_all_in_head: true,
            has_name: false,
        }
    }

    pub(super) fn add_word(&mut self, [in_head, in_whole]: [f32; 2], skills_with_it: u32) {
        let others = skills_with_it.saturating_sub(u32::from(in_whole > 0.0)) as f32;
        // A word that many other skills have says little, for or against. A few skills are too few
        // to tell that by.
        let weight = 1.0 / (1.0 + 12.0 * others / (self.skills + 60.0));
        let saturated = |count: f32| count / (count + 2.0);
        let in_all = HEAD_BOOST * in_head + (in_whole - in_head).max(0.0) * self.scale;
        // A long body has most words somewhere, so the head decides the greater part.
        self.supports
            .push(weight * (0.6 * saturated(HEAD_BOOST * in_head) + 0.4 * saturated(in_all)));
        self.has_name |= in_head >= NAME_REPEATS as f32;
        self.asked += weight;
        self.is_all_in_head &= in_head > 0.0;
    }

    pub(super) fn confidence(mut self) -> f32 {
        self.supports.sort_by(|a, b| b.total_cmp(a));
        let support: f32 = self.supports.iter().take(TELLING).sum();
        // Otherwise a prompt of one word, such as a skill's name, could never be enough.
        let entire = if self.is_all_in_head && (self.has_name || self.supports.len() > 1) {
            0.4
        } else {
            0.0
        };
        (support + entire + 0.15 * self.pairs.min(TELLING) as f32)
            / (self.asked + 1.0).powf(0.3)
            / SURE
    }
}
