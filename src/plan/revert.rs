//! Plans taking back what an earlier operation has written on disk.

use std::path::Path;

use itertools::Itertools as _;

use super::planner::Planner;
use super::request::RevertRequest;
use crate::deploy;
use crate::deploy::{DirPlan, Intent};
use crate::exchange::pool::SNAPSHOTS;
use crate::home::known_dirs::profile_folders;
use crate::platform::conventions::PathText as _;
use crate::project::{LOCK, MARKER, PAUSED};
use crate::store::OperationId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

pub(super) fn plan_revert(planner: &mut Planner<'_>, revert: &RevertRequest) -> Result<()> {
    let home = planner.home;
    let mut target_names = profile_folders(home, &planner.catalog.before)?.folders;
    for (folder, names) in profile_folders(home, &planner.catalog.after)?.folders {
        if !names.is_empty() {
            target_names.insert(folder, names);
        }
    }

    // Writing into a project that has been moved would leave half a project at a path that nobody
    // uses.
    let missing_project = missing_project(&revert.intents);
    if let Some(project) = missing_project {
        let message = format!(
            "the project at `{}` is gone; move it back first",
            project.with_slashes()
        );
        let command = ["undo", &revert.operation.to_string()];
        planner
            .notices
            .needs
            .push(Need::run(Code::Unavailable, message, &command));
    }

    for intent in &revert.intents {
        if missing_project.is_some_and(|project| intent.root.starts_with(project)) {
            continue;
        }
        // A pool folder follows the catalog, as after any edit, and gets only its hand edits back.
        let is_pool = intent.touches(SNAPSHOTS);
        let intent = if is_pool {
            &intent.forced_part()
        } else {
            intent
        };
        let trust = &planner.catalog.after.catalog.trust;
        let planned = deploy::revert(
            &home.store,
            intent,
            deploy::OnConflict::from_force(revert.force),
            trust,
        );
        let dir = planned.unwrap_or_else(|error| DirPlan::failed(&intent.root, error));
        if let Some(need) = partly_undone_upgrade(revert.operation, intent, &dir) {
            planner.notices.stop(need);
            continue;
        }
        planner.disk.dirs.push(dir);
        if let Some(names) = target_names.get(&intent.root) {
            planner
                .forecast
                .impact
                .retain(|name, _| !names.contains(name));
        }
    }
    planner.disk.target_names = target_names;
    Ok(())
}

/// Returns the root of a project that `intents` have written in, and that no longer exists.
fn missing_project(intents: &[Intent]) -> Option<&Path> {
    let with_lock = intents
        .iter()
        .filter(|intent| intent.touches(LOCK))
        .map(|intent| &*intent.root);
    let with_copies = intents.iter().flat_map(Intent::projects);
    with_lock.chain(with_copies).find(|root| !root.exists())
}

/// An upgrade is undone whole or not at all. Otherwise its marker would go back and its migrated
/// data would not, and the next upgrade would migrate that data again.
fn partly_undone_upgrade(operation: OperationId, intent: &Intent, dir: &DirPlan) -> Option<Need> {
    let is_upgrade = intent.touches(MARKER) || intent.touches(PAUSED);
    if dir.skipped.is_empty() || !is_upgrade {
        return None;
    }
    let paths = dir
        .skipped
        .iter()
        .map(|skipped| format!("`{}`", skipped.path))
        .join(", ");
    let message = format!(
        "nothing was undone: an upgrade goes back whole or not at all, and in `{}` these have \
         changed since or cannot be read: {paths}. With `--force`, `undo {operation}` reverts them \
         too, and later changes to them are then only in the store",
        intent.root
    );
    Some(Need::manual(Code::Drifted, message))
}
