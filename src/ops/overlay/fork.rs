//! Plans forking a skill, and ending an overlay by dropping it or by turning it into a fork.

use crate::curate::overlay::edits::OverlayEdit;
use crate::home::Home;
use crate::ops::project::nearest::load_project;
use crate::ops::project::overlays::obtain_overlay;
use crate::ops::project::pins::plan_pins;
use crate::ops::scope::Scope;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::edit::{PinEdit, Pinnable};
use crate::plan::request::{Request, SyncOptions};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::Notices;

/// Plans a new, independent skill that starts as `from` is now, and remembers its base.
pub(crate) fn plan_fork(
    home: &Home,
    from: SkillId,
    id: SkillId,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(OverlayEdit::Fork { from, id }, sync))
}

/// Plans dropping a skill's overlay, which takes the skill back to its base.
pub(crate) fn plan_overlay_drop(
    home: &Home,
    scope: Scope,
    id: SkillId,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    match scope {
        Scope::Catalog => make_plan(home, Request::of(OverlayEdit::Drop(id), sync)),
        Scope::Project => {
            let project = load_project(home)?;
            let base = obtain_overlay(home, &home.current()?, &project, &id)?.without_overlay();
            plan_pins(
                home,
                PinEdit::moving(vec![Pinnable::of(id, base)]),
                sync,
                Notices::default(),
            )
        }
    }
}

/// Plans turning the overlay of `from` into a fork. With an `id`, the fork gets that id and `from`
/// goes back to its base. Otherwise the fork replaces `from`.
pub(crate) fn plan_overlay_fork(
    home: &Home,
    from: SkillId,
    id: Option<SkillId>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(OverlayEdit::Detach { from, id }, sync))
}
