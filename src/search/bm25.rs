//! The BM25 formula, and its parameters for the three parts of a skill's score.

use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::Field;

use super::index::{Index, failure};
use crate::util::error::Result;

/// An occurrence in the head counts as this many in the body.
pub(super) const HEAD_BOOST: f32 = 3.0;

/// The parameters for a word's occurrences in the whole skill.
pub(super) const WHOLE_BM25: Bm25 = Bm25 {
    k1: 3.0,
    b: 0.9,
    weight: 1.0,
};
/// The parameters for a word's occurrences in the head alone.
pub(super) const HEAD_BM25: Bm25 = Bm25 {
    k1: 1.2,
    b: 0.5,
    weight: 0.4,
};
/// The parameters for a pair of neighbouring words.
pub(super) const PAIRS_BM25: Bm25 = Bm25 {
    k1: 1.2,
    b: 0.75,
    weight: 0.3,
};

/// How often a term occurs in one skill.
#[derive(Clone, Copy)]
pub(super) struct TermFrequency {
    /// The occurrences in the name, the description and the categories.
    pub(super) head: f32,
    /// The occurrences anywhere in the skill.
    pub(super) whole: f32,
}

/// The factor by which a term frequency is multiplied, for each of tantivy's 256 field norm ids,
/// which stand for ranges of length.
pub(super) type LengthNorms = [f32; 256];

pub(super) struct Bm25 {
    /// How slowly repeated occurrences stop adding to the score.
    k1: f32,
    /// How much a skill's length counts against it, from 0 to 1.
    b: f32,
    /// The weight of this part in the skill's score.
    weight: f32,
}

impl Bm25 {
    /// Scores a term frequency that has been multiplied by its length norm already.
    pub(super) fn score(&self, frequency: f32, idf: f32) -> f32 {
        self.weight * idf * frequency / (frequency + self.k1)
    }

    /// Computes the length norms from the average length of `field` in `index`.
    pub(super) fn length_norms(&self, index: &Index, field: Field) -> Result<LengthNorms> {
        let mut tokens = 0;
        let mut skills = 0;
        for segment in &index.segments {
            tokens += segment
                .inverted_index(field)
                .map_err(failure)?
                .total_num_tokens();
            skills += segment.max_doc();
        }
        let average_length = tokens.max(1) as f32 / skills.max(1) as f32;
        Ok(std::array::from_fn(|id| {
            let length = FieldNormReader::id_to_fieldnorm(id as u8) as f32;
            1.0 / (1.0 - self.b + self.b * length / average_length)
        }))
    }
}

/// Returns the inverse document frequency of a term that `doc_freq` of all `skills` have.
pub(super) fn idf(doc_freq: u32, skills: u32) -> f32 {
    let with_term = doc_freq.min(skills) as f32;
    (1.0 + (skills as f32 - with_term + 0.5) / (with_term + 0.5)).ln()
}
