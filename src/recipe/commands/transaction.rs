//! All or nothing, for work that commands take part in and that no journal can therefore replay: a
//! snapshot first, and then either an operation that `undo` can revert, or that very reverting at once.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::RecipeContext;
use super::notes::{Notes, Paused, Running};
use super::plan::DryRun;
use super::rollback::{Rollback, roll_back};
use super::upgrade::require_nothing_staged;
use crate::deploy::{Deployer, Intent, remove_state};
use crate::folder::STATE_FOLDER;
use crate::home::recovery::recover_under_lock;
use crate::object::{TreeId, TreePath};
use crate::project::{FILE, LOCK, RECIPE_STATE};
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::journal::{Journal, RunRecord};
use crate::recipe::record::Records;
use crate::recipe::snapshot::{Scope, Snapshotter};
use crate::recipe::upstream::{Description, Marker};
use crate::recipe::worktree::Worktree;
use crate::store::{HomeLock, OperationId};
use crate::util::error::{Error, Result};
use crate::util::failpoint::failpoint;
use crate::util::path::RealPath;
use crate::util::progress::Task;

pub(crate) struct Transaction<'t> {
    context: &'t RecipeContext<'t>,
    surveyor: &'t Snapshotter<'t>,
    notes: &'t mut Notes,
    pub(crate) journal: Rc<Journal>,
    running: Running,
    /// What is to be noted if it succeeds.
    paused: Option<Paused>,
}

/// Adds our own files to `named`, so that a snapshot covers them whatever git ignores.
pub(crate) fn with_own_files(mut named: BTreeSet<TreePath>) -> Result<BTreeSet<TreePath>> {
    for name in RECIPE_STATE.into_iter().chain([LOCK]) {
        named.insert(TreePath::parse(name)?);
    }
    Ok(named)
}

impl RecipeContext<'_> {
    /// Runs `work` as the home's only writer, once all new objects are durable. No command runs meanwhile.
    pub(crate) fn with_home<T>(&self, work: impl FnOnce(&Deployer<'_>) -> Result<T>) -> Result<T> {
        let (home, store) = (self.home, &self.home.store);
        let lock = HomeLock::acquire(store.layout(), home.progress())?;
        let deployer = Deployer { store, lock: &lock, progress: home.progress() };
        recover_under_lock(home, &deployer)?;
        store.catch_up(&lock)?;
        store.publish(&lock)?;
        work(&deployer)
    }

    /// Keeps our records out of git, and leaves no trace where there are none.
    pub(crate) fn tidy(&self, root: &RealPath) -> Result<()> {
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
    pub(crate) fn begin(
        context: &'t RecipeContext<'t>,
        surveyor: &'t Snapshotter<'t>,
        notes: &'t mut Notes,
        message: &str,
        rehearsal: &DryRun,
    ) -> Result<Self> {
        let store = &context.home.store;
        let _task = Task::begin(context.home.progress(), "Taking a snapshot", None);
        let mut data = rehearsal.data.clone();
        let mut unsaved = None;
        let before = if rehearsal.transcript.commands.is_empty() {
            surveyor.survey(&with_own_files(&rehearsal.named | &data)?)?
        } else {
            // A command may change any file, so the snapshot takes in all that it can.
            let tree = Worktree::open(&context.root)?;
            data.extend(Description::of(&tree).unwrap_or_default().data()?);
            let named = with_own_files(&rehearsal.named | &data)?;
            let mut survey = surveyor.survey_with_small_ignored(&named)?;
            survey.about.live_data = &data - &rehearsal.data;
            unsaved = Some(surveyor.unsaved(&survey)?);
            survey
        };
        let (snapshot, _) = before.store(store, &context.root)?;

        store.layout().create_private(&store.layout().recipes())?;
        let record = RunRecord::new(snapshot, context.head(), data, unsaved);
        let path = Notes::journal_path(store.layout(), &context.root);
        let journal = Rc::new(Journal::create(path, before, record)?);
        let running = Running { message: message.into(), snapshot, heads: None };
        notes.running = Some(running.clone());
        context.with_home(|_| notes.save(store.layout()))?;
        Ok(Self { context, surveyor, paused: notes.paused.clone(), notes, journal, running })
    }

    /// Leaves an upgrade open, with this snapshot to go back to.
    pub(crate) fn pause(&mut self, marker: Marker, uncommitted: BTreeSet<TreePath>) {
        self.paused = Some(Paused { snapshot: self.running.snapshot, marker, uncommitted });
    }

    /// Ends an upgrade by taking `tip` into git's `HEAD`. The work tree must be final.
    pub(crate) fn take_in(
        &mut self,
        checkout: &Checkout,
        tip: &Tip,
        uncommitted: &BTreeSet<TreePath>,
    ) -> Result<()> {
        let head = checkout.head()?;
        let merged = checkout.merged(&head, tip, uncommitted)?;
        require_nothing_staged(checkout, &merged)?;
        self.running.heads = Some([head.clone(), merged.clone()]);
        (self.notes.running, self.paused) = (Some(self.running.clone()), None);
        self.notes.save(self.context.home.store.layout())?;
        checkout.advance(&head, &merged, Some(tip))
    }

    pub(crate) fn commit(&mut self, records: &Records) -> Result<Option<OperationId>> {
        let Self { context, journal, running, .. } = self;
        failpoint("recipe-commit")?;
        context.tidy(&context.root)?;
        let changes = self.surveyor.changes_since(&journal.before, &Scope::Everything)?;
        let intent = Intent::of_files(&context.root, changes);
        let trees: Vec<TreeId> =
            records.skills.values().map(|record| record.tree).chain([running.snapshot]).collect();
        let mut notes = self.notes.clone();
        (notes.running, notes.paused, notes.kept) =
            (None, self.paused.clone(), records.stored().collect());
        let operation = context.with_home(|deployer| {
            let operation = deployer.record(&running.message, intent, trees)?;
            notes.save(deployer.store.layout()).map(|()| operation)
        })?;
        notes.remove_journal(context.home.store.layout());
        *self.notes = notes;
        Ok(operation)
    }

    pub(crate) fn roll_back(&mut self, cause: &Error) -> Result<Rollback> {
        roll_back(self.context, self.notes, &self.running, &Scope::Everything).map_err(|error| {
            let message = format!("{cause}; and then the project could not be restored: {error}");
            Error::new(
                error.kind(),
                message,
                "mend that, then run `skillstow recipe upgrade --abort`, which restores it",
            )
        })
    }
}
