//! Applies plans, so that head and all targets move together at one durable journal record.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tracing::debug;

use super::execute::{is_armed, needs_recovery};
use super::intent::Intent;
use super::locked_dir::LockedDir;
use super::plan::{DirPlan, SkipReason, Skipped};
use super::prepare::{DirWork, stage_all, sync_all};
use super::receipt::Receipt;
use super::rescue::{EntryOrigin, rescue};
use super::swap::Attempt;
use crate::catalog::Settings;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::platform::memory;
use crate::store::{HomeLock, Operation, OperationId, OperationLog, Store, forget_cached_frames};
use crate::util::diff::Diff;
use crate::util::document::Versioned as _;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;
use crate::util::progress::{Progress, Task};

/// Carries out plans under the home's lock.
///
/// Call [`Deployer::recover`] first and then [`Deployer::lock_dirs`]. If the locks
/// [`LockedDirs::cover`] the plans, [`Deployer::apply`] them; otherwise plan again.
pub(crate) struct Deployer<'a> {
    pub(crate) store: &'a Store,
    pub(crate) lock: &'a HomeLock,
    pub(crate) progress: &'a dyn Progress,
}

/// The catalog's part in an operation.
pub(crate) struct Commit {
    pub(crate) message: String,
    pub(crate) time: Timestamp,
    pub(crate) head_before: Option<SnapshotId>,
    pub(crate) head_after: Option<SnapshotId>,
    /// Trees that a project's lock needs, and that no snapshot names.
    pub(crate) trees: Vec<TreeId>,
    /// The local settings before and after, if they change.
    pub(crate) settings: Option<Diff<serde_json::Value>>,
}

/// The folders of some plans, locked in order of real path so that two homes cannot deadlock.
pub(crate) struct LockedDirs {
    dirs: Vec<(RealPath, Result<LockedDir>)>,
    /// What was left undone of other writers' interrupted work there.
    pub(crate) inherited: Vec<Skipped>,
    /// Whether there was such work. In a folder without a receipt, nothing else shows it.
    pub(crate) has_recovered: bool,
}

impl LockedDirs {
    /// Whether each of `plans` has its folder locked, and was made against the receipt now there.
    pub(crate) fn cover(&self, plans: &[DirPlan]) -> bool {
        plans.iter().filter(|plan| !plan.is_empty()).all(|plan| {
            self.dir(&plan.root).is_some_and(|dir| {
                dir.is_err()
                    || Receipt::digest(&plan.root).is_ok_and(|now| now == plan.receipt_digest)
            })
        })
    }

    fn dir(&self, root: &RealPath) -> Option<&Result<LockedDir>> {
        self.dirs
            .iter()
            .find(|(locked, _)| locked == root)
            .map(|(_, dir)| dir)
    }
}

impl Deployer<'_> {
    pub(super) fn log(&self) -> OperationLog {
        OperationLog::new(self.store.layout())
    }

    /// Writes an operation's settings and head. The settings go first, so that no reader finds a
    /// snapshot that names a slot without a path.
    pub(super) fn advance_home<T>(&self, operation: &Operation<T>) -> Result<()> {
        if let Some(sides) = &operation.settings {
            let [before, after]: [Settings; 2] = serde_json::from_value(sides.clone().into())
                .map_err(|error| Error::damaged_by("the journal", error))?;
            Settings::change(self.store.layout(), self.lock, Diff::new(&before, &after))?;
        }
        if operation.head_after != operation.head_before
            && let Some(head) = operation.head_after
        {
            self.store.set_head(self.lock, head)?;
        }
        Ok(())
    }

    /// Locks each folder that `plans` would change, and finishes any interrupted work there. A
    /// folder that cannot be locked costs only its own steps.
    pub(crate) fn lock_dirs(&self, plans: &[DirPlan]) -> LockedDirs {
        let roots: BTreeSet<_> = plans
            .iter()
            .filter(|plan| !plan.is_empty())
            .map(|plan| &plan.root)
            .collect();
        let mut locked = LockedDirs {
            dirs: Vec::new(),
            inherited: Vec::new(),
            has_recovered: false,
        };
        for root in roots {
            let dir = LockedDir::lock(root, self.progress).and_then(|dir| {
                locked.has_recovered |= needs_recovery(root);
                locked.inherited.extend(dir.recover(self.store, None)?);
                Ok(dir)
            });
            locked.dirs.push((root.clone(), dir));
        }
        locked
    }

    /// Carries out `commit` and `plans` as one operation. Returns its id, unless there turned out
    /// to be nothing to do, and the steps that were skipped.
    pub(crate) fn apply(
        &self,
        commit: Commit,
        plans: &[DirPlan],
        dirs: &LockedDirs,
    ) -> Result<(Option<OperationId>, Vec<Skipped>)> {
        let mut skipped = Vec::new();
        let mut works = Vec::new();
        let committed = self
            .prepare(&commit, plans, dirs, &mut works, &mut skipped)
            .and_then(|()| self.commit(commit, &works));
        let operation = match committed {
            Ok(Some(operation)) => operation,
            // An error may come after the journal got its name, and then the stages are needed.
            Err(error) if self.log().has_unfinished() => {
                return Err(unfinished("the change", error));
            }
            uncommitted => {
                for work in works {
                    work.stage.abandon();
                }
                uncommitted?;
                return Ok((None, skipped));
            }
        };
        skipped.extend(
            self.finish(&operation, works)
                .map_err(|error| unfinished("the change", error))?,
        );
        Ok((Some(operation.id), skipped))
    }

    /// Logs work that is done already, so that `undo` can revert it. What it displaced must be
    /// stored.
    pub(crate) fn record(
        &self,
        message: &str,
        intent: Intent,
        trees: Vec<TreeId>,
    ) -> Result<Option<OperationId>> {
        if intent.steps.is_empty() {
            return Ok(None);
        }
        let id = self.log().next_id(self.lock)?;
        let head = self.store.load_head()?;
        let operation = Operation {
            version: Operation::<()>::VERSION,
            id,
            time: Timestamp::now(),
            message: message.into(),
            head_before: head,
            head_after: head,
            targets: vec![intent],
            trees,
            settings: None,
        };
        self.log().append(self.lock, &operation)?;
        Ok(Some(id))
    }

    /// Does all that comes before the commit. Each stage is added to `works` as it is made, so that
    /// the caller can remove them after an error.
    fn prepare<'s>(
        &self,
        commit: &Commit,
        plans: &[DirPlan],
        dirs: &'s LockedDirs,
        works: &mut Vec<DirWork<'s>>,
        skipped: &mut Vec<Skipped>,
    ) -> Result<()> {
        let origin = EntryOrigin {
            snapshot: commit.head_after,
            time: commit.time,
        };
        let saving = Task::begin(self.progress, "Saving what will be replaced", None);
        for plan in plans.iter().filter(|plan| !plan.is_empty()) {
            let Some(dir) = dirs.dir(&plan.root) else {
                continue;
            };
            debug!(folder = %plan.root, steps = plan.steps.len(), "saving what will be displaced");
            let staged = match dir {
                Ok(dir) => match rescue(self.store, dir, plan, origin, skipped) {
                    // This is the one write here that goes to the home's own disk.
                    Err(error) if error.is_disk_fault() => return Err(error),
                    rescued => rescued.and_then(|intent| DirWork::stage(dir, intent)),
                },
                Err(error) => Err(error.clone()),
            };
            match staged {
                Ok(work) => works.push(work),
                Err(error) if error.is_disk_fault() && !plan.is_target() => return Err(error),
                Err(error) => skipped.push(skip_folder(&plan.root, error)),
            }
        }
        // Publishing frees the memory of the pack's index, so it comes before staging.
        self.store.publish(self.lock)?;
        let skill_count = plans.iter().map(|plan| plan.steps.len()).max().unwrap_or(0);
        memory::release_after(skill_count);
        drop(saving);
        stage_all(self.store, works, self.progress, skipped);
        if skill_count >= memory::MANY_SKILLS {
            forget_cached_frames();
        }
        memory::release_after(skill_count);
        leave_out_faulty(works, skipped)?;
        let _flushing = Task::begin(self.progress, "Flushing to disk", None);
        sync_all(works);
        leave_out_faulty(works, skipped)
    }

    /// Writes the journal, unless there turns out to be nothing to do.
    fn commit(&self, commit: Commit, works: &[DirWork<'_>]) -> Result<Option<Operation<()>>> {
        let Commit {
            message,
            time,
            head_before,
            head_after,
            trees,
            settings,
        } = commit;
        if head_before == head_after
            && trees.is_empty()
            && settings.is_none()
            && works.iter().all(|work| work.intent.steps.is_empty())
        {
            return Ok(None);
        }
        let id = self.log().next_id(self.lock)?;
        let operation = Operation {
            version: Operation::<()>::VERSION,
            id,
            time,
            message,
            head_before,
            head_after,
            targets: Vec::new(),
            trees,
            settings: settings.map(|change| [change.before, change.after]),
        };
        debug!(operation = %id, "committing");
        self.write_journal(&operation, works)?;
        Ok(Some(operation))
    }

    fn write_journal(&self, operation: &Operation<()>, works: &[DirWork<'_>]) -> Result<()> {
        self.log().commit(
            self.lock,
            &operation.with_targets(works.iter().map(|work| &work.intent).collect()),
        )
    }

    /// Does all that comes after the commit. A fault in one target does not stop the others.
    fn finish(
        &self,
        operation: &Operation<()>,
        mut works: Vec<DirWork<'_>>,
    ) -> Result<Vec<Skipped>> {
        let _task = Task::begin(self.progress, "Swapping copies in", None);
        self.advance_home(operation)?;
        let mut skipped = Vec::new();
        for work in &mut works {
            let Err(error) = work.dir.arm(&work.stage) else {
                continue;
            };
            if !is_armed(&work.dir.root) {
                if !work.intent.has_skills() {
                    // Only the journal can finish a project's or a pool's files now.
                    return Err(error);
                }
                work.intent.steps.clear();
            }
            work.fault = error.into();
        }
        // The folders take turns: the kernel does one rename between folders at a time, and
        // receipts can be large.
        for work in works.iter_mut().filter(|work| work.fault.get().is_none()) {
            match work
                .dir
                .carry_out(self.store, &mut work.intent, &work.stage, Attempt::First)
            {
                Ok(left) => {
                    skipped.extend(left);
                    work.cache_stats();
                }
                Err(error) => work.fault = error.into(),
            }
        }
        if !skipped.is_empty() || works.iter().any(|work| work.intent.steps.is_empty()) {
            // The journal is rewritten so that `undo` reverts only what was done.
            self.write_journal(operation, &works)?;
        }
        for DirWork {
            dir, stage, fault, ..
        } in works
        {
            // After a fault the stage stays, and the next writer in that folder finishes from it.
            let cleared = match fault.into_inner() {
                Some(error) => Err(error),
                None => dir.clear(stage, &mut skipped),
            };
            if let Err(error) = cleared {
                skipped.push(skip_folder(&dir.root, error));
            }
        }
        self.log().finish(self.lock, operation.id)?;
        Ok(skipped)
    }
}

/// Takes the targets whose stage could not be written out of the operation, and frees their space.
///
/// A project's or a pool's files must agree with the catalog, so a fault there is an error.
fn leave_out_faulty(works: &mut Vec<DirWork<'_>>, skipped: &mut Vec<Skipped>) -> Result<()> {
    for work in works.iter().filter(|work| !work.intent.has_skills()) {
        if let Some(error) = work.fault.get() {
            return Err(error.clone());
        }
    }
    for mut work in std::mem::take(works) {
        if let Some(error) = work.fault.take() {
            work.stage.abandon();
            skipped.push(skip_folder(&work.dir.root, error));
        } else {
            works.push(work);
        }
    }
    Ok(())
}

/// Reports that `error` has kept all of a folder from changing, while the rest went on.
pub(super) fn skip_folder(root: &RealPath, mut error: Error) -> Skipped {
    if error.is_disk_fault() {
        let hint = format!("{}, then run `skillstow sync`", remedy(&error));
        error = error.with_hint(hint);
    }
    Skipped {
        root: root.clone(),
        path: TreePath::default(),
        reason: SkipReason::Failed(error),
    }
}

/// The hint of `error`, without the advice to repeat the command.
fn remedy(error: &Error) -> &str {
    error
        .hint()
        .trim_end_matches(", then run the command again")
}

/// Rewords the hint of an error that came after the commit. It advises only `sync`, because the
/// same command again may do something else, as a second `undo` does.
pub(super) fn unfinished(which: &str, error: Error) -> Error {
    let remedy = remedy(&error);
    let hint = format!("{which} is committed: {remedy}, then run `skillstow sync` to finish it");
    error.with_hint(hint)
}
