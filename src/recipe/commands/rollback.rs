//! Takes a failed or interrupted run back, and finds what that could not bring back.

use super::notes::{Notes, Running};
use super::{RecipeContext, migration_log};
use crate::object::TreePath;
use crate::recipe::journal::RunRecord;
use crate::recipe::snapshot::{Scope, Snapshotter, WorktreeSnapshot};
use crate::store::OperationId;
use crate::util::error::Result;

/// What a rollback has done.
pub(crate) struct Rollback {
    /// The operation that `undo` takes to bring back what the rollback displaced.
    pub(crate) operation: Option<OperationId>,
    /// What differs from before the run and was not brought back, each in words.
    not_restored: Vec<String>,
}

impl Rollback {
    pub(crate) fn is_complete(&self) -> bool {
        self.not_restored.is_empty()
    }

    /// Returns the clause that names what was not restored. It is empty if all was.
    pub(crate) fn exceptions(&self) -> String {
        if self.is_complete() {
            return String::new();
        }
        format!(", except for {}", self.not_restored.join(", and "))
    }
}

/// Reverts the files in `scope` and the run's move of git's `HEAD`, and marks the run as over.
pub(crate) fn roll_back(
    context: &RecipeContext<'_>,
    notes: &mut Notes,
    running: &Running,
    scope: &Scope,
) -> Result<Rollback> {
    let layout = context.home.store.layout();
    if let Some([before, after]) = &running.heads {
        let checkout = context.whole_repository()?;
        if [before, after].contains(&&checkout.head()?) {
            checkout.advance(after, before, None)?;
        }
    }
    let record = RunRecord::load(&Notes::journal_path(layout, &context.root), running.snapshot);
    migration_log::close_interrupted(context, record.as_ref())?;
    let message = format!("Restore the project after “{}”", running.message);
    let operation = context.restore(running.snapshot, scope, &message)?;

    let mut not_restored = Vec::new();
    let store = &context.home.store;
    let snapshot = WorktreeSnapshot::load(store, running.snapshot)?;
    let in_use = Snapshotter::new(store, &context.root)?.compare(&snapshot)?.in_use;
    if !in_use.is_empty() {
        not_restored.push(format!("{}, which a program may still be writing", some_paths(&in_use)));
    }
    if let Some(record) = &record {
        let paths = unsaved_changes(context, record)?;
        if !paths.is_empty() {
            let names = some_paths(&paths);
            not_restored.push(format!("changes to {names}, which the snapshot does not hold"));
        }
        if let Some(before) = &record.head
            && let Some(now) = context.head()
            && now != *before
        {
            not_restored.push(format!("git's `HEAD`, which has moved on from {before:.12}"));
        }
    }
    notes.running = None;
    notes.save(layout)?;
    notes.remove_journal(layout);
    Ok(Rollback { operation, not_restored })
}

/// Returns the files and folders outside the run's snapshot that have changed since it began.
pub(crate) fn unsaved_changes(
    context: &RecipeContext<'_>,
    record: &RunRecord,
) -> Result<Vec<TreePath>> {
    let Some(before) = &record.unsaved else { return Ok(Vec::new()) };
    let store = &context.home.store;
    let now = Snapshotter::new(store, &context.root)?
        .unsaved(&WorktreeSnapshot::load(store, record.snapshot)?)?;
    Ok(before.differences(&now).into_iter().collect())
}

/// Lists paths for a message. Of very many, it names the first and counts the rest.
pub(crate) fn some_paths<'a>(paths: impl IntoIterator<Item = &'a TreePath>) -> String {
    const SHOWN: usize = 20;
    let mut names: Vec<_> = paths.into_iter().map(|path| format!("`{path}`")).collect();
    if names.len() > SHOWN {
        let more = names.split_off(SHOWN).len();
        names.push(format!("{more} more"));
    }
    names.join(", ")
}
