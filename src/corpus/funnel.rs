//! The gates of a corpus, and a report of the skills that each has dropped.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::error::Result;

/// One test that a skill must pass to be in a corpus. The cheap ones come first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Gate {
    /// It can be read, and is within the limits.
    Fetch,
    /// Nobody has rejected, revoked, held or superseded it.
    Decisions,
    Thresholds,
    License,
    /// The scan finds nothing that blocks.
    Scan,
    ExactDuplicates,
    /// A model has given a verdict.
    Judgment,
    /// No verdict blocks it.
    Safety,
    NearDuplicates,
}

/// The gate that a skill has failed, and why.
#[derive(Clone)]
pub(super) struct Failure {
    gate: Gate,
    reason: String,
}

impl Gate {
    /// The gates, in the order in which a skill meets them.
    const ALL: [Self; 9] = [
        Self::Fetch,
        Self::Decisions,
        Self::Thresholds,
        Self::License,
        Self::Scan,
        Self::ExactDuplicates,
        Self::Judgment,
        Self::Safety,
        Self::NearDuplicates,
    ];
}

impl Failure {
    pub(super) fn at(gate: Gate, reason: impl Into<String>) -> Self {
        Self {
            gate,
            reason: reason.into(),
        }
    }

    /// Returns a failure if a person has rejected, revoked or superseded `tree`.
    pub(super) fn by_decision(
        catalog: &Catalog<'_>,
        id: &SkillId,
        tree: TreeId,
    ) -> Result<Option<Self>> {
        if let Some(need) = catalog.refused(id, tree, &[])? {
            return Ok(Some(Self::at(Gate::Decisions, need.message)));
        }
        let exclusion = catalog.duplicated(tree)?;
        Ok(exclusion.map(|exclusion| Self::at(Gate::Decisions, exclusion.message)))
    }

    pub(super) fn flagged_by_registry() -> Self {
        Self::at(Gate::Scan, "a registry finds it suspicious")
    }
}

/// One gate's count.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct GateCount {
    pub(crate) gate: Gate,
    /// Whether any skill was tested by it.
    pub(crate) ran: bool,
    pub(crate) fell: usize,
}

/// A skill that is left out.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Dropped {
    pub(crate) id: SkillId,
    pub(crate) tree: Option<TreeId>,
    /// The first gate that it failed.
    pub(crate) gate: Gate,
    pub(crate) reason: String,
}

/// How the skills of a build or an export fared.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Funnel {
    pub(crate) found: usize,
    pub(crate) passed: usize,
    /// How many of those that passed no model has judged.
    pub(crate) unjudged: usize,
    pub(crate) gates: Vec<GateCount>,
    pub(crate) fallen: Vec<Dropped>,
}

impl Dropped {
    pub(super) fn new(id: SkillId, tree: TreeId, failure: Failure) -> Self {
        Self {
            id,
            tree: Some(tree),
            gate: failure.gate,
            reason: failure.reason,
        }
    }
}

impl Funnel {
    /// Counts the `dropped` skills by gate. For a gate that has dropped none, `has_run` says whether
    /// it was applied.
    pub(super) fn new(
        passed: usize,
        unjudged: usize,
        mut dropped: Vec<Dropped>,
        has_run: impl Fn(Gate) -> bool,
    ) -> Self {
        let mut gates = Vec::new();
        for gate in Gate::ALL {
            let fell = dropped.iter().filter(|skill| skill.gate == gate).count();
            gates.push(GateCount {
                gate,
                ran: fell > 0 || has_run(gate),
                fell,
            });
        }
        dropped.sort_by(|a, b| (a.gate, &a.id).cmp(&(b.gate, &b.id)));
        Self {
            found: passed + dropped.len(),
            passed,
            unjudged,
            gates,
            fallen: dropped,
        }
    }
}
