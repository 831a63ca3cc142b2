//! Keeps this home's log of the migrations that it has started in one project
//! (`format/recipes.md`).
//!
//! The marker goes back with a rollback or an `undo`, but the data may not: it may be undeclared,
//! or outside the project. No snapshot holds this log, so it still knows that a migration has run.
//! That migration runs again only if it is declared to change nothing but the project's files, and
//! those are known to be as they were before.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::context::RecipeContext;
use super::notes::Notes;
use super::started_migrations::StartedMigrations;
use crate::deploy::Intent;
use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::recipe::call::Call;
use crate::recipe::description::Migration;
use crate::recipe::interpreter::Interpreter;
use crate::recipe::journal::RunRecord;
use crate::recipe::paths::{ancestors, is_within};
use crate::recipe::snapshot::{Snapshotter, WorktreeSnapshot};
use crate::store::{OperationId, OperationLog, durable};
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{Result, if_found};

#[derive(Serialize, Deserialize)]
struct MigrationLog {
    version: u32,
    attempts: BTreeMap<String, Attempt>,
}

/// The last time that one migration was started.
#[derive(Serialize, Deserialize)]
struct Attempt {
    /// Whether the migration has not ended, or skillstow was killed before it did.
    is_running: bool,
    /// The files that the migration changed, as they were before the upgrade. It is `None` if no
    /// snapshot can take the migration back, since it may have changed something that none holds.
    before: Option<DataState>,
    /// The last operation at the time when a restore was seen to have brought `before` back.
    restored_at: Option<OperationId>,
}

/// The content of some files and folders at one time.
#[derive(Serialize, Deserialize)]
struct DataState {
    paths: BTreeSet<TreePath>,
    digest: String,
}

impl Versioned for MigrationLog {
    fn version(&self) -> u32 {
        self.version
    }
}

impl MigrationLog {
    fn load(context: &RecipeContext<'_>) -> Result<Self> {
        let path = Notes::migration_log_path(context.home.store.layout(), &context.root);
        let Some(bytes) = if_found(fs_err::read(&path))? else {
            return Ok(Self {
                version: Self::VERSION,
                attempts: BTreeMap::new(),
            });
        };
        read_json(format_args!("`{}`", path.with_slashes()), &bytes).map_err(|error| {
            error.if_damaged(
                "delete that file, and name with `--migrated` any pending migration that has run",
            )
        })
    }

    fn save(&self, context: &RecipeContext<'_>) -> Result<()> {
        let path = Notes::migration_log_path(context.home.store.layout(), &context.root);
        durable::replace_file(&path, &write_json(self)?)
    }
}

impl DataState {
    fn of(snapshot: &WorktreeSnapshot, paths: BTreeSet<TreePath>) -> Self {
        Self {
            digest: snapshot.digest_of(&paths),
            paths,
        }
    }

    fn is_current(&self, context: &RecipeContext<'_>) -> Result<bool> {
        let now = Snapshotter::new(&context.home.store, &context.root)?.snapshot(&self.paths)?;
        Ok(now.digest_of(&self.paths) == self.digest)
    }

    /// Whether an operation after `last`, such as an `undo` of the restore, has changed these
    /// paths.
    fn was_replaced_after(&self, context: &RecipeContext<'_>, last: OperationId) -> Result<bool> {
        let tops: BTreeSet<_> = self
            .paths
            .iter()
            .filter_map(|path| path.names().next())
            .collect();
        let log = OperationLog::new(context.home.store.layout());
        for id in log.ids()?.into_iter().filter(|id| *id > last) {
            for intent in log.get::<Intent>(id)?.targets {
                let touches_data = tops.iter().any(|name| intent.touches(&name.to_string()));
                if intent.root == context.root && touches_data {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// What the log says about a migration that the marker does not list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Logged {
    Never,
    /// The migration was started, and its data is back as it was before.
    TakenBack,
    /// The migration was started, and its changes may still be in the data.
    MayStand,
}

/// Looks up the migration `id`.
pub(super) fn look_up(context: &RecipeContext<'_>, id: &str) -> Result<Logged> {
    let Some(attempt) = MigrationLog::load(context)?.attempts.remove(id) else {
        // The project may have been moved or copied, or upgraded from another home.
        let was_started = StartedMigrations::load(&context.root)?.contains(id);
        return Ok(if was_started {
            Logged::MayStand
        } else {
            Logged::Never
        });
    };
    if attempt.is_running {
        return Ok(Logged::MayStand);
    }
    let Some(before) = attempt.before else {
        return Ok(Logged::MayStand);
    };
    // The program may have gone on writing to the restored data, which is still not migrated.
    if let Some(last) = attempt.restored_at
        && !before.was_replaced_after(context, last)?
    {
        return Ok(Logged::TakenBack);
    }
    Ok(if before.is_current(context)? {
        Logged::TakenBack
    } else {
        Logged::MayStand
    })
}

/// Runs a migration, and logs it before it starts. A dry run only lists the command.
pub(super) fn run(
    context: &RecipeContext<'_>,
    interpreter: &mut Interpreter<'_>,
    migration: &Migration,
    call: &Call,
) -> Result<()> {
    let id = migration.id.as_str();
    let Some(journal) = interpreter.journal.clone() else {
        return interpreter.execute(call).map(drop);
    };
    interpreter.check_cancellation()?;
    interpreter.flush()?;
    let data = journal.record().data;
    let is_data_saved = migration.files_only && linked_data(context, &data).is_none();
    let snapshotter = Snapshotter::new(&context.home.store, &context.root)?;
    let files_before = snapshotter.snapshot_again(&journal.before)?;
    let unsaved_before = snapshotter.unsaved(&journal.before)?;

    let mut log = MigrationLog::load(context)?;
    let before = is_data_saved.then(|| DataState::of(&journal.before, data.clone()));
    log.attempts.insert(
        id.into(),
        Attempt {
            is_running: true,
            before,
            restored_at: None,
        },
    );
    log.save(context)?;
    let mut started = StartedMigrations::load(&context.root)?;
    started.insert(id)?;

    let result = interpreter.execute(call).map(drop);

    let changes = files_before.differences(&snapshotter.snapshot_again(&journal.before)?);
    let is_all_saved = is_data_saved && snapshotter.unsaved(&journal.before)? == unsaved_before;
    let reported_failure = result.as_ref().is_err_and(|error| error.need().is_none());
    if reported_failure && is_all_saved && changes.is_empty() {
        // It says that it failed, and has left no trace, so it has not run.
        log.attempts.remove(id);
        started.remove(id)?;
    } else {
        let mut before = None;
        if is_all_saved && !changes.is_empty() {
            let mut paths = data.clone();
            paths.extend(
                changes
                    .into_iter()
                    .map(|change| change.path)
                    .filter(|path| !is_within(&data, path)),
            );
            before = Some(DataState::of(&journal.before, paths));
        }
        log.attempts.insert(
            id.into(),
            Attempt {
                is_running: false,
                before,
                restored_at: None,
            },
        );
    }
    log.save(context)?;
    result
}

/// Ends the entry of a migration that a crash has cut short. Call this before restoring anything.
pub(super) fn close_interrupted(
    context: &RecipeContext<'_>,
    run: Option<&RunRecord>,
) -> Result<()> {
    let mut log = MigrationLog::load(context)?;
    let Some(attempt) = log.attempts.values_mut().find(|attempt| attempt.is_running) else {
        return Ok(());
    };
    let can_be_taken_back = match (&attempt.before, run) {
        (Some(before), Some(run)) => {
            !before.is_current(context)?
                && run
                    .unsaved_changes(&context.home.store, &context.root)?
                    .is_empty()
        }
        _ => false,
    };
    if !can_be_taken_back {
        attempt.before = None;
    }
    attempt.is_running = false;
    log.save(context)
}

/// Notes which migrations a restore has just taken back.
pub(super) fn note_restored(context: &RecipeContext<'_>) -> Result<()> {
    let mut log = MigrationLog::load(context)?;
    let last = OperationLog::new(context.home.store.layout()).ids()?.pop();
    let mut has_changed = false;
    for attempt in log.attempts.values_mut() {
        if let Some(before) = &attempt.before
            && before.is_current(context)?
        {
            attempt.restored_at = last;
            has_changed = true;
        }
    }
    if has_changed {
        log.save(context)
    } else {
        Ok(())
    }
}

/// Returns a link that some of the declared `data` is beyond, where no snapshot reaches.
pub(super) fn linked_data(
    context: &RecipeContext<'_>,
    data: &BTreeSet<TreePath>,
) -> Option<TreePath> {
    let mut paths = data
        .iter()
        .flat_map(|path| ancestors(path).chain([path.clone()]));
    paths.find(|path| context.root.join(path).is_symlink())
}
