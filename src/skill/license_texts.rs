//! Finds the licence that a text is closest to.
//!
//! All of SPDX's texts take 50 MB once loaded. Nearly every file is so close to one of a few common
//! licences that no other could be closer, and then the rest are not loaded.

use std::sync::OnceLock;

use spdx::detection::{Store, TextData};

/// The least similarity, from 0 to 1, at which a text counts as a licence. A licence with a
/// sentence of its own added scores about 0.9.
const MIN_SIMILARITY: f32 = 0.9;

/// An SPDX id and its text.
type Known = (&'static str, &'static str);

/// A licence that is tried before all texts are loaded.
struct CommonLicense {
    license: Known,
    /// From this similarity on, only one of the `relatives` can be closer. A test proves it.
    sure_from: f32,
    /// The licences whose texts are nearly the same.
    relatives: &'static [Known],
}

const COMMON: [CommonLicense; 6] = [
    CommonLicense {
        license: known("MIT"),
        sure_from: 0.965,
        relatives: &[known("JSON")],
    },
    CommonLicense {
        license: known("Apache-2.0"),
        sure_from: MIN_SIMILARITY,
        relatives: &[
            known("ECL-2.0"),
            known("ImageMagick"),
            known("Pixar"),
            known("SHL-0.5"),
            known("SHL-0.51"),
        ],
    },
    CommonLicense {
        license: known("BSD-3-Clause"),
        sure_from: 0.975,
        relatives: &[],
    },
    CommonLicense {
        license: known("BSD-2-Clause"),
        sure_from: 0.975,
        relatives: &[],
    },
    CommonLicense {
        license: known("ISC"),
        sure_from: 0.965,
        relatives: &[],
    },
    CommonLicense {
        license: known("Unlicense"),
        sure_from: MIN_SIMILARITY,
        relatives: &[],
    },
];

/// Licences that are often given without their last part, and then look more like another or like
/// none. Each comes with the words that follow the part which is kept.
const SHORTENED: [(Known, &str); 4] = [
    (known("Apache-2.0"), "APPENDIX: How to apply"),
    (known("ECL-2.0"), "APPENDIX: How to apply"),
    (known("GPL-2.0-or-later"), "How to Apply These Terms"),
    // SPDX's text has the whole of the GPL after it.
    (known("LGPL-3.0-or-later"), "GNU GENERAL PUBLIC LICENSE"),
];

/// Looks up the text of `id`. This runs at compile time, so that only these texts are linked and a
/// wrong id fails the build.
const fn known(id: &str) -> Known {
    let mut at = 0;
    while !spdx::text::LICENSE_TEXTS[at]
        .0
        .as_bytes()
        .eq_ignore_ascii_case(id.as_bytes())
    {
        at += 1;
    }
    spdx::text::LICENSE_TEXTS[at]
}

/// The texts to compare with, each prepared when it is first needed.
pub(crate) struct Texts {
    /// In the order of [`COMMON`].
    common: [OnceLock<TextData>; COMMON.len()],
    relatives: [OnceLock<Vec<TextData>>; COMMON.len()],
    /// In the order of [`SHORTENED`].
    shortened: [OnceLock<TextData>; SHORTENED.len()],
    all: OnceLock<Option<Store>>,
}

impl Texts {
    pub(crate) const fn new() -> Self {
        Self {
            common: [const { OnceLock::new() }; COMMON.len()],
            relatives: [const { OnceLock::new() }; COMMON.len()],
            shortened: [const { OnceLock::new() }; SHORTENED.len()],
            all: OnceLock::new(),
        }
    }

    /// Returns the id of the closest licence, if any is close enough.
    pub(super) fn closest(&self, text: &str) -> Option<&str> {
        let text = TextData::new(text);
        if let Some(id) = self.closest_common(&text) {
            return Some(id);
        }
        let best = self
            .all
            .get_or_init(|| Store::load_inline().ok())
            .as_ref()?
            .analyze(&text);
        let mut id = best.name;
        let mut score = best.score;
        for ((candidate, _), _) in SHORTENED {
            let similarity = self.similarity_to_shortened(candidate, &text);
            if similarity > score {
                id = candidate;
                score = similarity;
            }
        }
        (score >= MIN_SIMILARITY).then_some(id)
    }

    /// Compares `text` with the licence `id` without its last part. Returns 0 if the licence has no
    /// such form.
    fn similarity_to_shortened(&self, id: &str, text: &TextData) -> f32 {
        let Some(at) = SHORTENED.iter().position(|((known, _), _)| *known == id) else {
            return 0.0;
        };
        let ((_, whole), rest) = SHORTENED[at];
        let kept = whole.split_once(rest).map_or(whole, |(kept, _)| kept);
        self.shortened[at]
            .get_or_init(|| TextData::new(kept))
            .match_score(text)
    }

    /// Returns the id of a common licence, if no other licence can be closer to `text`.
    fn closest_common(&self, text: &TextData) -> Option<&str> {
        for (index, common) in COMMON.iter().enumerate() {
            let (id, license_text) = common.license;
            let score = self.common[index]
                .get_or_init(|| TextData::new(license_text))
                .match_score(text);
            if score.is_nan() || score < common.sure_from {
                continue;
            }
            let score = score.max(self.similarity_to_shortened(id, text));
            let relatives = self.relatives[index].get_or_init(|| {
                common
                    .relatives
                    .iter()
                    .map(|(_, text)| TextData::new(text))
                    .collect()
            });
            let beats_relatives =
                common
                    .relatives
                    .iter()
                    .zip(relatives)
                    .all(|((id, _), relative)| {
                        relative
                            .match_score(text)
                            .max(self.similarity_to_shortened(id, text))
                            < score
                    });
            if beats_relatives {
                return Some(id);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Similarity is Dice's coefficient. As Jaccard's distance it obeys the triangle inequality.
    fn distance(similarity: f32) -> f32 {
        1.0 - similarity / (2.0 - similarity)
    }

    #[test]
    fn only_a_relative_can_be_closer_than_a_usual_licence() {
        let all = Store::load_inline().unwrap();
        for CommonLicense {
            license,
            sure_from,
            relatives,
        } in &COMMON
        {
            let family: Vec<_> = [license].into_iter().chain(*relatives).collect();
            for (id, text) in &family {
                assert!(
                    TextData::new(text).ngram_matches(all.get_original(id).unwrap()),
                    "{id}"
                );
            }
            let own = TextData::new(license.1);
            for (id, entry) in all.iter() {
                let original = family
                    .iter()
                    .all(|(known, _)| known != id)
                    .then_some(&entry.original);
                for other in entry
                    .headers
                    .iter()
                    .chain(&entry.alternates)
                    .chain(original)
                {
                    assert!(
                        distance(own.match_score(other)) > 2.0 * distance(*sure_from),
                        "{id} is close to {}",
                        license.0
                    );
                }
            }
        }
    }

    #[test]
    fn a_licence_without_its_last_part_is_still_that_licence() {
        let texts = Texts::new();
        let (terms, _) = include_str!("../../LICENSE-APACHE")
            .split_once("END OF TERMS")
            .unwrap();
        assert_eq!(texts.closest(terms), Some("Apache-2.0"));
        assert!(texts.all.get().is_none());
        for ((id, whole), rest) in SHORTENED {
            assert_eq!(texts.closest(whole.split_once(rest).unwrap().0), Some(id));
        }
        for id in ["Pixar", "ImageMagick", "SHL-0.51"] {
            assert_eq!(texts.closest(known(id).1), Some(id));
        }
        assert!(
            texts
                .closest(known("AGPL-1.0-only").1)
                .unwrap()
                .starts_with("AGPL-1.0")
        );
    }

    #[test]
    fn all_texts_are_loaded_only_for_an_unusual_one() {
        let texts = Texts::new();
        assert_eq!(
            texts.closest(include_str!("../../LICENSE-MIT")),
            Some("MIT")
        );
        assert_eq!(
            texts.closest(include_str!("../../LICENSE-APACHE")),
            Some("Apache-2.0")
        );
        assert!(texts.all.get().is_none());
        for id in [
            "JSON",
            "ECL-2.0",
            "MIT-0",
            "BSD-3-Clause-No-Military-License",
        ] {
            assert_eq!(texts.closest(known(id).1), Some(id));
        }
        assert_eq!(
            texts.closest("Ask me first, and I may let you use it."),
            None
        );
    }
}
