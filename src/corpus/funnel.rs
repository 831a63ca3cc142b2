//! The gates of a corpus, and who fell at each.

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
pub(crate) type Fall = (Gate, String);

impl Gate {
    /// In the order that a skill meets them.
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

    /// Whether a person has rejected, revoked or superseded `tree`.
    pub(crate) fn decisions(
        catalog: &Catalog<'_>,
        id: &SkillId,
        tree: TreeId,
    ) -> Result<Option<Fall>> {
        let refused = catalog.refused(id, tree, &[])?.map(|need| need.message);
        let why = refused.or(catalog.duplicated(tree)?.map(|exclusion| exclusion.message));
        Ok(why.map(|why| (Self::Decisions, why)))
    }

    pub(crate) fn registry(is_flagged: bool) -> Option<Fall> {
        is_flagged.then(|| (Self::Scan, "a registry finds it suspicious".into()))
    }
}

/// One gate's count.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct GateCount {
    pub(crate) gate: Gate,
    /// False if nothing was held to it.
    pub(crate) ran: bool,
    pub(crate) fell: usize,
}

/// A skill that is left out.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Dropped {
    pub(crate) id: SkillId,
    pub(crate) tree: Option<TreeId>,
    /// The first that it failed.
    pub(crate) gate: Gate,
    pub(crate) reason: String,
}

/// How the skills of a build or an export fared.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Funnel {
    pub(crate) found: usize,
    pub(crate) passed: usize,
    /// Of those that passed, how many no model has judged.
    pub(crate) unjudged: usize,
    pub(crate) gates: Vec<GateCount>,
    pub(crate) fallen: Vec<Dropped>,
}

impl Funnel {
    pub(crate) fn new(
        passed: usize,
        unjudged: usize,
        mut fallen: Vec<Dropped>,
        ran: impl Fn(Gate) -> bool,
    ) -> Self {
        let count = |gate| {
            let fell = fallen.iter().filter(|fallen| fallen.gate == gate).count();
            GateCount {
                gate,
                ran: fell > 0 || ran(gate),
                fell,
            }
        };
        let gates = Gate::ALL.map(count).into();
        fallen.sort_by(|a, b| (a.gate, &a.id).cmp(&(b.gate, &b.id)));
        Self {
            found: passed + fallen.len(),
            passed,
            unjudged,
            gates,
            fallen,
        }
    }
}
