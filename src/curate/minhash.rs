//! Small sketches of texts, for estimating how similar two texts are and for finding similar ones.
//!
//! This is MinHash with one permutation (Li, Owen and Zhang, 2012): each shingle, a run of a few
//! words, is hashed once, and each bin keeps its least hash. The work is thus independent of the
//! sketch's size.

/// The value of a bin that no shingle has fallen into.
const EMPTY: u32 = u32::MAX;
/// With four bins to a band and 32 bands, texts that are 50% alike share a band 87% of the time,
/// those that are 70% alike nearly always, and unrelated ones hardly ever.
const BINS_PER_BAND: usize = 4;

/// 2^64 divided by the golden ratio.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
const FIRST_CJK: char = '\u{2e80}';

pub(super) struct Sketch<const BINS: usize>([u32; BINS]);

impl<const BINS: usize> Sketch<BINS> {
    pub(super) const BANDS: usize = BINS / BINS_PER_BAND;

    /// Sketches the shingles of `WORDS` words in `text`. Letter case, punctuation and layout make no
    /// difference.
    pub(super) fn of<const WORDS: usize>(text: &str) -> Self {
        let mut bins = [EMPTY; BINS];
        let mut shingle = [0; WORDS];
        for (index, word) in words(text).enumerate() {
            let letters = word.chars().flat_map(char::to_lowercase);
            shingle.rotate_left(1);
            shingle[WORDS - 1] = letters.map(u64::from).fold(0, mix);
            if index + 1 >= WORDS {
                // The upper half of the hash chooses the bin, and the lower half competes in it.
                let hash = stable_hash(shingle);
                let bin = &mut bins[(hash >> 32) as usize % BINS];
                *bin = (hash as u32).min(*bin);
            }
        }
        Self(bins)
    }

    /// Estimates the share of shingles that the texts have in common, from 0 to 1.
    pub(super) fn similarity(&self, other: &Self) -> f32 {
        let mut filled = 0_u16;
        let mut equal = 0_u16;
        for (&ours, &theirs) in self.0.iter().zip(&other.0) {
            if ours != EMPTY || theirs != EMPTY {
                filled += 1;
                if ours == theirs {
                    equal += 1;
                }
            }
        }
        f32::from(equal) / f32::from(filled.max(1))
    }

    /// Returns the hash of one band, which similar texts tend to share. Returns `None` if the text
    /// is so short that the band is empty.
    pub(super) fn band(&self, index: usize) -> Option<u64> {
        let bins = self.0.chunks_exact(BINS_PER_BAND).nth(index)?;
        if bins.iter().all(|bin| *bin == EMPTY) {
            return None;
        }
        Some(stable_hash(bins.iter().copied().map(u64::from)))
    }
}

/// Splits `text` into words. Scripts from the CJK blocks on put no spaces between words, so each of
/// their characters ends one.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .flat_map(|word| word.split_inclusive(|c| c >= FIRST_CJK))
}

/// Adds `value` to a hash, by Fibonacci hashing.
fn mix(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value).wrapping_add(1).wrapping_mul(GOLDEN_RATIO);
    product ^ (product >> 29)
}

/// A hash that is the same on every machine, so that the same catalog gives the same pairs.
pub(super) fn stable_hash(values: impl IntoIterator<Item = u64>) -> u64 {
    mix(values.into_iter().fold(0, mix), 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(range: std::ops::Range<usize>) -> Sketch<128> {
        Sketch::of::<3>(
            &range
                .map(|number| format!("w{number} "))
                .collect::<String>(),
        )
    }

    #[test]
    fn similarity_is_near_the_true_share() {
        for shift in [0, 100, 300, 500, 800, 1000] {
            let truth = (1000 - shift) as f32 / (1000 + shift) as f32;
            let estimate = numbers(0..1002).similarity(&numbers(shift..1002 + shift));
            assert!((estimate - truth).abs() < 0.12, "{estimate} for {truth}");
        }
    }

    #[test]
    fn empty_texts_are_like_nothing() {
        let empty = Sketch::<128>::of::<3>("two words");
        assert_eq!((empty.similarity(&empty), empty.band(0)), (0.0, None));
    }

    #[test]
    fn layout_and_case_do_not_count_and_chinese_has_words() {
        assert_eq!(
            Sketch::<32>::of::<2>("Über die\n\nBrücke!")
                .similarity(&Sketch::of::<2>("über, die brücke")),
            1.0
        );
        assert_eq!(words("读取文件 now").count(), 5);
    }
}
