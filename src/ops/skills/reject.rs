//! Plans `reject`, which keeps a version of a skill out of the catalog.

use crate::curate::reject::Reject;
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::util::error::Result;

/// How skills are rejected.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RejectOptions {
    /// The reason, which is shown to whoever meets this content again.
    pub reason: Option<String>,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// Plans rejecting each skill's pending version, or else its accepted one, under every name.
pub(crate) fn plan_reject(
    home: &Home,
    skills: Selection,
    options: RejectOptions,
) -> Result<Plan<'_>> {
    let RejectOptions { reason, sync } = options;
    make_plan(home, Request::of(Reject { skills, reason }, sync))
}
