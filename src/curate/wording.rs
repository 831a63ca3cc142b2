//! Finds skills with similar wording, in time that grows with their number and not with its square.

use rayon::prelude::*;

use super::minhash::Sketch;
use crate::skill::Summary;

/// Two skills are a pair if their bodies or their descriptions are at least this similar.
const THRESHOLD: f32 = 0.4;
/// Many skills may share a key. Each is paired with only this many of them, to keep the work linear.
const MAX_NEIGHBOURS: usize = 8;

type BodySketch = Sketch<128>;
type DescriptionSketch = Sketch<32>;

/// Sketches of a skill's body and description.
pub(crate) struct Wording {
    text: BodySketch,
    description: DescriptionSketch,
}

/// How similar two skills' bodies and descriptions are, each from 0 to 1.
pub(crate) struct Similarity {
    pub(crate) text: f32,
    pub(crate) description: f32,
}

impl Default for Wording {
    fn default() -> Self {
        Self::new("", "")
    }
}

impl Wording {
    fn new(body: &str, description: &str) -> Self {
        Self {
            text: Sketch::of::<3>(body),
            description: Sketch::of::<2>(description),
        }
    }

    pub(crate) fn of(summary: &Summary) -> Self {
        Self::new(&summary.body, &summary.description)
    }

    pub(crate) fn similarity(&self, other: &Self) -> Similarity {
        Similarity {
            text: self.text.similarity(&other.text),
            description: self.description.similarity(&other.description),
        }
    }

    pub(crate) fn is_similar_to(&self, other: &Self) -> bool {
        let Similarity { text, description } = self.similarity(other);
        text >= THRESHOLD || description >= THRESHOLD
    }

    /// Returns the hash of one band. The body's bands are numbered first, and then the description's.
    fn band(&self, index: usize) -> Option<u64> {
        if index < BodySketch::BANDS {
            self.text.band(index)
        } else {
            self.description.band(index - BodySketch::BANDS)
        }
    }
}

/// Returns the indexes of pairs that share a band and prove similar. A pair may come more than once.
pub(crate) fn similar_pairs(all: &[&Wording]) -> Vec<(usize, usize)> {
    let pairs_in_band = |band: usize| {
        let mut keyed = Vec::new();
        for (index, wording) in all.iter().enumerate() {
            if let Some(key) = wording.band(band) {
                keyed.push((key, index));
            }
        }
        let mut pairs = pairs_sharing_a_key(keyed);
        pairs.retain(|&(a, b)| all[a].is_similar_to(all[b]));
        pairs
    };
    let bands = 0..BodySketch::BANDS + DescriptionSketch::BANDS;
    bands.into_par_iter().flat_map_iter(pairs_in_band).collect()
}

/// Takes keys with indexes, and returns pairs of the indexes that share a key, the lower one first.
pub(crate) fn pairs_sharing_a_key<K: Ord>(mut keyed: Vec<(K, usize)>) -> Vec<(usize, usize)> {
    keyed.sort_unstable();
    keyed.dedup();
    let mut pairs = Vec::new();
    for group in keyed.chunk_by(|(a, _), (b, _)| a == b) {
        for (position, (_, first)) in group.iter().enumerate() {
            for (_, second) in group[position + 1..].iter().take(MAX_NEIGHBOURS) {
                pairs.push((*first, *second));
            }
        }
    }
    pairs
}
