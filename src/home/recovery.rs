//! Finishes or reverts the work that an interrupted command has left in the home and its folders.

use super::known_dirs::KnownFolders;
use super::{Home, erasure};
use crate::deploy::{Deployer, SkipReason, Skipped, is_armed, needs_recovery};
use crate::platform::conventions::PathText as _;
use crate::project::Project;
use crate::store::{HomeLock, OperationLog};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Warning;
use crate::util::path::RealPath;

/// Finishes an operation that was interrupted. Call it before planning a change, so that the plan
/// is made against the finished state. It does nothing in a dry run.
pub(crate) fn recover_home(home: &Home) -> Result<Vec<Warning>> {
    if !has_work_left(home, needs_recovery)? || home.options.dry_run {
        return Ok(Vec::new());
    }
    let lock = HomeLock::acquire(home.store.layout(), home.progress())?;
    let deployer = Deployer {
        store: &home.store,
        lock: &lock,
        progress: home.progress(),
    };
    Ok(recover_under_lock(home, &deployer)?.warnings())
}

/// Whether an operation is committed and not finished, in the home or in a folder that it serves.
pub(crate) fn has_unfinished_work(home: &Home) -> Result<bool> {
    has_work_left(home, is_armed)
}

/// Whether the home or the nearest project has interrupted work, or `is_left_in` holds for a known
/// folder.
fn has_work_left(home: &Home, is_left_in: fn(&RealPath) -> bool) -> Result<bool> {
    let layout = home.store.layout();
    Ok(OperationLog::new(layout).has_unfinished()
        || erasure::is_unfinished(home)
        || KnownFolders::load(layout)?.all().iter().any(is_left_in)
        || !interrupted_in_project(home).is_empty())
}

/// Returns the nearest project's folders that have interrupted work. The home may not know them, if
/// the project has been moved or another home has written there.
pub(crate) fn interrupted_in_project(home: &Home) -> Vec<RealPath> {
    let Ok(Some(root)) = Project::nearest(&home.environment) else {
        return Vec::new();
    };
    Project::places(root)
        .into_iter()
        .filter(needs_recovery)
        .collect()
}

/// Does the work of [`recover_home`], for a caller that holds the home's lock.
pub(crate) fn recover_under_lock(home: &Home, deployer: &Deployer<'_>) -> Result<Recovery> {
    let layout = home.store.layout();
    home.store.sweep(deployer.lock)?;
    let mut folders = KnownFolders::load(layout)?.all();
    let mut unknown = interrupted_in_project(home);
    unknown.retain(|root| !folders.contains(root));
    let had_journal = OperationLog::new(layout).has_unfinished();

    // What is only staged was never committed, and is removed without a word.
    let mut interrupted: Vec<_> = folders
        .iter()
        .filter(|root| is_armed(root))
        .cloned()
        .collect();
    interrupted.extend(unknown.iter().cloned());
    folders.extend(unknown);
    tracing::debug!(had_journal, ?interrupted, "looking for interrupted work");
    let left = deployer.recover(&folders)?;

    let has_finished = had_journal || interrupted.iter().any(|root| !needs_recovery(root));
    let mut purge = None;
    if erasure::is_unfinished(home) {
        purge = erasure::finish_or_warn(home, deployer.lock);
    }
    Ok(Recovery {
        has_finished,
        left,
        purge,
    })
}

/// What came of finishing interrupted work.
pub(crate) struct Recovery {
    /// Whether there was an interrupted operation, and it is now finished but for `left`.
    has_finished: bool,
    /// The paths that could not be finished.
    pub(crate) left: Vec<Skipped>,
    /// The warning about a purge that was interrupted, if there was one.
    purge: Option<Warning>,
}

impl Recovery {
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if self.has_finished {
            let how = if self.left.is_empty() {
                ""
            } else {
                ", but for this:"
            };
            let message = format!("finished an operation that was interrupted{how}");
            warnings.push(Warning::new(Code::Recovered, message));
        }
        warnings.extend(self.left.iter().map(left_undone));
        warnings.extend(self.purge.clone());
        warnings
    }
}

/// Says why recovery has left a path as it is.
pub(crate) fn left_undone(skipped: &Skipped) -> Warning {
    let Skipped { root, path, .. } = skipped;
    let message = match &skipped.reason {
        SkipReason::Failed(error) => error.with_next_step(),
        SkipReason::Leftover(folder) => {
            format!(
                "`{}` could not be deleted; it is in the store, so delete it",
                folder.with_slashes()
            )
        }
        _ => format!("`{root}/{path}` has changed since the interruption, and was left as it is"),
    };
    Warning::new(Code::Recovered, message)
}
