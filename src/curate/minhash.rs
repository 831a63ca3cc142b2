//! Small sketches of texts, from which their likeness is estimated and like ones are found.
//!
//! It is MinHash with one permutation (Li, Owen and Zhang, 2012): each run of words is hashed once, and
//! each bin keeps its least hash. The work is thus independent of the sketch's size.

const EMPTY: u32 = u32::MAX;
/// With four bins to a band and 32 bands, texts that are 50% alike share a band 87% of the time, those
/// that are 70% alike nearly always, and unrelated ones hardly ever.
const BAND: usize = 4;

pub(super) struct Sketch<const BINS: usize>([u32; BINS]);

impl<const BINS: usize> Sketch<BINS> {
    pub(super) const BANDS: usize = BINS / BAND;

    /// Of the runs of `RUN` words in `text`. Letter case, punctuation and layout make no difference.
    pub(super) fn of<const RUN: usize>(text: &str) -> Self {
        let (mut bins, mut run) = ([EMPTY; BINS], [0; RUN]);
        for (index, word) in words(text).enumerate() {
            run.rotate_left(1);
            run[RUN - 1] = word
                .chars()
                .flat_map(char::to_lowercase)
                .fold(0, |hash, letter| step(hash, letter.into()));
            if index + 1 >= RUN {
                let hash = digest(run);
                let bin = &mut bins[(hash >> 32) as usize % BINS];
                *bin = (hash as u32).min(*bin);
            }
        }
        Self(bins)
    }

    /// The share of runs that the texts have in common, from 0 to 1.
    pub(super) fn likeness(&self, other: &Self) -> f32 {
        let filled = self.0.iter().zip(&other.0).filter(|(a, b)| a.min(b) != &&EMPTY);
        let (equal, all) = filled
            .fold((0_u16, 0_u16), |(equal, all), (a, b)| (equal + u16::from(a == b), all + 1));
        f32::from(equal) / f32::from(all.max(1))
    }

    /// A key that like texts tend to share, unless the text is too short to have one there.
    pub(super) fn band(&self, index: usize) -> Option<u64> {
        let bins =
            self.0.as_chunks::<BAND>().0.get(index).filter(|bins| **bins != [EMPTY; BAND])?;
        Some(digest(bins.map(u64::from)))
    }
}

/// Scripts from the CJK blocks on put no spaces between words, so each character stands alone.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .flat_map(|word| word.split_inclusive(|c| c >= '\u{2e80}'))
}

fn step(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

/// The same on every machine, so that the same catalog gives the same pairs.
pub(super) fn digest(values: impl IntoIterator<Item = u64>) -> u64 {
    step(values.into_iter().fold(0, step), 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(range: std::ops::Range<usize>) -> Sketch<128> {
        Sketch::of::<3>(&range.map(|number| format!("w{number} ")).collect::<String>())
    }

    #[test]
    fn likeness_is_near_the_true_share() {
        for shift in [0, 100, 300, 500, 800, 1000] {
            let truth = (1000 - shift) as f32 / (1000 + shift) as f32;
            let estimate = numbers(0..1002).likeness(&numbers(shift..1002 + shift));
            assert!((estimate - truth).abs() < 0.12, "{estimate} for {truth}");
        }
    }

    #[test]
    fn empty_texts_are_like_nothing() {
        let empty = Sketch::<128>::of::<3>("two words");
        assert_eq!((empty.likeness(&empty), empty.band(0)), (0.0, None));
    }

    #[test]
    fn layout_and_case_do_not_count_and_chinese_has_words() {
        assert_eq!(
            Sketch::<32>::of::<2>("Über die\n\nBrücke!")
                .likeness(&Sketch::of::<2>("über, die brücke")),
            1.0
        );
        assert_eq!(words("读取文件 now").count(), 5);
    }
}
