//! Which skills are worded alike, found in time that grows with their number and not its square.

use rayon::prelude::*;

use super::minhash::Sketch;
use crate::skill::Summary;

/// From here on, text alone makes a pair.
const ALIKE: f32 = 0.4;
/// Of the many skills that may share a key, each is paired with only this many, to stay linear.
const NEIGHBOURS: usize = 8;

pub(crate) struct Wording {
    text: Sketch<128>,
    description: Sketch<32>,
}

impl Default for Wording {
    fn default() -> Self {
        Self { text: Sketch::of::<3>(""), description: Sketch::of::<2>("") }
    }
}

impl Wording {
    pub(crate) fn of(summary: &Summary) -> Self {
        Self {
            text: Sketch::of::<3>(&summary.body),
            description: Sketch::of::<2>(&summary.description),
        }
    }

    /// Of the bodies and of the descriptions, from 0 to 1.
    pub(crate) fn likeness(&self, other: &Self) -> [f32; 2] {
        [self.text.likeness(&other.text), self.description.likeness(&other.description)]
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.likeness(other).iter().any(|share| *share >= ALIKE)
    }
}

/// The places of two that share a band of a sketch and prove alike. A pair may come more than once.
pub(crate) fn like_pairs(all: &[&Wording]) -> Vec<(usize, usize)> {
    let by_band = |band: usize| {
        let key = |wording: &Wording| {
            band.checked_sub(Sketch::<128>::BANDS)
                .map_or_else(|| wording.text.band(band), |band| wording.description.band(band))
        };
        let keyed = all.iter().enumerate().filter_map(|(at, wording)| Some((key(wording)?, at)));
        let mut pairs = neighbours(keyed.collect());
        pairs.retain(|(a, b)| all[*a].is_like(all[*b]));
        pairs
    };
    (0..Sketch::<128>::BANDS + Sketch::<32>::BANDS).into_par_iter().flat_map_iter(by_band).collect()
}

/// Pairs of the places that share a key.
pub(crate) fn neighbours<K: Ord>(mut keyed: Vec<(K, usize)>) -> Vec<(usize, usize)> {
    keyed.sort_unstable();
    keyed.dedup();
    let following = keyed.iter().enumerate().flat_map(|(at, (key, a))| {
        let rest = keyed[at + 1..].iter().take(NEIGHBOURS);
        rest.take_while(move |(other, _)| other == key).map(|(_, b)| (*a, *b))
    });
    following.collect()
}
