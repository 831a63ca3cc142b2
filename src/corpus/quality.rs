//! One number for how good a skill seems, which orders duplicates and fills a column of an export.

use std::ops::RangeInclusive;

use crate::catalog::Thresholds;
use crate::catalog::judgment::Judgment;
use crate::object::{Name, Tree};
use crate::skill::Summary;
use crate::util::ratio::Ratio;

/// A skill whose frontmatter has some of these was written with some care.
const OPTIONAL_KEYS: [&str; 8] = [
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
    "version",
    "author",
    "tags",
    "category",
];

/// What can be told of a skill without reading it. Lengths are in characters.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    body: usize,
    description: usize,
    optional_keys: usize,
    pub(crate) has_scripts: bool,
    pub(crate) has_references: bool,
}

impl Shape {
    pub(crate) fn of(summary: &Summary, tree: &Tree) -> Self {
        let has = |folder| {
            Name::new(folder).is_ok_and(|name| {
                tree.entries
                    .get(&name)
                    .is_some_and(|node| node.as_folder().is_some())
            })
        };
        let keys = summary.yaml.lines().filter_map(|line| line.split_once(':'));
        Self {
            body: summary.body.trim().chars().count(),
            description: summary.description.trim().chars().count(),
            optional_keys: keys.filter(|(key, _)| OPTIONAL_KEYS.contains(key)).count(),
            has_scripts: has("scripts"),
            has_references: has("references"),
        }
    }

    /// Says which threshold the skill misses, if any.
    pub(super) fn shortfall(&self, thresholds: &Thresholds) -> Option<String> {
        let (what, length, limit) = if self.body < thresholds.min_body {
            ("body", self.body, "under `corpus.min-body`")
        } else if self.body > thresholds.max_body {
            ("body", self.body, "over `corpus.max-body`")
        } else if self.description < thresholds.min_description {
            (
                "description",
                self.description,
                "under `corpus.min-description`",
            )
        } else {
            return None;
        };
        Some(format!(
            "its {what} has {length} characters, which is {limit}"
        ))
    }

    /// Returns the skill's quality, from 0 to 1. `format/corpus.md` has the formula.
    pub(super) fn quality(&self, judgments: &[Judgment], prior: Ratio) -> Ratio {
        let content = match least_favourable(judgments) {
            Some(judgment) => judged_content(judgment),
            None => self.unjudged_content(),
        };
        let mut extras = 0.0;
        if self.has_scripts {
            extras += 0.05;
        }
        if self.has_references {
            extras += 0.02;
        }
        (0.85 * content + 0.15 * f64::from(prior) + extras).into()
    }

    /// Guesses the score of the content from lengths alone.
    fn unjudged_content(&self) -> f64 {
        let body = match self.body {
            ..1000 => interpolate(self.body, 300..=1000, 0.3, 0.7),
            1000..30_000 => interpolate(self.body, 10_000..=30_000, 1.0, 0.6),
            _ => interpolate(self.body, 30_000..=50_000, 0.6, 0.3),
        };
        let description = match self.description {
            ..20 => 0.0,
            20..60 => 0.5,
            60..=1024 => 1.0,
            _ => 0.8,
        };
        let keys = self.optional_keys.min(4) as f64 / 4.0;
        0.5 + 0.1 * body + 0.05 * description + 0.05 * keys
    }
}

/// Goes in a straight line from `at_start` to `at_end` as `length` goes through `range`, and is flat
/// outside it.
fn interpolate(length: usize, range: RangeInclusive<usize>, at_start: f64, at_end: f64) -> f64 {
    let (start, end) = range.into_inner();
    let progress = length.clamp(start, end) - start;
    at_start + (at_end - at_start) * progress as f64 / (end - start) as f64
}

pub(super) fn least_favourable(judgments: &[Judgment]) -> Option<&Judgment> {
    judgments
        .iter()
        .min_by(|a, b| judged_content(a).total_cmp(&judged_content(b)))
}

/// Weighs a verdict's three scores. A low score for safety also scales down the whole.
fn judged_content(judgment: &Judgment) -> f64 {
    let utility = f64::from(judgment.utility) / 10.0;
    let robustness = f64::from(judgment.robustness) / 10.0;
    let safety = f64::from(judgment.safety) / 10.0;
    let scale = if safety < 0.3 {
        0.0
    } else {
        (0.5 + 0.5 * (safety - 0.3) / 0.4).min(1.0)
    };
    (0.5 * utility + 0.35 * robustness + 0.15 * safety) * scale
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quality_follows_the_documented_formula() {
        let shape = Shape {
            body: 2000,
            description: 80,
            optional_keys: 2,
            has_scripts: true,
            has_references: false,
        };
        let judged = |safety| Judgment {
            utility: 8,
            robustness: 6,
            safety,
            ..Judgment::default()
        };
        let quality = |judgments: &[Judgment]| f64::from(shape.quality(judgments, 0.5.into()));
        assert_eq!(quality(&[]), 0.699);
        assert_eq!(quality(&[judged(10)]), 0.771);
        assert_eq!(quality(&[judged(10), judged(5)]), 0.562);
        assert_eq!(quality(&[judged(2)]), 0.125);
    }
}
