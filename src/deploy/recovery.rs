//! Finishes the operation that a dead process committed to this home's journal.

use std::collections::BTreeSet;

use tracing::debug;

use super::execute::{is_armed, needs_recovery};
use super::intent::{Intent, Step};
use super::locked_dir::LockedDir;
use super::plan::{SkipReason, Skipped};
use super::prepare::{DirWork, stage_all, sync_all};
use super::receipt::Receipt;
use super::swap::{Attempt, holds};
use super::transaction::{Deployer, skip_folder, unfinished};
use crate::folder::STATE_FOLDER;
use crate::store::durable::{Place, random_token};
use crate::store::{Operation, Store};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

impl Deployer<'_> {
    /// Finishes this home's interrupted operation, and clears up after any writer in `known`.
    pub(crate) fn recover(&self, known: &[RealPath]) -> Result<Vec<Skipped>> {
        let mut skipped = match self.log().unfinished::<Intent>()? {
            Some(operation) => self.finish_interrupted(operation)?,
            None => Vec::new(),
        };
        let failed: Vec<_> = skipped.iter().map(|skipped| skipped.root.clone()).collect();
        for root in known
            .iter()
            .filter(|root| needs_recovery(root) && !failed.contains(root))
        {
            match LockedDir::lock(root, self.progress).and_then(|dir| dir.recover(self.store, None))
            {
                Ok(left) => skipped.extend(left),
                Err(error) => skipped.push(skip_folder(root, error)),
            }
        }
        Ok(skipped)
    }

    /// Carries out what is left of the operation in the journal, and moves it into the log.
    fn finish_interrupted(&self, mut operation: Operation<Intent>) -> Result<Vec<Skipped>> {
        debug!(operation = %operation.id, "finishing an interrupted operation");
        self.log().sync(self.lock)?;
        let still_unfinished = |error| unfinished("an earlier change", error);
        self.advance_home(&operation).map_err(still_unfinished)?;

        let mut skipped = Vec::new();
        let mut disk_fault = None;
        for intent in &mut operation.targets {
            // A folder that is gone is not ours to make again.
            if !intent.root.join(STATE_FOLDER).exists() && !needs_recovery(&intent.root) {
                let gone = Error::not_found(
                    format!(
                        "`{}` is gone, so its part may not have been done",
                        intent.root
                    ),
                    "if you have moved it, run that command again there",
                );
                skipped.push(skip_folder(&intent.root, gone));
                continue;
            }
            match self.finish_intent(intent) {
                Ok(left) => skipped.extend(left),
                // Only the journal can finish a project's or a pool's files that are not armed.
                Err(error)
                    if error.is_disk_fault() && !intent.has_skills() && !is_armed(&intent.root) =>
                {
                    disk_fault.get_or_insert(error);
                }
                Err(error) if error.kind() == ErrorKind::Busy => {
                    return Err(still_unfinished(error));
                }
                // This folder holds up no other. If it is armed, any later writer finishes it.
                Err(error) => skipped.push(skip_folder(&intent.root, error)),
            }
        }
        if let Some(error) = disk_fault {
            return Err(still_unfinished(error));
        }

        if !skipped.is_empty() {
            // The journal is rewritten so that `undo` reverts only what was done.
            self.log().commit(self.lock, &operation)?;
        }
        self.log().finish(self.lock, operation.id)?;
        Ok(skipped)
    }

    /// Finishes the operation in one folder. Steps that could not be done are taken out of
    /// `intent`, and returned.
    fn finish_intent(&self, intent: &mut Intent) -> Result<Vec<Skipped>> {
        let dir = LockedDir::lock(&intent.root, self.progress)?;
        let mut skipped = dir.recover(self.store, Some(intent))?;
        let tried: BTreeSet<_> = skipped.iter().map(|skipped| skipped.path.clone()).collect();
        let (receipt, _) = Receipt::load(&dir.root)?;
        let mut remaining = Intent {
            token: random_token()?,
            steps: Vec::new(),
            ..intent.clone()
        };
        for step in intent
            .steps
            .iter()
            .filter(|step| !tried.contains(&step.path))
        {
            match StepProgress::of(self.store, step, &dir, &receipt) {
                StepProgress::Done => {}
                StepProgress::Due => remaining.steps.push(step.clone()),
                StepProgress::Overtaken => {
                    skipped.push(dir.skipped(step.path.clone(), SkipReason::Drifted));
                }
            }
        }
        if !remaining.steps.is_empty() {
            // Another home has removed the stage before it was armed. The store has all of it.
            self.store.load_packs()?;
            let mut works = [DirWork::stage(&dir, remaining)?];
            stage_all(self.store, &mut works, self.progress, &mut skipped);
            sync_all(&mut works);
            let [mut work] = works;
            if let Some(error) = work.fault.take() {
                work.stage.abandon();
                return Err(error);
            }
            dir.arm(&work.stage)?;
            skipped.extend(dir.carry_out(
                self.store,
                &mut work.intent,
                &work.stage,
                Attempt::First,
            )?);
            dir.clear(work.stage, &mut skipped)?;
        }
        let undone: BTreeSet<_> = skipped.iter().map(|skipped| &skipped.path).collect();
        intent.steps.retain(|step| !undone.contains(&step.path));
        Ok(skipped)
    }
}

/// How far a step is, as the folder itself tells.
enum StepProgress {
    Done,
    Due,
    /// The step was not done, and something else has happened at its path since.
    Overtaken,
}

impl StepProgress {
    fn of(store: &Store, step: &Step, dir: &LockedDir, receipt: &Receipt) -> Self {
        let is_untouched = || {
            let place = Place {
                folder: &dir.folder,
                name: step.path.as_ref(),
            };
            step.files.is_none() || holds(store, place, step.outgoing(), &step.local)
        };
        // A plain file has no receipt, so any change to it is taken for the step's own.
        if step.entry.is_none() {
            return if is_untouched() {
                Self::Due
            } else {
                Self::Done
            };
        }
        let entry = step.skill().and_then(|skill| receipt.skills.get(&skill));
        if entry == step.entry_before() && is_untouched() {
            Self::Due
        } else if entry == step.entry_after() {
            Self::Done
        } else {
            Self::Overtaken
        }
    }
}
