//! BM25 over two fields and neighbouring pairs, and how sure a match is without any model.
//!
//! tantivy sums fields after saturating each. Here a word's counts in head and body are added
//! first, which ranks better, so the postings are scored by hand.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::{Postings as _, SegmentPostings, TermInfo};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, DocSet as _, InvertedIndexReader, SegmentReader, TERMINATED, Term};

use super::confidence::ConfidenceInputs;
use super::index::{HEAD, Index, PAIRS, Slot, WHOLE, failure};
use super::words::Query;
use crate::util::error::Result;

/// An occurrence in the head counts as this many in the body.
pub(super) const HEAD_BOOST: f32 = 3.0;
/// BM25's `k1` and `b`, and a weight, for each of the three parts of a score.
const OF_WHOLE: Part = Part {
    saturation: 3.0,
    by_length: 0.9,
    weight: 1.0,
};
const OF_HEAD: Part = Part {
    saturation: 1.2,
    by_length: 0.5,
    weight: 0.4,
};
const OF_PAIRS: Part = Part {
    saturation: 1.2,
    by_length: 0.75,
    weight: 0.3,
};

/// Candidates are gathered from the rarest terms, until this many postings have been read. The
/// commoner terms then count only among those candidates.
const MAX_POSTINGS: u32 = 150_000;
/// Up to this many postings are walked to leave replaced skills out of a term's frequency.
const MAX_RECOUNT: u32 = 1024;

struct Part {
    saturation: f32,
    by_length: f32,
    weight: f32,
}

impl Part {
    fn score(&self, count: f32, rarity: f32) -> f32 {
        self.weight * rarity * count / (count + self.saturation)
    }

    /// What a count is multiplied by, for each of tantivy's classes of length.
    fn scales(&self, index: &Index, field: Field) -> Result<[f32; 256]> {
        let (mut tokens, mut skills) = (0, 0);
        for segment in &index.segments {
            tokens += segment
                .inverted_index(field)
                .map_err(failure)?
                .total_num_tokens();
            skills += segment.max_doc();
        }
        let usual = tokens.max(1) as f32 / skills.max(1) as f32;
        Ok(std::array::from_fn(|class| {
            let length = FieldNormReader::id_to_fieldnorm(class as u8) as f32;
            1.0 / (1.0 - self.by_length + self.by_length * length / usual)
        }))
    }
}

/// What one word of a query adds to a skill's score.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct WordScore {
    pub(crate) word: String,
    pub(crate) score: f32,
    /// Whether it is in the name, the description or a category.
    pub(crate) in_head: bool,
}

/// How well a skill matches.
#[derive(Clone)]
pub(crate) struct Scored {
    pub(crate) slot: Slot,
    pub(crate) score: f32,
    pub(crate) words: Vec<WordScore>,
    /// The part of the score that is for words standing together.
    pub(crate) phrases: f32,
    /// From 1, the words alone are reason to serve it.
    pub(crate) confidence: f32,
    pub(crate) similarity: Option<f32>,
    pub(crate) relevance: Option<f32>,
    /// Whether anything is reason to serve it.
    pub(crate) fits: bool,
}

/// One field of one segment.
struct Column {
    terms: Arc<InvertedIndexReader>,
    lengths: FieldNormReader,
}

/// A term in one field, across segments.
#[derive(Default)]
struct Occurrences {
    places: Vec<Option<TermInfo>>,
    skills: u32,
    rarity: f32,
}

/// A word, or a pair of words, which is in no head.
struct QueryTerm<'a> {
    word: Option<&'a str>,
    whole: Occurrences,
    head: Occurrences,
}

/// A needle's postings in one segment.
struct Cursor {
    whole: SegmentPostings,
    head: SegmentPostings,
}

impl Cursor {
    /// Occurrences in the head and in all. Skills must be asked for in order.
    fn counts(&mut self, document: DocId) -> [f32; 2] {
        [&mut self.head, &mut self.whole].map(|postings| {
            let found = if postings.doc() < document {
                postings.seek(document)
            } else {
                postings.doc()
            };
            if found == document {
                postings.term_freq() as f32
            } else {
                0.0
            }
        })
    }
}

/// A query, looked up in an index.
pub(crate) struct Lexical<'a> {
    index: &'a Index,
    /// Head, whole and pairs, for each segment.
    columns: Vec<[Column; 3]>,
    scales: [[f32; 256]; 3],
    skills: u32,
    /// The rarest first.
    needles: Vec<QueryTerm<'a>>,
}

impl<'a> Lexical<'a> {
    pub(crate) fn new(index: &'a Index, query: &'a Query) -> Result<Self> {
        let columns = |segment: &SegmentReader| {
            let column = |field| -> Result<_> {
                Ok(Column {
                    terms: segment.inverted_index(field).map_err(failure)?,
                    lengths: segment.get_fieldnorms_reader(field).map_err(failure)?,
                })
            };
            Ok([column(HEAD)?, column(WHOLE)?, column(PAIRS)?])
        };
        let mut this = Self {
            index,
            columns: index.segments.iter().map(columns).collect::<Result<_>>()?,
            scales: [
                OF_HEAD.scales(index, HEAD)?,
                OF_WHOLE.scales(index, WHOLE)?,
                OF_PAIRS.scales(index, WHOLE)?,
            ],
            skills: index.segments.iter().map(SegmentReader::num_docs).sum(),
            needles: Vec::new(),
        };
        for (word, term) in &query.words {
            let (whole, head) = (this.look_up(1, WHOLE, term)?, this.look_up(0, HEAD, term)?);
            this.needles.push(QueryTerm {
                word: Some(word),
                whole,
                head,
            });
        }
        for pair in &query.pairs {
            let whole = this.look_up(2, PAIRS, pair)?;
            this.needles.extend((whole.skills > 0).then(|| QueryTerm {
                word: None,
                whole,
                head: Occurrences::default(),
            }));
        }
        this.needles.sort_by_key(|needle| needle.whole.skills);
        Ok(this)
    }

    fn look_up(&self, column: usize, field: Field, term: &str) -> Result<Occurrences> {
        let (term, mut found) = (Term::from_field_text(field, term), Occurrences::default());
        for (columns, segment) in self.columns.iter().zip(&self.index.segments) {
            let terms = &columns[column].terms;
            let place = terms.get_term_info(&term)?;
            found.skills += match (&place, segment.alive_bitset()) {
                (Some(place), Some(alive)) if place.doc_freq <= MAX_RECOUNT => terms
                    .read_postings_from_terminfo(place, IndexRecordOption::Basic)?
                    .count(alive),
                _ => place.as_ref().map_or(0, |place| place.doc_freq),
            };
            found.places.push(place);
        }
        let (all, some) = (self.skills as f32, found.skills.min(self.skills) as f32);
        found.rarity = (1.0 + (all - some + 0.5) / (some + 0.5)).ln();
        Ok(found)
    }

    fn cursor(&self, needle: &QueryTerm<'_>, segment: usize) -> Result<Cursor> {
        let [head, whole, pairs] = &self.columns[segment];
        let open = |column: &Column, found: &Occurrences| match found.places.get(segment) {
            Some(Some(place)) => column
                .terms
                .read_postings_from_terminfo(place, IndexRecordOption::WithFreqs),
            _ => Ok(SegmentPostings::empty()),
        };
        let text = if needle.word.is_some() { whole } else { pairs };
        Ok(Cursor {
            whole: open(text, &needle.whole)?,
            head: open(head, &needle.head)?,
        })
    }

    fn score(&self, needle: &QueryTerm<'_>, slot: Slot, [in_head, in_whole]: [f32; 2]) -> f32 {
        let [head, whole, _] = &self.columns[slot.segment];
        let class = |column: &Column| usize::from(column.lengths.fieldnorm_id(slot.document));
        if needle.word.is_none() {
            return OF_PAIRS.score(in_whole * self.scales[2][class(whole)], needle.whole.rarity);
        }
        let in_head = in_head * self.scales[0][class(head)];
        let in_all = HEAD_BOOST * in_head + in_whole * self.scales[1][class(whole)];
        OF_WHOLE.score(in_all, needle.whole.rarity) + OF_HEAD.score(in_head, needle.head.rarity)
    }

    /// The `count` most promising skills, in no order.
    pub(crate) fn candidates(&self, count: usize) -> Result<Vec<Slot>> {
        let mut best = Vec::new();
        for (segment, reader) in self.index.segments.iter().enumerate() {
            let (mut sums, mut read) = (vec![0.0_f32; reader.max_doc() as usize], 0);
            for needle in &self.needles {
                if read > MAX_POSTINGS {
                    break;
                }
                read += needle.whole.skills;
                let mut cursor = self.cursor(needle, segment)?;
                while let Some(sum) = sums
                    .get_mut(cursor.whole.doc() as usize)
                    .filter(|_| cursor.whole.doc() != TERMINATED)
                {
                    let document = cursor.whole.doc();
                    *sum += self.score(needle, Slot { segment, document }, cursor.counts(document));
                    cursor.whole.advance();
                }
            }
            let mut floor = 0.0;
            for (sum, document) in sums.into_iter().zip(0..) {
                if sum > floor && self.index.offers(Slot { segment, document }) {
                    best.push((sum, Slot { segment, document }));
                    floor = if best.len() >= count.saturating_mul(2) {
                        keep_best(&mut best, count)
                    } else {
                        floor
                    };
                }
            }
        }
        keep_best(&mut best, count);
        Ok(best.into_iter().map(|(_, slot)| slot).collect())
    }

    /// The whole score of each of `slots`, best first.
    pub(crate) fn judge(&self, mut slots: Vec<Slot>) -> Result<Vec<Scored>> {
        slots.sort_unstable();
        slots.dedup();
        let mut all = Vec::new();
        for slots in slots.chunk_by(|a, b| a.segment == b.segment) {
            let cursors = self
                .needles
                .iter()
                .map(|needle| self.cursor(needle, slots[0].segment));
            let mut cursors = cursors.collect::<Result<Vec<_>>>()?;
            all.extend(slots.iter().map(|slot| self.judge_one(*slot, &mut cursors)));
        }
        all.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(all)
    }

    fn judge_one(&self, slot: Slot, cursors: &mut [Cursor]) -> Scored {
        let length = self.columns[slot.segment][1]
            .lengths
            .fieldnorm(slot.document);
        let (mut words, mut phrases, mut grounds) =
            (Vec::new(), 0.0, ConfidenceInputs::new(self.skills, length));
        for (needle, cursor) in self.needles.iter().zip(cursors) {
            let counts @ [in_head, in_whole] = cursor.counts(slot.document);
            let score = self.score(needle, slot, counts);
            match needle.word {
                Some(word) => {
                    grounds.add_word(counts, needle.whole.skills);
                    words.extend((in_whole > 0.0).then(|| WordScore {
                        word: word.into(),
                        score,
                        in_head: in_head > 0.0,
                    }));
                }
                None => {
                    phrases += score;
                    grounds.pairs += usize::from(in_whole > 0.0);
                }
            }
        }
        words.sort_by(|a, b| b.score.total_cmp(&a.score));
        let (score, confidence) = (
            phrases + words.iter().map(|word| word.score).sum::<f32>(),
            grounds.confidence(),
        );
        Scored {
            slot,
            score,
            words,
            phrases,
            confidence,
            similarity: None,
            relevance: None,
            fits: confidence >= 1.0,
        }
    }
}

/// Returns the least score that was kept, if any had to go.
fn keep_best(scores: &mut Vec<(f32, Slot)>, count: usize) -> f32 {
    if scores.len() <= count {
        return 0.0;
    }
    let (_, (first_out, _), _) =
        scores.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let floor = *first_out;
    scores.truncate(count);
    floor
}
