//! Takes a failed or interrupted run back, and finds what that could not bring back.

use jiff::Timestamp;

use super::context::RecipeContext;
use super::migration_log;
use super::notes::{Notes, Running};
use crate::deploy::{Commit, Intent, OnConflict, SkipReason, Skipped, revert};
use crate::object::{TreeId, TreePath};
use crate::recipe::journal::RunRecord;
use crate::recipe::snapshot::{Scope, Snapshotter, WorktreeSnapshot};
use crate::store::OperationId;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::progress::Task;

/// What a rollback has done.
pub(super) struct Rollback {
    /// The operation that `undo` takes to bring back what the rollback displaced.
    pub(super) operation: Option<OperationId>,
    /// Whether the run's installers and builds have run again, on the restored files.
    pub(super) has_built_again: bool,
    /// What differs from before the run and was not brought back, each in words.
    not_restored: Vec<String>,
}

impl Rollback {
    pub(super) fn is_complete(&self) -> bool {
        self.not_restored.is_empty()
    }

    /// Returns the clause that names what was not restored. It is empty if all was.
    pub(super) fn exceptions(&self) -> String {
        if self.is_complete() {
            return String::new();
        }
        format!(", except for {}", self.not_restored.join(", and "))
    }
}

fn load_record(context: &RecipeContext<'_>, running: &Running) -> Option<RunRecord> {
    let path = Notes::journal_path(context.home.store.layout(), &context.root);
    RunRecord::load(&path, running.snapshot)
}

/// Reverts the files in `scope` and the run's move of git's `HEAD`. The run stays open.
pub(super) fn revert_run(
    context: &RecipeContext<'_>,
    running: &Running,
    scope: &Scope,
) -> Result<Option<OperationId>> {
    if let Some(Diff { before, after }) = &running.heads {
        let checkout = context.whole_repository()?;
        let head = checkout.head()?;
        if head == *before || head == *after {
            checkout.advance(after, before, None)?;
        }
    }
    migration_log::close_interrupted(context, load_record(context, running).as_ref())?;
    let message = format!("Restore the project after “{}”", running.message);
    context.restore(running.snapshot, scope, &message)
}

/// Whether the run has changed files that its snapshot does not hold, such as a build.
pub(super) fn has_unsaved_changes(context: &RecipeContext<'_>, running: &Running) -> Result<bool> {
    let Some(record) = load_record(context, running) else {
        return Ok(false);
    };
    let changed = record.unsaved_changes(&context.home.store, &context.root)?;
    Ok(!changed.is_empty())
}

/// Like [`revert_run`], and marks the run as over.
pub(super) fn roll_back(
    context: &RecipeContext<'_>,
    notes: &mut Notes,
    running: &Running,
    scope: &Scope,
) -> Result<Rollback> {
    let layout = context.home.store.layout();
    let operation = revert_run(context, running, scope)?;

    let mut not_restored = Vec::new();
    let store = &context.home.store;
    let snapshot = WorktreeSnapshot::load(store, running.snapshot)?;
    let in_use = Snapshotter::new(store, &context.root)?
        .compare(&snapshot)?
        .in_use;
    if !in_use.is_empty() {
        not_restored.push(format!(
            "{}, which a program may still be writing",
            some_paths(&in_use)
        ));
    }
    if let Some(record) = load_record(context, running) {
        let paths = record.unsaved_changes(store, &context.root)?;
        if !paths.is_empty() {
            let names = some_paths(&paths);
            not_restored.push(format!(
                "changes to {names}, which the snapshot does not hold"
            ));
        }
        if let Some(before) = &record.head
            && let Some(now) = context.head()
            && now != *before
        {
            not_restored.push(format!(
                "git's `HEAD`, which has moved on from {before:.12}"
            ));
        }
    }
    notes.running = None;
    notes.save(layout)?;
    notes.remove_journal(layout);
    Ok(Rollback {
        operation,
        has_built_again: false,
        not_restored,
    })
}

/// Lists paths for a message. Of very many, it names the first and counts the rest.
pub(super) fn some_paths<'a>(paths: impl IntoIterator<Item = &'a TreePath>) -> String {
    const SHOWN: usize = 20;
    let mut names: Vec<_> = paths.into_iter().map(|path| format!("`{path}`")).collect();
    if names.len() > SHOWN {
        let more = names.split_off(SHOWN).len();
        names.push(format!("{more} more"));
    }
    names.join(", ")
}

impl RecipeContext<'_> {
    /// Takes the files in `scope` back to `snapshot`. It writes through the deployer, so that
    /// `undo` can bring back whatever this displaces.
    pub(super) fn restore(
        &self,
        snapshot: TreeId,
        scope: &Scope,
        message: &str,
    ) -> Result<Option<OperationId>> {
        /// Where a folder has become a file, that must go before the folder's files can come back.
        const ROUNDS: usize = 2;
        let store = &self.home.store;
        let _task = Task::begin(self.home.progress(), "Restoring the project", None);
        let before = WorktreeSnapshot::load(store, snapshot)?;
        let snapshotter = Snapshotter::new(store, &self.root)?;

        let mut operation = None;
        for round in 1..=ROUNDS {
            let intent = Intent::of_files(&self.root, snapshotter.changes_since(&before, scope)?);
            let plans = [revert(
                store,
                &intent,
                OnConflict::Displace,
                &self.current.catalog.trust,
            )?];
            let (done, mut skipped) = self.with_home(|deployer| {
                let head = store.load_head()?;
                let commit = Commit {
                    message: message.into(),
                    time: Timestamp::now(),
                    head_before: head,
                    head_after: head,
                    trees: Vec::new(),
                    settings: None,
                };
                deployer.apply(commit, &plans, &deployer.lock_dirs(&plans))
            })?;
            operation = operation.or(done);
            skipped.extend(plans.into_iter().flat_map(|plan| plan.skipped));
            match skipped.into_iter().find_map(restore_error) {
                None => break,
                Some(error) if round == ROUNDS => return Err(error),
                Some(_) => {}
            }
        }

        snapshotter.restore_layout(&before, scope)?;
        migration_log::note_restored(self)?;
        self.tidy_state_folder(&self.root)?;
        Ok(operation)
    }
}

/// Returns the error for a path that the deployer skipped, or `None` if the path was restored
/// anyway.
fn restore_error(skipped: Skipped) -> Option<Error> {
    match skipped.reason {
        SkipReason::Leftover(_) => None,
        SkipReason::Failed(error) => Some(error),
        _ => Some(Error::invalid(
            format!("`{}` keeps changing", skipped.path),
            "stop whatever writes to it",
        )),
    }
}
