//! Plans `remove`, which takes skills out of the catalog or a project, or off some targets.

use crate::curate::remove::Remove;
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::ops::project::pins::plan_pins;
use crate::ops::scope::Scope;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::edit::PinEdit;
use crate::plan::request::{Request, SyncOptions};
use crate::util::error::Result;
use crate::util::notice::Notices;

/// What skills are taken out of.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RemoveOptions {
    /// The targets to take the skills off: agent ids, or paths if they have a `/`. If empty, the
    /// skills are removed altogether.
    pub from: Vec<String>,
    /// If set, the targets are brought in line in the same operation.
    pub sync: Option<SyncOptions>,
}

/// Plans taking skills out of `scope`, or only off some of its targets.
pub(crate) fn plan_remove(
    home: &Home,
    scope: Scope,
    skills: Selection,
    options: RemoveOptions,
) -> Result<Plan<'_>> {
    let RemoveOptions { from, sync } = options;
    match scope {
        Scope::Catalog => make_plan(home, Request::of(Remove { skills, from }, sync)),
        Scope::Project => plan_pins(
            home,
            PinEdit::Remove { skills, from },
            sync,
            Notices::default(),
        ),
    }
}
