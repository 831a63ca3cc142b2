//! Plans `accept`, which makes the pending version of a skill its accepted one.

use crate::curate::accept::Accept;
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::home::overlap_check::name_targets;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::util::error::Result;

/// How skills are accepted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AcceptOptions {
    /// Whether a glob or a filter has chosen the skills, which then are accepted as by `--all`.
    pub(crate) is_bulk: bool,
    /// Take back each skill's last rejection.
    pub reconsider: bool,
    /// If the base of an adopted skill cannot be found, keep its differences from the source as
    /// edits.
    pub keep_edits: bool,
    /// Keep the skills in the library, and take them off every target.
    pub library_only: bool,
    /// More targets to route the skills to: agent ids, or paths if they have a `/`.
    pub targets: Vec<String>,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// Plans accepting the pending versions of `skills`.
pub(crate) fn plan_accept(
    home: &Home,
    skills: Selection,
    options: AcceptOptions,
) -> Result<Plan<'_>> {
    let AcceptOptions {
        is_bulk,
        reconsider,
        keep_edits,
        library_only,
        targets,
        sync,
    } = options;
    let targets = name_targets(home, &home.current()?, None, &targets)?;
    make_plan(
        home,
        Request::of(
            Accept {
                skills,
                is_bulk,
                reconsider,
                keep_edits,
                library_only,
                targets,
            },
            sync,
        ),
    )
}
