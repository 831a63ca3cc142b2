//! Carrying a plan out under the home's lock, and finishing what a dead process began.

use std::sync::Arc;

use jiff::Timestamp;

use super::destination::{Folders, KnownTargets};
use super::{Home, Plan};
use crate::base::error::Result;
use crate::base::notice::{Need, Warning};
use crate::catalog::Settings;
use crate::curate;
use crate::deploy::{Commit, Deployer, Obstacle, needs_recovery};
use crate::object::SnapshotId;
use crate::store::{HomeLock, OperationId, OperationLog};

/// What a person agreed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    /// This very plan. If anything has changed since it was made, nothing is done.
    ToPlan,
    /// The command. If anything has changed, it is planned again under the lock.
    ToCommand,
}

/// What came of applying a plan.
#[non_exhaustive]
pub struct Outcome<'a> {
    /// The plan as it stood under the lock.
    pub plan: Plan<'a>,
    /// Set if anything changed.
    pub operation: Option<OperationId>,
    /// Set if head moved.
    pub snapshot: Option<SnapshotId>,
    /// What was left undone besides the plan's own needs.
    pub needs: Vec<Need>,
}

impl<'a> Plan<'a> {
    /// Makes the changes. It may wait for another writer.
    pub fn apply(self, consent: Consent) -> Result<Outcome<'a>> {
        let home = self.home;
        let mut outcome =
            Outcome { plan: self, operation: None, snapshot: None, needs: Vec::new() };
        let has_repairs = home.store.has_repairs() && !home.options.dry_run;
        if outcome.plan.changes().is_empty() && !has_repairs {
            return Ok(outcome);
        }
        let lock = HomeLock::acquire(home.store.layout(), home.progress())?;
        let deployer = Deployer { store: &home.store, lock: &lock, progress: home.progress() };
        home.recover_under(&deployer)?;

        let before = &outcome.plan.before;
        let is_current = home.store.load_head()? == before.head
            && Settings::load(home.store.layout())? == before.settings;
        if (consent == Consent::ToPlan || !is_current) && !outcome.plan_again(consent)? {
            return Ok(outcome);
        }
        let sites = loop {
            KnownTargets::remember(home.store.layout(), &lock, outcome.plan.changed_folders())?;
            let sites = deployer.lock_sites(&outcome.plan.sites);
            if !sites.cover(&outcome.plan.sites) && !outcome.plan_again(consent)? {
                return Ok(outcome);
            }
            if sites.cover(&outcome.plan.sites) {
                break sites;
            }
        };

        let plan = &outcome.plan;
        let (time, head_before) = (Timestamp::now(), plan.before.head);
        if plan.after.catalog.root() != plan.before.catalog.root() {
            outcome.snapshot = Some(curate::sign(
                &home.store,
                head_before,
                plan.after.catalog.root(),
                &plan.message,
                time,
            )?);
        }
        if plan.after.settings != plan.before.settings {
            // Before the commit, so that no snapshot names a slot without a path.
            plan.after.settings.save(home.store.layout(), &lock)?;
        }
        let commit = Commit {
            message: plan.message.clone(),
            time,
            head_before,
            head_after: outcome.snapshot.or(head_before),
        };
        let (operation, skipped) = deployer.apply(commit, &plan.sites, &sites)?;
        outcome.needs = skipped.iter().map(|skipped| plan.need_for(skipped)).collect();
        outcome.operation = operation;
        drop(sites);

        let tidied =
            if has_repairs { home.store.salvage(&lock).map(drop) } else { home.store.tidy(&lock) };
        if let Err(error) = tidied {
            outcome.plan.notices.warn(
                "untidy",
                format!("the change is made, but the store could not be tidied: {error}"),
            );
        }
        Ok(outcome)
    }

    fn changed_folders(&self) -> Folders {
        let changed =
            |root: &&_| self.sites.iter().any(|site| site.root == **root && !site.is_empty());
        self.folders
            .iter()
            .filter(|(root, _)| changed(root))
            .map(|(root, names)| (root.clone(), names.clone()))
            .collect()
    }
}

impl Outcome<'_> {
    /// Returns whether the new plan may go ahead.
    fn plan_again(&mut self, consent: Consent) -> Result<bool> {
        let fresh = self.plan.home.plan(Arc::clone(&self.plan.request))?;
        if consent == Consent::ToPlan && fresh.id() != self.plan.id() {
            self.needs.push(Need::rerun(
                "stale-plan",
                "something changed after the plan was made, so nothing was done",
                &[],
            ));
            return Ok(false);
        }
        self.plan = fresh;
        Ok(true)
    }
}

impl Home {
    /// Finishes an operation that was interrupted. Call it before planning a change, so that the
    /// plan is made against the finished state. It does nothing in a dry run.
    pub fn recover(&self) -> Result<Vec<Warning>> {
        let layout = self.store.layout();
        let is_needed = OperationLog::new(layout).has_unfinished()
            || KnownTargets::load(layout)?.folders.keys().any(needs_recovery);
        if !is_needed || self.options.dry_run {
            return Ok(Vec::new());
        }
        let lock = HomeLock::acquire(layout, self.progress())?;
        self.recover_under(&Deployer { store: &self.store, lock: &lock, progress: self.progress() })
    }

    fn recover_under(&self, deployer: &Deployer<'_>) -> Result<Vec<Warning>> {
        let layout = self.store.layout();
        let was_interrupted = OperationLog::new(layout).has_unfinished();
        let skipped =
            deployer.recover(&Vec::from_iter(KnownTargets::load(layout)?.folders.into_keys()))?;
        let finished =
            was_interrupted.then(|| "finished an operation that was interrupted".to_owned());
        let failures = skipped.into_iter().filter_map(|skipped| match skipped.obstacle {
            Obstacle::Failed(error) => Some(format!("{error}; {}", error.hint())),
            // The next plan meets these again.
            Obstacle::Drifted | Obstacle::Foreign => None,
        });
        Ok(finished
            .into_iter()
            .chain(failures)
            .map(|message| Warning { code: "recovered", message })
            .collect())
    }
}
