//! Recovers from a recipe command that was killed.
//!
//! Days of other work may lie between the crash and the recovery. So only what the run is known to
//! have written is reverted without asking, and a person decides about what it may have written.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::context::{RecipeContext, recipe_root};
use super::dry_run::{DryRun, reverting};
use super::job::{Job, Run};
use super::notes::{Notes, Running};
use super::rollback::{Rollback, roll_back, some_paths};
use crate::folder::STATE_FOLDER;
use crate::home::Home;
use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::platform::other_processes::kill_strays;
use crate::recipe::directive::Purpose;
use crate::recipe::journal::RunRecord;
use crate::recipe::paths::is_within;
use crate::recipe::run::ROOT_VARIABLE;
use crate::recipe::skill::RecipeSkill;
use crate::recipe::snapshot::{Difference, Scope, Snapshotter, WorktreeSnapshot};
use crate::recipe::worktree::UNFINISHED;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Warning};
use crate::util::path::RealPath;
use crate::util::text::one_line;

/// A project in which a recipe command has begun and not ended.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct UnfinishedRecipe {
    /// The project's folder.
    pub(crate) path: RealPath,
    /// What is unfinished there, and what to do about it.
    pub(crate) message: String,
    #[serde(skip)]
    pub(crate) need: Need,
}

/// What to do with the files that either the interrupted run or a person may have changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnclearChanges {
    /// Stop for a decision if there are any.
    Ask,
    Keep,
    Revert,
}

/// A run that has died, and who has changed which file since its snapshot.
pub(crate) struct Interrupted {
    running: Running,
    record: Option<RunRecord>,
    differences: Vec<Difference>,
    /// The files that are exactly as the run left them.
    own: BTreeSet<TreePath>,
    /// The declared data that a migration was working on.
    half_migrated: BTreeSet<TreePath>,
    /// The files that the run may have changed, and a person may have too.
    unclear: BTreeSet<TreePath>,
}

/// Lists the unfinished recipe commands in all of this home's projects.
pub(crate) fn unfinished_recipes(home: &Home) -> Result<Vec<UnfinishedRecipe>> {
    let mut found = Vec::new();
    for notes in Notes::all(home.store.layout())?.into_iter().flatten() {
        let path = notes.root.clone();
        // A recipe's own commands may run `status` or `doctor`.
        let is_ours = home.environment.variable(ROOT_VARIABLE) == Some(path.as_os_str());
        if is_ours || !path.exists() {
            continue;
        }
        let Some(mut need) = notes.unfinished() else {
            continue;
        };
        let command = if notes.running.is_some() {
            "`skillstow recipe upgrade --abort`"
        } else {
            "`skillstow recipe upgrade --continue`"
        };
        let what = format!("in `{path}`, {}", need.message);
        let message = format!("{what}; run {command} there");
        if recipe_root(home)?.as_ref() == Some(&path) {
            need.message = what;
        } else {
            need = Need::manual(need.code, &message);
        }
        found.push(UnfinishedRecipe {
            path,
            message,
            need,
        });
    }
    Ok(found)
}

/// Reverts an interrupted run if that needs no decision. The project must be locked.
pub(crate) fn recover(context: &RecipeContext<'_>) -> Result<Option<Warning>> {
    let mut notes = context.notes()?;
    if notes.running.is_none() {
        return Ok(None);
    }
    stop_leftover_commands(context);
    let Some(interrupted) = Interrupted::find(context)? else {
        return Ok(None);
    };
    interrupted.require_no_decision()?;
    let scope = Scope::Only(interrupted.own.clone());
    let rollback = roll_back(context, &mut notes, &interrupted.running, &scope)?;
    Ok(Some(interrupted.report(&rollback)))
}

/// Kills the commands that have outlived their run, which would go on writing after the recovery.
pub(super) fn stop_leftover_commands(context: &RecipeContext<'_>) {
    kill_strays(&format!("{ROOT_VARIABLE}={}", context.root.with_slashes()));
}

impl Interrupted {
    /// Compares the project with the snapshot and the journal of its unfinished run, if it has one.
    pub(crate) fn find(context: &RecipeContext<'_>) -> Result<Option<Self>> {
        let store = &context.home.store;
        let Some(running) = context.notes()?.running else {
            return Ok(None);
        };
        let record = RunRecord::load(
            &Notes::journal_path(store.layout(), &context.root),
            running.snapshot,
        );
        let before = WorktreeSnapshot::load(store, running.snapshot)?;
        let mut interrupted = Self {
            running,
            record,
            differences: Snapshotter::new(store, &context.root)?
                .compare(&before)?
                .restorable,
            own: BTreeSet::new(),
            half_migrated: BTreeSet::new(),
            unclear: BTreeSet::new(),
        };
        let committed = interrupted.committed_since(context)?;
        interrupted.attribute_changes(&committed);
        interrupted.keep_data_whole(&committed);
        Ok(Some(interrupted))
    }

    /// Returns the files that commits have changed since the crash, and that are still as
    /// committed.
    fn committed_since(&self, context: &RecipeContext<'_>) -> Result<BTreeSet<TreePath>> {
        let before = self.record.as_ref().and_then(|record| record.head.as_ref());
        let (Some(checkout), Some(before), Some(head)) =
            (context.repository(), before, context.head())
        else {
            return Ok(BTreeSet::new());
        };
        let is_own_move = self
            .running
            .heads
            .as_ref()
            .is_some_and(|heads| heads.after == head);
        if *before == head || is_own_move || checkout.commit(before).is_none() {
            return Ok(BTreeSet::new());
        }
        let mut paths = BTreeSet::new();
        let committed = checkout.changed(before, Some(&head))?;
        let uncommitted = checkout.changed(&head, None)?;
        for path in committed.difference(&uncommitted) {
            if let Ok(in_project) = checkout.root().join(path).strip_prefix(&context.root) {
                paths.insert(TreePath::parse(in_project.as_os_str().as_encoded_bytes())?);
            }
        }
        Ok(paths)
    }

    /// Sorts the changed files into `own` and `unclear`. Any other is later work.
    fn attribute_changes(&mut self, committed: &BTreeSet<TreePath>) {
        let is_all_journalled = self
            .record
            .as_ref()
            .is_some_and(|record| record.command.is_none());
        for Difference {
            path, after: now, ..
        } in &self.differences
        {
            let written = self
                .record
                .as_ref()
                .and_then(|record| record.written.get(path));
            let is_as_written =
                written.is_some_and(|contents| contents.contains(&now.map(|item| item.node)));
            let is_bookkeeping =
                path.as_ref().starts_with(STATE_FOLDER) || path.as_ref().ends_with(UNFINISHED);
            if is_bookkeeping || (is_as_written && !committed.contains(path)) {
                self.own.insert(path.clone());
            } else if written.is_some() || (!is_all_journalled && !committed.contains(path)) {
                self.unclear.insert(path.clone());
            }
        }
    }

    /// Makes the declared data go back whole or not at all, since its files depend on each other.
    fn keep_data_whole(&mut self, committed: &BTreeSet<TreePath>) {
        let Some(record) = &self.record else { return };
        let changed = self.differences.iter().map(|change| &change.path);
        let data: BTreeSet<_> = changed
            .filter(|path| is_within(&record.data, path))
            .cloned()
            .collect();
        let is_later_work = data.is_disjoint(&self.own) && data.is_disjoint(&self.unclear);
        if is_later_work || data.is_subset(&self.own) {
            return;
        }
        self.own.retain(|path| !data.contains(path));
        self.unclear.retain(|path| !data.contains(path));
        let purpose = record.command.as_ref().map(|command| command.purpose);
        if purpose == Some(Purpose::Migration) && committed.is_empty() {
            self.half_migrated = data;
        } else {
            self.unclear.extend(data);
        }
    }

    /// Fails unless all that is to be reverted is known to be the run's own work.
    pub(super) fn require_no_decision(&self) -> Result<()> {
        if self.unclear.is_empty() && self.half_migrated.is_empty() {
            return Ok(());
        }
        let message = format!(
            "nothing was done: {}, and {} may hold later work too, so taking it back needs a plan",
            self.how_it_ended(),
            some_paths(self.half_migrated.iter().chain(&self.unclear))
        );
        let need = Need::run(Code::Unfinished, message, &["recipe", "upgrade", "--abort"]);
        Err(Error::refused(need, "take that run back first"))
    }

    fn how_it_ended(&self) -> String {
        let message = &self.running.message;
        match self
            .record
            .as_ref()
            .and_then(|record| record.command.as_ref())
        {
            Some(command) => {
                format!(
                    "“{message}” was interrupted while `{}` ran",
                    one_line(&command.text, 60)
                )
            }
            None => format!("“{message}” was interrupted"),
        }
    }

    fn report(&self, rollback: &Rollback) -> Warning {
        let mut message = format!(
            "{}, so what it is known to have changed has been restored{}",
            self.how_it_ended(),
            rollback.exceptions()
        );
        if let Some(id) = rollback.operation {
            message += &format!("; `skillstow undo {id}` brings back what that displaced");
        }
        Warning::new(Code::Recovered, message)
    }

    fn paths_to_revert(&self, unclear: UnclearChanges) -> BTreeSet<TreePath> {
        let mut paths: BTreeSet<_> = self.own.union(&self.half_migrated).cloned().collect();
        if unclear != UnclearChanges::Keep {
            paths.extend(self.unclear.iter().cloned());
        }
        paths
    }
}

/// The job of `recipe upgrade --abort` in a project with an interrupted run.
pub(crate) struct Recover {
    pub(super) unclear: UnclearChanges,
}

impl Job for Recover {
    fn message(&self) -> String {
        "Take back the interrupted command".into()
    }

    fn skills(&self) -> Vec<&RecipeSkill> {
        Vec::new()
    }

    fn is_recovery(&self) -> bool {
        true
    }

    fn dry_run(&self, context: &RecipeContext<'_>) -> Result<DryRun> {
        let Some(interrupted) = Interrupted::find(context)? else {
            return Ok(DryRun::default());
        };
        let paths = interrupted.paths_to_revert(self.unclear);
        let mut differences = interrupted.differences.clone();
        differences.retain(|change| paths.contains(&change.path));
        let mut dry_run = reverting(interrupted.running.snapshot, differences);

        let notices = &mut dry_run.transcript.notices;
        if !interrupted.half_migrated.is_empty() {
            notices.warn(
                Code::HalfMigrated,
                "a migration was cut short, so the data goes back to before it, with anything \
                 that was written to it since",
            );
        }
        if self.unclear == UnclearChanges::Ask && !interrupted.unclear.is_empty() {
            let message = format!(
                "{}, and the changes to {} may be its own or later work; `--keep-changes` leaves \
                 those as they are, and `--force` reverts them too",
                interrupted.how_it_ended(),
                some_paths(&interrupted.unclear)
            );
            notices.stop(Need::manual(Code::UnclearChanges, message));
        }
        Ok(dry_run)
    }

    fn perform(&self, run: &mut Run<'_>) -> Result<()> {
        let Some(interrupted) = Interrupted::find(run.context)? else {
            return Ok(());
        };
        let snapshot = interrupted.running.snapshot;
        let keeps_some = self.unclear == UnclearChanges::Keep && !interrupted.unclear.is_empty();
        if keeps_some {
            run.notes.keep_snapshot(snapshot);
        }
        // Only what the plan showed is reverted, even if more has changed since.
        let scope = Scope::Only(run.dry_run.named.clone());
        let rollback = roll_back(run.context, &mut run.notes, &interrupted.running, &scope)?;
        run.outcome.warnings.push(interrupted.report(&rollback));
        if keeps_some {
            let message = format!(
                "left as they are: {}; the snapshot {snapshot:.12} has the project as it was \
                 before",
                some_paths(&interrupted.unclear)
            );
            run.outcome.warnings.push(Warning::new(Code::Left, message));
        }
        run.outcome.operation = rollback.operation;
        run.outcome.applied = true;
        Ok(())
    }
}
