//! All or nothing, for work that commands take part in and that no journal can therefore replay: a
//! snapshot first, and then either an operation that `undo` can revert, or that very reverting at once.

use std::collections::BTreeSet;

use super::Context;
use super::notes::{Notes, Paused, Running};
use crate::base::error::{Error, Result};
use crate::base::failpoint::failpoint;
use crate::base::notice::Warning;
use crate::base::path::RealPath;
use crate::base::progress::Task;
use crate::deploy::{Deployer, Intent, remove_state};
use crate::folder::STATE_FOLDER;
use crate::object::{TreeId, TreePath};
use crate::project::{FILE, LOCK, RECIPE_STATE};
use crate::recipe::git::{Checkout, Tip};
use crate::recipe::record::Records;
use crate::recipe::run::ROOT_VARIABLE;
use crate::recipe::snapshot::{Survey, Surveyor};
use crate::recipe::upstream::Marker;
use crate::store::{HomeLock, OperationId};
use crate::system::process::kill_strays;

pub(super) struct Transaction<'t> {
    context: &'t Context<'t>,
    surveyor: &'t Surveyor<'t>,
    notes: &'t mut Notes,
    before: Survey,
    running: Running,
    /// What is to be noted if it succeeds.
    paused: Option<Paused>,
}

impl Context<'_> {
    /// Runs `work` as the home's only writer, once all new objects are durable. No command runs meanwhile.
    pub(super) fn with_home<T>(&self, work: impl FnOnce(&Deployer<'_>) -> Result<T>) -> Result<T> {
        let (home, store) = (self.home, &self.home.store);
        let lock = HomeLock::acquire(store.layout(), home.progress())?;
        let deployer = Deployer { store, lock: &lock, progress: home.progress() };
        home.recover_under(&deployer)?;
        store.catch_up(&lock)?;
        store.publish(&lock)?;
        work(&deployer)
    }

    /// Our own files are covered whatever git ignores.
    pub(super) fn survey(
        &self,
        surveyor: &Surveyor<'_>,
        named: &BTreeSet<TreePath>,
    ) -> Result<Survey> {
        let own = RECIPE_STATE
            .into_iter()
            .chain([LOCK])
            .map(TreePath::parse)
            .collect::<Result<BTreeSet<_>>>()?;
        surveyor.survey(&(named | &own))
    }

    /// Keeps our records out of git, and leaves no trace where there are none.
    pub(super) fn tidy(&self, root: &RealPath) -> Result<()> {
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

    /// Restores the project if a command has died in it. The project must be locked.
    pub(super) fn recover(&self) -> Result<Option<Warning>> {
        let mut notes = self.notes()?;
        let Some(running) = notes.running.clone() else { return Ok(None) };
        // Its command may have outlived it, and would write after the restore.
        kill_strays(&format!("{ROOT_VARIABLE}={}", self.root.display()));
        let operation = self.roll_back(&mut notes, &running)?;
        let kept = operation
            .map(|id| format!("; `skillstow undo {id}` brings back what that displaced"))
            .unwrap_or_default();
        Ok(Some(Warning {
            code: "recovered",
            message: format!(
                "“{}” was interrupted, so the project has been restored{kept}",
                running.message
            ),
        }))
    }

    fn roll_back(&self, notes: &mut Notes, running: &Running) -> Result<Option<OperationId>> {
        if let Some([before, after]) = &running.heads {
            let checkout = self.whole_repository()?;
            if [before, after].contains(&&checkout.head()?) {
                checkout.advance(after, before, None)?;
            }
        }
        let operation = self.restore(
            running.snapshot,
            &format!("Restore the project after “{}”", running.message),
        )?;
        notes.running = None;
        notes.save(self.home.store.layout()).map(|()| operation)
    }
}

impl<'t> Transaction<'t> {
    pub(super) fn begin(
        context: &'t Context<'t>,
        surveyor: &'t Surveyor<'t>,
        notes: &'t mut Notes,
        message: &str,
        named: &BTreeSet<TreePath>,
    ) -> Result<Self> {
        let (store, _task) =
            (&context.home.store, Task::begin(context.home.progress(), "Taking a snapshot", None));
        let before = context.survey(surveyor, named)?;
        let running = Running {
            message: message.into(),
            snapshot: before.store(store, &context.root)?.0,
            heads: None,
        };
        notes.running = Some(running.clone());
        context.with_home(|_| notes.save(store.layout()))?;
        Ok(Self { context, surveyor, paused: notes.paused.clone(), notes, before, running })
    }

    /// Leaves an upgrade open, with this snapshot to go back to.
    pub(super) fn pause(&mut self, marker: Marker, uncommitted: BTreeSet<TreePath>) {
        self.paused = Some(Paused { snapshot: self.running.snapshot, marker, uncommitted });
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
        self.running.heads = Some([head.clone(), merged.clone()]);
        (self.notes.running, self.paused) = (Some(self.running.clone()), None);
        self.notes.save(self.context.home.store.layout())?;
        checkout.advance(&head, &merged, Some(tip))
    }

    pub(super) fn commit(&mut self, records: &Records) -> Result<Option<OperationId>> {
        let Self { context, before, running, .. } = self;
        failpoint("recipe-commit")?;
        context.tidy(&context.root)?;
        let intent = Intent::of_files(&context.root, self.surveyor.changes_since(before)?);
        let trees: Vec<TreeId> =
            records.skills.values().map(|record| record.tree).chain([running.snapshot]).collect();
        let mut notes = self.notes.clone();
        (notes.running, notes.paused, notes.kept) =
            (None, self.paused.clone(), records.stored().collect());
        let operation = context.with_home(|deployer| {
            let operation = deployer.record(&running.message, intent, trees)?;
            notes.save(deployer.store.layout()).map(|()| operation)
        })?;
        *self.notes = notes;
        Ok(operation)
    }

    pub(super) fn roll_back(&mut self, cause: &Error) -> Result<Option<OperationId>> {
        self.context.roll_back(self.notes, &self.running).map_err(|error| {
            let message = format!("{cause}; and then the project could not be restored: {error}");
            Error::new(
                error.kind(),
                message,
                "mend that, then run `skillstow recipe upgrade --abort`, which restores it",
            )
        })
    }
}
