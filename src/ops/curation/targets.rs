//! Plans adding, changing and removing the targets of a profile.

use crate::catalog::ProfileName;
use crate::curate::target::{EditTarget, TargetAction, TargetEdit};
use crate::home::Home;
use crate::home::known_dirs::profile_folders;
use crate::home::overlap_check::check_target;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Request, SyncOptions};
use crate::util::error::Result;

/// Plans a new target: an agent's id, a path with a `/`, or any name if `edit` has a path.
pub(crate) fn plan_target_add(
    home: &Home,
    target: String,
    edit: TargetEdit,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    plan_target(home, TargetAction::Add, target, edit, sync)
}

/// Plans changing a target.
pub(crate) fn plan_target_set(
    home: &Home,
    target: String,
    edit: TargetEdit,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    plan_target(home, TargetAction::Set, target, edit, sync)
}

/// Plans removing a target with its routes. The next `sync` prunes its copies.
pub(crate) fn plan_target_remove(
    home: &Home,
    target: String,
    profile: Option<ProfileName>,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    plan_target(
        home,
        TargetAction::Remove,
        target,
        TargetEdit {
            profile,
            ..TargetEdit::default()
        },
        sync,
    )
}

fn plan_target(
    home: &Home,
    action: TargetAction,
    typed: String,
    edit: TargetEdit,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    plan_with_new_folders(
        home,
        Request::of(
            EditTarget {
                action,
                typed,
                edit,
            },
            sync,
        ),
    )
}

/// Plans `request`, and refuses it if it would make a target of a folder that cannot be one.
pub(crate) fn plan_with_new_folders(home: &Home, request: Request) -> Result<Plan<'_>> {
    let plan = make_plan(home, request)?;
    let before = profile_folders(home, plan.before())?.folders;
    let after = profile_folders(home, plan.after())?.folders;
    for (root, names) in &after {
        if !names.is_empty() && !before.contains_key(root) {
            check_target(home, plan.after(), root, after.keys())?;
        }
    }
    Ok(plan)
}
