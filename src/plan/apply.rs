//! Carrying a plan out under the home's lock, and finishing what a dead process began.

use std::sync::Arc;

use jiff::Timestamp;

use super::consent::Consent;
use super::deployment::Deployment;
use super::{Chore, Plan, make_plan};
use crate::catalog::Settings;
use crate::catalog::TargetName;
use crate::curate::sign::signing_key;
use crate::deploy::{
    Commit, Deployer, LockedDirs, SkipReason, Skipped, is_armed, needs_recovery, remove_state,
};
use crate::exchange::pool::folder::{PoolFolder, add_snapshots};
use crate::folder::STATE_FOLDER;
use crate::folder::disk::has_receipt;
use crate::home::backup::back_up;
use crate::home::copies::write_copies;
use crate::home::erasure::{finish, finish_or_warn, is_unfinished};
use crate::home::known_dirs::KnownFolders;
use crate::home::known_dirs::{Folders, profile_folders};
use crate::home::remotes::note_remote_head;
use crate::home::{Home, ordered_ids};
use crate::object::SnapshotId;
use crate::project;
use crate::project::Project;
use crate::store::{HomeLock, OperationId, OperationLog};
use crate::util::error::Result;
use crate::util::notice::{Need, Warning};
use crate::util::path::RealPath;
use std::collections::BTreeSet;

/// What came of applying a plan.
#[must_use = "a part may have been left undone"]
#[non_exhaustive]
pub struct Outcome<'a> {
    /// The plan as it stood under the lock.
    pub plan: Plan<'a>,
    /// Whether anything changed.
    pub applied: bool,
    /// Set if `undo` can revert it.
    pub operation: Option<OperationId>,
    /// Set if head moved.
    pub snapshot: Option<SnapshotId>,
    /// What was left undone besides the plan's own needs.
    pub needs: Vec<Need>,
}

impl<'a> Plan<'a> {
    /// Makes the changes. It may wait for another writer.
    pub fn apply(self, consent: Consent) -> Result<Outcome<'a>> {
        let (home, request) = (self.home, Arc::clone(&self.request));
        let mut outcome = Outcome {
            plan: self,
            applied: false,
            operation: None,
            snapshot: None,
            needs: Vec::new(),
        };
        match &request.chore {
            _ if outcome.plan.changes.is_empty() => {}
            Some(Chore::Push(push)) => {
                outcome.needs.extend(push.send(home)?);
                outcome.applied = outcome.needs.is_empty();
            }
            _ => {
                let mut warnings = Vec::new();
                outcome.transact(consent, &mut warnings)?;
                outcome.plan.notices.warnings.extend(warnings);
                if let Some(Err(error)) =
                    outcome.snapshot.map(|head| back_up(home, head, &outcome.plan.after.settings))
                {
                    outcome.plan.notices.warn(
                        "no-backup",
                        format!("the change is made, but not backed up: {error}; {}", error.hint()),
                    );
                }
            }
        }
        if let Some((address, tips)) = request
            .fetched
            .as_ref()
            .filter(|_| !outcome.plan.is_stopped() && outcome.needs.is_empty())
        {
            note_remote_head(home, address, tips);
        }
        Ok(outcome)
    }

    /// Whether `left` says that a folder of this plan could not be recovered.
    fn is_held_up_by(&self, left: &Skipped) -> bool {
        matches!(left.obstacle, SkipReason::Failed(_))
            && left.path.is_root()
            && needs_recovery(&left.root)
            && self.sites.iter().any(|site| site.root == left.root)
    }

    /// Settles the new head, and signs it unless that has been done for an equal plan.
    fn seal(&mut self, sealed: Option<SnapshotId>) -> Result<()> {
        let Self { home, before, after, lineage, .. } = self;
        if let Some(existing) = lineage.existing(&after.catalog)? {
            after.head = existing;
            return Ok(());
        }
        let sign = || {
            lineage.sign(
                &after.catalog,
                &signing_key(&before.catalog, &before.settings, &home.environment)?,
                &self.message,
                Timestamp::now(),
            )
        };
        let head = sealed.map_or_else(sign, Ok)?;
        after.head = Some(head);
        if let Some(site) = self.pool_site.and_then(|at| self.sites.get_mut(at)) {
            // A rotation signs two snapshots.
            add_snapshots(
                &home.store,
                site,
                home.store.snapshot(head)?.body.parents.into_iter().chain([head]),
            )?;
        }
        Ok(())
    }
}

impl Outcome<'_> {
    /// `warnings` are about other operations, and so outlast planning again.
    fn transact(&mut self, consent: Consent, warnings: &mut Vec<Warning>) -> Result<()> {
        let (home, store) = (self.plan.home, &self.plan.home.store);
        // Before the lock, since a key may ask for its passphrase.
        self.plan.seal(None)?;
        let lock = HomeLock::acquire(store.layout(), home.progress())?;
        let deployer = Deployer { store, lock: &lock, progress: home.progress() };
        let recovery = recover_under(home, &deployer)?;
        // A folder that is stuck halfway may need a change that the plan could not see.
        let (stuck, elsewhere): (Vec<_>, Vec<_>) =
            recovery.left.into_iter().partition(|left| self.plan.is_held_up_by(left));
        warnings.extend(Recovery { left: elsewhere, ..recovery }.warnings());
        let before = &self.plan.before;
        let is_current = !store.catch_up(&lock)?
            && store.load_head()? == before.head
            && Settings::load(store.layout())? == before.settings;
        if (consent == Consent::ToPlan || !is_current) && !self.plan_again(consent)? {
            return Ok(());
        }
        if let Some(Chore::Collect(collection)) = &self.plan.request.chore {
            self.applied = true;
            return collection.run(home, &lock);
        }
        let sites = loop {
            remember(&self.plan, &self.plan.folders, &lock)?;
            let sites = deployer.lock_dirs(&self.plan.sites);
            warnings.extend(sites.has_recovered.then(|| Warning {
                code: "recovered",
                message: "cleared up after another writer that was interrupted".into(),
            }));
            warnings.extend(sites.inherited.iter().map(left_undone));
            if (sites.has_recovered || !sites.cover(&self.plan.sites))
                && !self.plan_again(consent)?
            {
                return Ok(());
            }
            if sites.cover(&self.plan.sites) {
                break sites;
            }
        };
        let has_repairs = store.has_repairs();
        // First, so that no stub ever points at nothing.
        warnings.extend(write_copies(home, &self.plan.home_copies)?.warnings);
        let mut is_purge = false;
        if let Some(Chore::Purge(purge)) = &self.plan.request.chore {
            purge.survey(home)?.erasure.save(home, &lock)?;
            is_purge = true;
        }
        self.commit(&deployer, sites)?;
        for left in &stuck {
            let need = self.plan.need_for(left);
            if !self.needs.contains(&need) {
                self.needs.push(need);
            }
        }
        self.applied = self.operation.is_some() || has_repairs || !self.plan.home_copies.is_empty();

        if is_purge {
            self.applied = true;
            finish(home, &lock)?;
        } else {
            warnings.extend(finish_or_warn(home, &lock));
        }
        let tidied = if has_repairs { store.salvage(&lock).map(drop) } else { store.tidy(&lock) };
        if let Err(error) = tidied {
            self.plan.notices.warn(
                "untidy",
                format!("the change is made, but the store could not be tidied: {error}"),
            );
        }
        if self.snapshot.is_some() {
            ordered_ids::renew_after(self.plan.changes.len(), &self.plan.after.catalog);
        }
        Ok(())
    }

    fn commit(&mut self, deployer: &Deployer<'_>, sites: LockedDirs) -> Result<()> {
        let Plan { before, after, request, .. } = &self.plan;
        let mut settings = None;
        if after.settings != before.settings {
            let [before, after] = [before, after]
                .map(|side| serde_json::to_value(&side.settings).map_err(std::io::Error::from));
            settings = Some([before?, after?]);
        }
        deployer.store.declare_absent(deployer.lock, &self.plan.absent)?;
        let commit = Commit {
            message: self.plan.message.clone(),
            time: Timestamp::now(),
            head_before: before.head,
            head_after: after.head,
            trees: request.stored.clone(),
            settings,
        };
        let (operation, skipped) = deployer.apply(commit, &self.plan.sites, &sites)?;
        self.needs = skipped.iter().map(|skipped| self.plan.need_for(skipped)).collect();
        (self.operation, self.snapshot) =
            (operation, after.head.filter(|_| after.head != before.head));
        drop(sites);
        for site in self.plan.sites.iter().filter(|site| !site.is_empty() && !site.is_target()) {
            // A folder of a person's own keeps no trace.
            if !site.root.join(project::FILE).exists() && !PoolFolder::is_at(&site.root) {
                remove_state(&site.root, deployer.progress)?;
            }
        }
        if let Deployment::Eject(targets) = &request.deployment {
            let project = self.plan.project.iter().map(|[_, project]| &project.root);
            let project =
                project.filter(|root| targets.is_empty() && root.join(STATE_FOLDER).exists());
            let sites =
                self.plan.sites.iter().filter(|site| !site.is_empty()).map(|site| &site.root);
            sites.chain(project).try_for_each(|root| remove_state(root, deployer.progress))?;
        }
        Ok(())
    }

    /// Returns whether the new plan may go ahead.
    fn plan_again(&mut self, consent: Consent) -> Result<bool> {
        let mut fresh = make_plan(self.plan.home, Arc::clone(&self.plan.request))?;
        let is_same = fresh.id == self.plan.id;
        if consent == Consent::ToPlan && !is_same {
            self.needs.push(Need::rerun(
                "stale-plan",
                "something changed after the plan was made, so nothing was done",
                &[],
            ));
            return Ok(false);
        }
        let goes_ahead = !fresh.changes.is_empty();
        if goes_ahead {
            fresh.seal(self.plan.after.head.filter(|_| is_same))?;
        }
        self.plan = fresh;
        Ok(goes_ahead)
    }
}

/// Finishes an operation that was interrupted. Call it before planning a change, so that the
/// plan is made against the finished state. It does nothing in a dry run.
pub(crate) fn recover_home(home: &Home) -> Result<Vec<Warning>> {
    let layout = home.store.layout();
    let is_needed = OperationLog::new(layout).has_unfinished()
        || is_unfinished(home)
        || KnownFolders::load(layout)?.all().iter().any(needs_recovery)
        || !interrupted_in_project(home).is_empty();
    if !is_needed || home.options.dry_run {
        return Ok(Vec::new());
    }
    let lock = HomeLock::acquire(layout, home.progress())?;
    let deployer = Deployer { store: &home.store, lock: &lock, progress: home.progress() };
    Ok(recover_under(home, &deployer)?.warnings())
}

/// Whether an operation is committed and not finished, in the home or in a folder that it serves.
pub(crate) fn has_unfinished_work(home: &Home) -> Result<bool> {
    let layout = home.store.layout();
    Ok(OperationLog::new(layout).has_unfinished()
        || is_unfinished(home)
        || KnownFolders::load(layout)?.all().iter().any(is_armed)
        || !interrupted_in_project(home).is_empty())
}

/// Folders of the nearest one, which this home does not know if it has been moved or another home wrote it.
pub(crate) fn interrupted_in_project(home: &Home) -> Vec<RealPath> {
    let root = Project::nearest(&home.environment).ok().flatten();
    root.into_iter().flat_map(Project::places).filter(needs_recovery).collect()
}

pub(crate) fn recover_under(home: &Home, deployer: &Deployer<'_>) -> Result<Recovery> {
    let layout = home.store.layout();
    home.store.sweep(deployer.lock)?;
    let mut folders = KnownFolders::load(layout)?.all();
    let mut unknown = interrupted_in_project(home);
    unknown.retain(|root| !folders.contains(root));
    let had_journal = OperationLog::new(layout).has_unfinished();
    // What is only staged was never committed, and is removed without a word.
    let mut interrupted: Vec<_> = folders.iter().filter(|root| is_armed(root)).cloned().collect();
    interrupted.extend(unknown.iter().cloned());
    folders.extend(unknown);
    let left = deployer.recover(&folders)?;
    let has_finished = had_journal || interrupted.iter().any(|root| !needs_recovery(root));
    let mut purge = None;
    if is_unfinished(home) {
        purge = finish_or_warn(home, deployer.lock);
    }
    Ok(Recovery { has_finished, left, purge })
}

/// What came of finishing interrupted work.
pub(crate) struct Recovery {
    /// Whether there was an interrupted operation, and it is now finished but for `left`.
    has_finished: bool,
    left: Vec<Skipped>,
    /// What there is to say of a purge that was interrupted.
    purge: Option<Warning>,
}

impl Recovery {
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if self.has_finished {
            let how = if self.left.is_empty() { "" } else { ", but for this:" };
            let message = format!("finished an operation that was interrupted{how}");
            warnings.push(Warning { code: "recovered", message });
        }
        warnings.extend(self.left.iter().map(left_undone));
        warnings.extend(self.purge.clone());
        warnings
    }
}

fn left_undone(Skipped { root, path, obstacle }: &Skipped) -> Warning {
    let message = match obstacle {
        SkipReason::Failed(error) => error.with_next_step(),
        SkipReason::Leftover(folder) => {
            format!("`{}` could not be deleted; it is in the store, so delete it", folder.display())
        }
        _ => format!("`{root}/{path}` has changed since the interruption, and was left as it is"),
    };
    Warning { code: "recovered", message }
}

/// Notes the folders of `plan` before anything is staged in them. `named` are its targets.
pub(crate) fn remember(plan: &Plan<'_>, named: &Folders, lock: &HomeLock) -> Result<()> {
    let layout = plan.home.store.layout();
    let before = KnownFolders::load(layout)?;
    let mut known = before.clone();
    // A folder that is gone may be on a disk that comes back.
    known.folders.retain(|path, _| !path.exists() || has_receipt(path) || needs_recovery(path));
    // A target that was moved by hand must be known before the edit drops it.
    for (root, names) in
        profile_folders(plan.home, &plan.before).map(|(folders, _)| folders).unwrap_or_default()
    {
        if has_receipt(&root) {
            known.folders.entry(root.clone()).or_default().extend(lasting(&root, &names, plan));
        }
    }
    for root in plan.sites.iter().filter(|site| !site.is_empty()).map(|site| &site.root) {
        match named.get(root).filter(|names| !names.is_empty()) {
            Some(names) => {
                known.folders.entry(root.clone()).or_default().extend(lasting(root, names, plan))
            }
            None if known.folders.contains_key(root) => {}
            None => _ = known.others.insert(root.clone()),
        }
    }
    known.others.extend(plan.project.iter().map(|[_, project]| project.root.clone()));
    if known == before { Ok(()) } else { known.save(layout, lock) }
}

/// A folder that stands in for an agent's own is served only while the settings name it.
fn lasting(root: &RealPath, names: &BTreeSet<TargetName>, plan: &Plan<'_>) -> Vec<TargetName> {
    let stands_in = |name: &TargetName| {
        let mut paths = [&plan.before, &plan.after]
            .into_iter()
            .filter_map(|side| side.settings.slots.get(name));
        name.is_agent()
            && paths.any(|path| plan.home.environment.real_path(path).as_ref() == Ok(root))
    };
    names.iter().filter(|name| !stands_in(name)).cloned().collect()
}
