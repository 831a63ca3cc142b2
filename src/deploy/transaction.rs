//! Applying plans: head and all targets move together, at one durable journal record.

use jiff::Timestamp;

use super::intent::Intent;
use super::plan::{DirPlan, SkipReason, Skipped};
use super::prepare::{Occasion, Work, seal_all, stage_all};
use super::receipt::Receipt;
use super::site::{LockedDir, is_armed, needs_recovery};
use super::swap::Run;
use crate::catalog::Settings;
use crate::object::{SnapshotId, TreeId, TreePath};
use crate::platform::memory;
use crate::store::{HomeLock, Operation, OperationId, OperationLog, Store};
use crate::util::document::Versioned as _;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;
use crate::util::progress::{Progress, Task};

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
    pub(crate) trees: Vec<TreeId>,
    pub(crate) settings: Option<[serde_json::Value; 2]>,
}

/// The folders of some plans, locked in order of real path so that two homes cannot deadlock.
pub(crate) struct LockedDirs {
    sites: Vec<(RealPath, Result<LockedDir>)>,
    /// What was left undone of other writers' interrupted work there.
    pub(crate) inherited: Vec<Skipped>,
    /// There was such work. In a folder without a receipt, nothing else shows it.
    pub(crate) has_recovered: bool,
}

impl LockedDirs {
    /// Whether each of `plans` has its folder locked, and was made against the receipt now there.
    pub(crate) fn cover(&self, plans: &[DirPlan]) -> bool {
        plans.iter().filter(|plan| !plan.is_empty()).all(|plan| {
            self.site(&plan.root).is_some_and(|site| {
                site.is_err()
                    || Receipt::digest(&plan.root).is_ok_and(|now| now == plan.receipt_digest)
            })
        })
    }

    fn site(&self, root: &RealPath) -> Option<&Result<LockedDir>> {
        self.sites.iter().find(|(locked, _)| locked == root).map(|(_, site)| site)
    }
}

impl Deployer<'_> {
    pub(super) fn log(&self) -> OperationLog {
        OperationLog::new(self.store.layout())
    }

    /// The settings go first, so that no reader finds a snapshot that names a slot without a path.
    pub(super) fn advance_home<T>(&self, operation: &Operation<T>) -> Result<()> {
        if let Some(sides) = &operation.settings {
            let [before, after]: [Settings; 2] = serde_json::from_value(sides.clone().into())
                .map_err(|error| Error::damaged("the journal", error))?;
            Settings::change(self.store.layout(), self.lock, [&before, &after])?;
        }
        let head = operation.head_after.filter(|head| Some(*head) != operation.head_before);
        head.map_or(Ok(()), |head| self.store.set_head(self.lock, head))
    }

    /// A folder that cannot be locked costs only its own steps.
    pub(crate) fn lock_dirs(&self, plans: &[DirPlan]) -> LockedDirs {
        let mut roots: Vec<_> =
            plans.iter().filter(|plan| !plan.is_empty()).map(|plan| &plan.root).collect();
        roots.sort();
        roots.dedup();
        let (mut inherited, mut has_recovered) = (Vec::new(), false);
        let mut lock = |root| {
            let site = LockedDir::lock(root, self.progress)?;
            has_recovered |= needs_recovery(root);
            inherited.extend(site.recover(None)?);
            Ok(site)
        };
        let sites = roots.into_iter().map(|root| (root.clone(), lock(root))).collect();
        LockedDirs { sites, inherited, has_recovered }
    }

    /// Returns the operation, unless every step was skipped, and what was skipped.
    pub(crate) fn apply(
        &self,
        commit: Commit,
        plans: &[DirPlan],
        sites: &LockedDirs,
    ) -> Result<(Option<OperationId>, Vec<Skipped>)> {
        let mut skipped = Vec::new();
        let mut works = Vec::new();
        let committed = self
            .prepare(&commit, plans, sites, &mut works, &mut skipped)
            .and_then(|()| self.commit(commit, &works));
        let operation = match committed {
            Ok(Some(operation)) => operation,
            // An error may come after the journal got its name, and then the stages are needed.
            Err(error) if self.log().has_unfinished() => {
                return Err(unfinished("the change", error));
            }
            uncommitted => {
                // The next writer removes what cannot be removed now.
                works.into_iter().for_each(|work| drop(work.stage.remove()));
                return uncommitted.map(|_| (None, skipped));
            }
        };
        skipped.extend(
            self.finish(&operation, works).map_err(|error| unfinished("the change", error))?,
        );
        Ok((Some(operation.id), skipped))
    }

    /// Logs work that is done already, so that `undo` can revert it. What it displaced must be stored.
    pub(crate) fn record(
        &self,
        message: &str,
        intent: Intent,
        trees: Vec<TreeId>,
    ) -> Result<Option<OperationId>> {
        if intent.steps.is_empty() {
            return Ok(None);
        }
        let (id, head) = (self.log().next_id(self.lock)?, self.store.load_head()?);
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
        self.log().append(self.lock, &operation).map(|()| Some(id))
    }

    fn prepare<'s>(
        &self,
        commit: &Commit,
        plans: &[DirPlan],
        sites: &'s LockedDirs,
        works: &mut Vec<Work<'s>>,
        skipped: &mut Vec<Skipped>,
    ) -> Result<()> {
        let occasion = Occasion { snapshot: commit.head_after, time: commit.time };
        let saving = Task::begin(self.progress, "Saving what will be replaced", None);
        for plan in plans.iter().filter(|plan| !plan.is_empty()) {
            let Some(site) = sites.site(&plan.root) else { continue };
            let staged = match site {
                Ok(site) => match Work::rescue(self.store, site, plan, occasion, skipped) {
                    // This is the one write here that goes to the home's own disk.
                    Err(error) if error.is_disk_fault() => return Err(error),
                    rescued => rescued.and_then(|intent| Work::stage(site, intent)),
                },
                Err(error) => Err(error.clone()),
            };
            match staged {
                Ok(work) => works.push(work),
                Err(error) if error.is_disk_fault() && !plan.is_target() => return Err(error),
                Err(error) => skipped.push(whole_site(&plan.root, error)),
            }
        }
        // Before staging, which then has the memory of the pack's index to itself.
        self.store.publish(self.lock)?;
        memory::release_after(plans.iter().map(|plan| plan.steps.len()).max().unwrap_or(0));
        drop(saving);
        stage_all(self.store, works, self.progress, skipped);
        leave_out_faulty(works, skipped)?;
        let _flushing = Task::begin(self.progress, "Flushing to disk", None);
        seal_all(works);
        leave_out_faulty(works, skipped)
    }

    /// Writes the journal, unless there turns out to be nothing to do.
    fn commit(&self, commit: Commit, works: &[Work<'_>]) -> Result<Option<Operation<()>>> {
        let Commit { message, time, head_before, head_after, trees, settings } = commit;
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
            settings,
        };
        self.write_journal(&operation, works).map(|()| Some(operation))
    }

    fn write_journal(&self, operation: &Operation<()>, works: &[Work<'_>]) -> Result<()> {
        self.log().commit(
            self.lock,
            &operation.with_targets(works.iter().map(|work| &work.intent).collect()),
        )
    }

    fn finish(&self, operation: &Operation<()>, mut works: Vec<Work<'_>>) -> Result<Vec<Skipped>> {
        let _task = Task::begin(self.progress, "Swapping copies in", None);
        self.advance_home(operation)?;
        let mut skipped = Vec::new();
        for work in &mut works {
            let Err(error) = work.site.arm(&work.stage) else { continue };
            if !is_armed(&work.site.root) {
                if !work.intent.has_skills() {
                    // Only the journal can finish a project's or a pool's files now.
                    return Err(error);
                }
                work.intent.steps.clear();
            }
            work.fault = error.into();
        }
        // In turn: the kernel does one rename between folders at a time, and receipts can be large.
        for work in works.iter_mut().filter(|work| work.fault.get().is_none()) {
            match work.site.carry_out(&mut work.intent, &work.stage, Run::First) {
                Ok(left) => {
                    skipped.extend(left);
                    work.seal_copies();
                }
                Err(error) => work.fault = error.into(),
            }
        }
        if !skipped.is_empty() || works.iter().any(|work| work.intent.steps.is_empty()) {
            // So that `undo` reverts only what was done.
            self.write_journal(operation, &works)?;
        }
        for Work { site, stage, fault, .. } in works {
            // After a fault the stage stays, and the next writer in that folder finishes from it.
            let cleared = match fault.into_inner() {
                Some(error) => Err(error),
                None => site.clear(stage),
            };
            match cleared {
                Ok(leftover) => skipped.extend(leftover),
                Err(error) => skipped.push(whole_site(&site.root, error)),
            }
        }
        self.log().finish(self.lock, operation.id).map(|()| skipped)
    }
}

/// Takes the targets whose stage could not be written out of the operation, and frees their space.
///
/// A project's or a pool's files must agree with the catalog, so a fault there is an error.
fn leave_out_faulty(works: &mut Vec<Work<'_>>, skipped: &mut Vec<Skipped>) -> Result<()> {
    for work in works.iter().filter(|work| !work.intent.has_skills()) {
        if let Some(error) = work.fault.get() {
            return Err(error.clone());
        }
    }
    works.retain(|work| {
        let Some(error) = work.fault.get() else { return true };
        // The next writer removes what cannot be removed now.
        let _ = work.stage.remove();
        skipped.push(whole_site(&work.site.root, error.clone()));
        false
    });
    Ok(())
}

/// Reports that `error` has kept all of a folder from changing, while the rest went on.
pub(super) fn whole_site(root: &RealPath, mut error: Error) -> Skipped {
    if error.is_disk_fault() {
        let hint = format!("{}, then run `skillstow sync`", remedy(&error));
        error = error.with_hint(hint);
    }
    Skipped { root: root.clone(), path: TreePath::default(), obstacle: SkipReason::Failed(error) }
}

/// The hint of `error`, without the advice to repeat the command.
fn remedy(error: &Error) -> &str {
    error.hint().trim_end_matches(", then run the command again")
}

/// Only `sync` is advised: the same command again may do something else, as a second `undo` does.
pub(super) fn unfinished(which: &str, error: Error) -> Error {
    let remedy = remedy(&error);
    let hint = format!("{which} is committed: {remedy}, then run `skillstow sync` to finish it");
    error.with_hint(hint)
}
