//! Makes a job's changes to a project all or nothing.
//!
//! A skill's commands may change any file, so the work cannot be staged or replayed. In place of
//! that, a snapshot is taken first. The job then ends either in an operation that `undo` can
//! revert, or in a rollback to that snapshot.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::context::RecipeContext;
use super::dry_run::DryRun;
use super::notes::{Notes, Paused, Running};
use super::rollback::{Rollback, has_unsaved_changes, revert_run, roll_back, some_paths};
use crate::deploy::{Deployer, Intent, remove_state};
use crate::folder::STATE_FOLDER;
use crate::home::recovery::recover_under_lock;
use crate::object::{TreeId, TreePath};
use crate::project::{FILE, LOCK, RECIPE_STATE};
use crate::recipe::description::Description;
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::interpreter::Interpreter;
use crate::recipe::journal::{Journal, RunRecord};
use crate::recipe::marker::Marker;
use crate::recipe::record::Records;
use crate::recipe::snapshot::{Scope, Snapshotter};
use crate::recipe::worktree::Worktree;
use crate::store::{HomeLock, OperationId};
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::failpoint::failpoint;
use crate::util::notice::Need;
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// One job's changes to the project. Call [`Self::begin`] before the first change, and then either
/// [`Self::commit`] or [`Self::roll_back`]. If the process dies in between, the notes say so and
/// the next command recovers.
pub(super) struct Transaction<'t> {
    context: &'t RecipeContext<'t>,
    snapshotter: &'t Snapshotter<'t>,
    notes: &'t mut Notes,
    pub(super) journal: Rc<Journal>,
    running: Running,
    /// The waiting upgrade to note if the job succeeds.
    paused: Option<Paused>,
}

/// Adds our own files to `named`, so that a snapshot covers them whatever git ignores.
pub(super) fn with_own_files(mut named: BTreeSet<TreePath>) -> Result<BTreeSet<TreePath>> {
    for name in RECIPE_STATE.into_iter().chain([LOCK]) {
        named.insert(TreePath::parse(name)?);
    }
    Ok(named)
}

impl RecipeContext<'_> {
    /// Runs `work` as the home's only writer, once all new objects are durable. No command runs
    /// meanwhile.
    pub(super) fn with_home<T>(&self, work: impl FnOnce(&Deployer<'_>) -> Result<T>) -> Result<T> {
        let home = self.home;
        let store = &home.store;
        let lock = HomeLock::acquire(store.layout(), home.progress())?;
        let deployer = Deployer {
            store,
            lock: &lock,
            progress: home.progress(),
        };
        recover_under_lock(home, &deployer)?;
        store.catch_up(&lock)?;
        store.publish(&lock)?;
        work(&deployer)
    }

    /// Keeps our records out of git, and removes the state folder where it holds none.
    pub(super) fn tidy_state_folder(&self, root: &RealPath) -> Result<()> {
        let state = root.join(STATE_FOLDER);
        if state.exists() && !root.join(FILE).exists() {
            remove_state(root, self.home.progress())?;
        }
        if RECIPE_STATE.iter().any(|name| root.join(name).exists())
            && !state.join(".gitignore").exists()
        {
            fs_err::write(state.join(".gitignore"), "*\n")?;
        }
        Ok(())
    }
}

impl<'t> Transaction<'t> {
    /// Takes the snapshot, starts the journal, and notes that the job is running.
    pub(super) fn begin(
        context: &'t RecipeContext<'t>,
        snapshotter: &'t Snapshotter<'t>,
        notes: &'t mut Notes,
        message: &str,
        dry_run: &DryRun,
    ) -> Result<Self> {
        let store = &context.home.store;
        let _task = Task::begin(context.home.progress(), "Taking a snapshot", None);
        let mut data = dry_run.data.clone();
        let mut unsaved = None;
        let before = if dry_run.transcript.commands.is_empty() {
            snapshotter.snapshot(&with_own_files(
                dry_run.named.union(&data).cloned().collect(),
            )?)?
        } else {
            // A command may change any file, so the snapshot takes in all that it can.
            let tree = Worktree::open(&context.root)?;
            data.extend(Description::of(&tree).unwrap_or_default().data()?);
            let named = with_own_files(dry_run.named.union(&data).cloned().collect())?;
            let mut snapshot = snapshotter.snapshot_with_small_ignored(&named)?;
            snapshot.metadata.live_data = data.difference(&dry_run.data).cloned().collect();
            unsaved = Some(snapshotter.unsaved(&snapshot)?);
            snapshot
        };
        let (snapshot, _) = before.store(store, &context.root)?;

        store.layout().create_private(&store.layout().recipes())?;
        let record = RunRecord::new(snapshot, context.head(), data, unsaved);
        let path = Notes::journal_path(store.layout(), &context.root);
        let journal = Rc::new(Journal::create(path, before, record)?);
        let running = Running {
            message: message.into(),
            snapshot,
            heads: None,
        };
        notes.running = Some(running.clone());
        context.with_home(|_| notes.save(store.layout()))?;
        Ok(Self {
            context,
            snapshotter,
            paused: notes.paused.clone(),
            notes,
            journal,
            running,
        })
    }

    /// Leaves an upgrade open, with this snapshot to go back to.
    pub(super) fn pause(&mut self, marker: Marker, uncommitted: BTreeSet<TreePath>) {
        self.paused = Some(Paused {
            snapshot: self.running.snapshot,
            marker,
            uncommitted,
        });
    }

    /// Ends an upgrade by taking `tip` into git's `HEAD`. The work tree must be final.
    pub(super) fn take_in(
        &mut self,
        checkout: &Checkout,
        tip: &Tip,
        uncommitted: &BTreeSet<TreePath>,
    ) -> Result<()> {
        let head = checkout.head()?;
        let merged = checkout.merged(&head, tip, uncommitted)?;
        require_nothing_staged(checkout, &merged)?;
        self.running.heads = Some(Diff::new(head.clone(), merged.clone()));
        self.notes.running = Some(self.running.clone());
        self.paused = None;
        self.notes.save(self.context.home.store.layout())?;
        checkout.advance(&head, &merged, Some(tip))
    }

    /// Records the changes as an operation, and marks the job as over. Returns `None` if nothing
    /// has changed.
    pub(super) fn commit(&mut self, records: &Records) -> Result<Option<OperationId>> {
        let Self {
            context,
            journal,
            running,
            ..
        } = self;
        failpoint("recipe-commit")?;
        context.tidy_state_folder(&context.root)?;
        let changes = self
            .snapshotter
            .changes_since(&journal.before, &Scope::Everything)?;
        let intent = Intent::of_files(&context.root, changes);
        let trees: Vec<TreeId> = records
            .skills
            .values()
            .map(|record| record.tree)
            .chain([running.snapshot])
            .collect();
        let mut notes = self.notes.clone();
        notes.running = None;
        notes.paused = self.paused.clone();
        notes.kept = records.stored().collect();
        let operation = context.with_home(|deployer| {
            let operation = deployer.record(&running.message, intent, trees)?;
            notes.save(deployer.store.layout())?;
            Ok(operation)
        })?;
        notes.remove_journal(context.home.store.layout());
        *self.notes = notes;
        Ok(operation)
    }

    /// Restores the project after `interpreter` has failed with `cause`.
    pub(super) fn roll_back(
        &mut self,
        interpreter: &mut Interpreter<'_>,
        cause: &Error,
    ) -> Result<Rollback> {
        self.restore_and_build(interpreter).map_err(|error| {
            let message = format!("{cause}; and then the project could not be restored: {error}");
            Error::new(
                error.kind(),
                message,
                "mend that, then run `skillstow recipe upgrade --abort`, which restores it",
            )
        })
    }

    /// A snapshot holds no build and no dependency folder, so those are made again from the restored
    /// files. That may change those files too, so they are restored once more at the end.
    fn restore_and_build(&mut self, interpreter: &mut Interpreter<'_>) -> Result<Rollback> {
        let scope = Scope::Everything;
        if interpreter.builds.is_empty() || !has_unsaved_changes(self.context, &self.running)? {
            return roll_back(self.context, self.notes, &self.running, &scope);
        }
        let operation = revert_run(self.context, &self.running, &scope)?;
        let has_built_again = interpreter.build_again();
        let mut rollback = roll_back(self.context, self.notes, &self.running, &scope)?;
        rollback.operation = operation.or(rollback.operation);
        rollback.has_built_again = has_built_again;
        Ok(rollback)
    }
}

/// Fails, as `git pull` does, if taking in `commit` would overwrite a change in git's index.
pub(super) fn require_nothing_staged(checkout: &Checkout, commit: &str) -> Result<()> {
    let head = checkout.head()?;
    let Some(base) = checkout.common_commit(&head, commit) else {
        return Ok(());
    };
    let incoming = checkout.changed(&base, Some(commit))?;
    let staged = checkout.staged_in_the_way(Diff::new(&head, commit), &incoming)?;
    if staged.is_empty() {
        return Ok(());
    }
    let message = format!(
        "upstream has changed {}, where git's index has staged changes that would be lost; commit \
         those first",
        some_paths(&staged)
    );
    Err(Error::refused(
        Need::manual(Code::Staged, message),
        "commit those changes",
    ))
}
