//! Finishing what a dead process committed.

use std::collections::BTreeSet;

use super::intent::{Intent, Step};
use super::plan::{SkipReason, Skipped};
use super::prepare::{Work, seal_all, stage_all};
use super::receipt::Receipt;
use super::site::{LockedDir, is_armed, needs_recovery};
use super::swap::{Run, holds};
use super::transaction::{Deployer, unfinished, whole_site};
use crate::folder::STATE_FOLDER;
use crate::store::durable::{Place, random_token};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

impl Deployer<'_> {
    /// Finishes this home's interrupted operation, and clears up after any writer in `known`.
    pub(crate) fn recover(&self, known: &[RealPath]) -> Result<Vec<Skipped>> {
        let mut skipped = Vec::new();
        if let Some(mut operation) = self.log().unfinished::<Intent>()? {
            self.log().sync(self.lock)?;
            let unfinished = |error| unfinished("an earlier change", error);
            self.advance_home(&operation).map_err(unfinished)?;
            let mut fault = None;
            for intent in &mut operation.targets {
                // A folder that is gone is not ours to make again.
                if !intent.root.join(STATE_FOLDER).exists() && !needs_recovery(&intent.root) {
                    let gone = Error::not_found(
                        format!("`{}` is gone, so its part may not have been done", intent.root),
                        "if you have moved it, run that command again there",
                    );
                    skipped.push(whole_site(&intent.root, gone));
                    continue;
                }
                match self.finish_intent(intent) {
                    Ok(left) => skipped.extend(left),
                    // Only the journal can finish a project's or a pool's files that are not armed.
                    Err(error)
                        if error.is_disk_fault()
                            && !intent.has_skills()
                            && !is_armed(&intent.root) =>
                    {
                        fault.get_or_insert(error);
                    }
                    Err(error) if error.kind() == ErrorKind::Busy => return Err(unfinished(error)),
                    // It holds up no other folder. If it is armed, any later writer finishes it.
                    Err(error) => skipped.push(whole_site(&intent.root, error)),
                }
            }
            fault.map_or(Ok(()), Err).map_err(unfinished)?;
            if !skipped.is_empty() {
                // So that `undo` reverts only what was done.
                self.log().commit(self.lock, &operation)?;
            }
            self.log().finish(self.lock, operation.id)?;
        }
        let failed: Vec<_> = skipped.iter().map(|skipped| skipped.root.clone()).collect();
        for root in known.iter().filter(|root| needs_recovery(root) && !failed.contains(root)) {
            let recovered =
                LockedDir::lock(root, self.progress).and_then(|site| site.recover(None));
            skipped.extend(recovered.unwrap_or_else(|error| vec![whole_site(root, error)]));
        }
        Ok(skipped)
    }

    /// Steps that could not be done are taken out of `intent`.
    fn finish_intent(&self, intent: &mut Intent) -> Result<Vec<Skipped>> {
        let site = LockedDir::lock(&intent.root, self.progress)?;
        let mut skipped = site.recover(Some(intent))?;
        let tried: BTreeSet<_> = skipped.iter().map(|skipped| skipped.path.clone()).collect();
        let (receipt, _) = Receipt::load(&site.root)?;
        let mut again = Intent { token: random_token()?, steps: Vec::new(), ..intent.clone() };
        for step in intent.steps.iter().filter(|step| !tried.contains(&step.path)) {
            match Progress::of(step, &site, &receipt) {
                Progress::Done => {}
                Progress::Due => again.steps.push(step.clone()),
                Progress::Overtaken => skipped.push(Skipped {
                    root: site.root.clone(),
                    path: step.path.clone(),
                    obstacle: SkipReason::Drifted,
                }),
            }
        }
        if !again.steps.is_empty() {
            // Another home has removed the stage before it was armed. The store has all of it.
            self.store.load_packs()?;
            let mut works = [Work::stage(&site, again)?];
            stage_all(self.store, &mut works, self.progress, &mut skipped);
            seal_all(&mut works);
            let [mut work] = works;
            if let Some(error) = work.fault.take() {
                // The next writer removes what cannot be removed now.
                let _ = work.stage.remove();
                return Err(error);
            }
            site.arm(&work.stage)?;
            skipped.extend(site.carry_out(&mut work.intent, &work.stage, Run::First)?);
            skipped.extend(site.clear(work.stage)?);
        }
        let undone: BTreeSet<_> = skipped.iter().map(|skipped| &skipped.path).collect();
        intent.steps.retain(|step| !undone.contains(&step.path));
        Ok(skipped)
    }
}

/// How far a step is, as the folder itself tells.
enum Progress {
    Done,
    Due,
    /// It was not done, and something else has happened there since.
    Overtaken,
}

impl Progress {
    fn of(step: &Step, site: &LockedDir, receipt: &Receipt) -> Self {
        let entry = step.skill().and_then(|skill| receipt.skills.get(&skill));
        let recorded = step
            .entry
            .as_ref()
            .map(|sides| [&sides.before, &sides.after].map(|side| side.as_deref() == entry));
        let place = Place { folder: &site.folder, name: step.path.as_ref() };
        let is_untouched = || {
            step.files
                .as_ref()
                .is_none_or(|files| holds(place, files.before.as_deref(), &step.local))
        };
        match recorded {
            Some([false, true]) => Self::Done,
            Some([true, _]) | None if is_untouched() => Self::Due,
            Some([_, false]) => Self::Overtaken,
            _ => Self::Done,
        }
    }
}
