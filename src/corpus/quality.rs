//! One number for how good a skill seems, which orders duplicates and fills a column of an export.

use crate::catalog::judgment::Judgment;
use crate::catalog::{SourceRecord, Thresholds};
use crate::object::{Name, Tree};
use crate::skill::Summary;
use crate::util::ratio::Ratio;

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

    /// Which threshold it misses, if any.
    pub(crate) fn shortfall(&self, thresholds: &Thresholds) -> Option<String> {
        let (what, length, key) = match self {
            _ if self.body < thresholds.min_body => ("body", self.body, "under `corpus.min-body`"),
            _ if self.body > thresholds.max_body => ("body", self.body, "over `corpus.max-body`"),
            _ if self.description < thresholds.min_description => (
                "description",
                self.description,
                "under `corpus.min-description`",
            ),
            _ => return None,
        };
        Some(format!(
            "its {what} has {length} characters, which is {key}"
        ))
    }

    /// From 0 to 1.
    pub(crate) fn quality(&self, judgments: &[Judgment], prior: Ratio) -> Ratio {
        let content = least_favourable(judgments).map_or_else(|| self.unjudged_content(), content);
        let extras = 0.05 * f64::from(self.has_scripts) + 0.02 * f64::from(self.has_references);
        (0.85 * content + 0.15 * f64::from(prior) + extras).into()
    }

    fn unjudged_content(&self) -> f64 {
        let between = |[from, to]: [usize; 2], [first, last]: [f64; 2]| {
            first + (last - first) * (self.body.clamp(from, to) - from) as f64 / (to - from) as f64
        };
        let body = match self.body {
            ..1000 => between([300, 1000], [0.3, 0.7]),
            1000..30_000 => between([10_000, 30_000], [1.0, 0.6]),
            _ => between([30_000, 50_000], [0.6, 0.3]),
        };
        let description = match self.description {
            ..20 => 0.0,
            20..60 => 0.5,
            60..=1024 => 1.0,
            _ => 0.8,
        };
        0.5 + 0.1 * body + 0.05 * description + 0.05 * (self.optional_keys.min(4) as f64 / 4.0)
    }
}

pub(crate) fn least_favourable(judgments: &[Judgment]) -> Option<&Judgment> {
    judgments
        .iter()
        .min_by(|a, b| content(a).total_cmp(&content(b)))
}

fn content(judgment: &Judgment) -> f64 {
    let [utility, robustness, safety] = [judgment.utility, judgment.robustness, judgment.safety]
        .map(|score| f64::from(score) / 10.0);
    let caution = if safety < 0.3 {
        0.0
    } else {
        (0.5 + 0.5 * (safety - 0.3) / 0.4).min(1.0)
    };
    (0.5 * utility + 0.35 * robustness + 0.15 * safety) * caution
}

/// The prior of a source that has not been given one, and of a skill without a source.
pub(crate) fn usual_prior() -> Ratio {
    0.5.into()
}

impl SourceRecord {
    pub(crate) fn prior(&self) -> Ratio {
        self.prior.unwrap_or_else(usual_prior)
    }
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
        let quality = |judgments: &[Judgment]| f64::from(shape.quality(judgments, usual_prior()));
        assert_eq!(quality(&[]), 0.699);
        assert_eq!(quality(&[judged(10)]), 0.771);
        assert_eq!(quality(&[judged(10), judged(5)]), 0.562);
        assert_eq!(quality(&[judged(2)]), 0.125);
    }
}
