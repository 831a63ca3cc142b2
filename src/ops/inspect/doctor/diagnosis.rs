//! Holds what `doctor` has found.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Lifecycle, ProfileName};
use crate::ops::inspect::status::report::Status;
use crate::ops::maintain::fsck::Integrity;
use crate::ops::skills::sources::SourceInfo;
use crate::skill::Severity;
use crate::util::error::Result;
use crate::util::notice::Need;
use crate::util::path::RealPath;

/// The state of a home, and of all that it reaches on this machine.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Diagnosis {
    pub(crate) home: RealPath,
    pub(crate) store: Integrity,
    /// The profile in use. It is missing if the settings cannot be read.
    pub(crate) profile: Option<ProfileName>,
    /// How many skills are in each lifecycle.
    pub(crate) skills: BTreeMap<Lifecycle, usize>,
    /// The state of the targets. If it could not be worked out, a problem says why.
    pub(crate) status: Option<Status>,
    pub(crate) sources: Vec<SourceInfo>,
    /// The ids of the agents that are installed.
    pub(crate) agents: Vec<&'static str>,
    #[serde(skip)]
    pub(crate) problems: Vec<Problem>,
}

impl Diagnosis {
    /// Returns whether nothing but notes was found.
    pub(crate) fn is_healthy(&self) -> bool {
        self.problems
            .iter()
            .all(|problem| problem.severity == Severity::Note)
    }

    pub(super) fn add(&mut self, severity: Severity, need: Need) {
        self.problems.push(Problem { severity, need });
    }

    /// Returns the result of a check. One that could not run becomes a problem, and stops no other.
    pub(super) fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            let need = Need::manual(error.kind().into(), error.with_next_step());
            if !self.problems.iter().any(|known| known.need == need) {
                self.add(Severity::Error, need);
            }
        }
        result.ok()
    }
}

/// One thing that is wrong, or worth doing.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub(crate) severity: Severity,
    pub(crate) need: Need,
}
