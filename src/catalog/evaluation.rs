//! Suites in the catalog, and the summaries of evaluations that people have attached to skills.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Catalog;
use super::layout::CatalogDir;
use crate::object::{Node, TreeId};
use crate::util::error::Result;
use crate::util::name::slug_type;
use crate::util::ratio::Ratio;

slug_type! {
    /// The name of a folder of test cases in the catalog.
    pub(crate) SuiteName, "suite name"
}

slug_type! {
    /// Names one evaluation, with all its runs.
    pub(crate) EvaluationId, "evaluation id"
}

/// How a treatment stands to its control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Comparison {
    Improved,
    Worse,
    /// The interval includes zero, which does not show that the two are equal.
    NoDifference,
    NotComparable,
}

/// The mean difference of matched scores, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Interval {
    pub(crate) mean: Ratio,
    pub(crate) low: Ratio,
    pub(crate) high: Ratio,
}

/// All of an evaluation that is shared: no command, trace, cost or time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct EvaluationSummary {
    /// The content that it speaks for.
    pub(crate) tree: TreeId,
    /// The control, unless that had no skill.
    pub(crate) against: Option<TreeId>,
    /// A digest of the cases and their files.
    pub(crate) suite: String,
    /// The runner's kind, without its command or address.
    pub(crate) runner: String,
    pub(crate) model: Option<String>,
    pub(crate) grader: Option<String>,
    pub(crate) comparison: Comparison,
    pub(crate) pairs: usize,
    /// The pairs that were left out, since a run bore no score.
    pub(crate) unscored: usize,
    /// The share of trigger runs that went as the suite says they should.
    pub(crate) triggers: Option<Ratio>,
    pub(crate) interval: Option<Interval>,
}

/// What `recipe verify` found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Verification {
    /// The content that it speaks for.
    pub(crate) tree: TreeId,
    /// The commit that it was tried on.
    pub(crate) upstream: String,
    /// The names of the checks that it did not pass.
    pub(crate) failed: Vec<String>,
}

impl Catalog<'_> {
    pub(crate) fn suite(&self, name: &SuiteName) -> Result<Option<TreeId>> {
        Ok(self
            .node(&CatalogDir::Suites.path(name))?
            .and_then(Node::as_folder))
    }

    pub(crate) fn suites(&self) -> Result<BTreeMap<SuiteName, TreeId>> {
        let suites = self.entries_in(CatalogDir::Suites)?.into_iter();
        Ok(suites
            .filter_map(|(name, node)| Some((name.parse().ok()?, node.as_folder()?)))
            .collect())
    }
}
