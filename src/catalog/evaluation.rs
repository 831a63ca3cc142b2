//! Suites in the catalog, and the summaries of evaluations that people have attached to skills.

use serde::{Deserialize, Serialize};

use super::Catalog;
use super::layout::Shelf;
use crate::base::error::Result;
use crate::base::name::slug_type;
use crate::base::ratio::Ratio;
use crate::object::{Node, TreeId};

slug_type! {
    /// The name of a folder of test cases in the catalog.
    pub SuiteName, "suite name"
}

slug_type! {
    /// Names one evaluation, with all its runs.
    pub EvaluationId, "evaluation id"
}

/// How a treatment stands to its control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    Improved,
    Worse,
    /// The interval includes zero, which does not show that the two are equal.
    NoDifference,
    NotComparable,
}

/// The mean difference of matched scores, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interval {
    pub mean: Ratio,
    pub low: Ratio,
    pub high: Ratio,
}

/// All of an evaluation that is shared: no command, trace, cost or time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EvaluationSummary {
    /// The content that it speaks for.
    pub tree: TreeId,
    /// The control, unless that had no skill.
    pub against: Option<TreeId>,
    /// A digest of the cases and their files.
    pub suite: String,
    /// Its kind alone.
    pub runner: String,
    pub model: Option<String>,
    pub grader: Option<String>,
    pub comparison: Comparison,
    pub pairs: usize,
    /// The pairs that were left out, since a run bore no score.
    pub unscored: usize,
    /// The share of trigger runs that went as the suite says they should.
    pub triggers: Option<Ratio>,
    pub interval: Option<Interval>,
}

/// What `recipe verify` found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// The content that it speaks for.
    pub tree: TreeId,
    /// The commit that it was tried on.
    pub upstream: String,
    /// The names of the checks that it did not pass.
    pub failed: Vec<String>,
}

impl Catalog<'_> {
    pub(crate) fn suite(&self, name: &SuiteName) -> Result<Option<TreeId>> {
        Ok(self.node(&Shelf::Suites.path(name))?.and_then(Node::as_folder))
    }

    pub(crate) fn suites(&self) -> Result<std::collections::BTreeMap<SuiteName, TreeId>> {
        let suites = self.shelf(Shelf::Suites)?.into_iter();
        Ok(suites.filter_map(|(name, node)| name.parse().ok().zip(node.as_folder())).collect())
    }
}
