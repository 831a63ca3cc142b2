//! Plans what a command does to the copies in targets, and to other files outside the home.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::captured::{note_captured, record_captured};
use super::destination::{Destination, DestinationScope, choose_destinations, find_destinations};
use super::parts::{ProjectUpdate, skill_at};
use super::planner::{Planner, Targets};
use super::project::pins::open_project;
use super::request::{Deployment, SyncOptions};
use super::revert::plan_revert;
use super::sync::plan_copies;
use crate::catalog::Difference;
use crate::deploy::{Caching, DirPlan, FilePlanner, Receipt, SkipReason, TargetScan};
use crate::home::lookup::nearest_project;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;
use crate::util::path::RealPath;

/// Plans the request's [`Deployment`]. `focus` holds the skills that the command's edit is about.
pub(super) fn plan_deployment(planner: &mut Planner<'_>, focus: BTreeSet<SkillId>) -> Result<()> {
    let request = Arc::clone(&planner.request);
    note_captured(planner, &focus)?;
    match &request.deployment {
        Deployment::None if !planner.captured.is_empty() => record_captured(planner),
        Deployment::None if request.is_for_project() => record_copies_of_old_pins(planner, focus),
        Deployment::None => Ok(()),
        Deployment::Sync(options) if options.is_implied => {
            plan_implied_sync(planner, options, focus)
        }
        Deployment::Sync(options) => {
            if !request.is_for_project() && options.unattended.is_none() {
                open_project(planner, options)?;
            }
            let mut only = None;
            if !options.skills.is_empty() {
                only = Some(options.skills.iter().cloned().collect());
            } else if let Some(bounds) = &options.unattended
                && !bounds.restores_missing
            {
                only = Some(bounds.skills.clone());
            }
            let targets = if options.locked {
                Targets::ProjectOnly
            } else {
                planner.own_targets()
            };
            plan_copies(planner, options, targets, only)
        }
        Deployment::SyncFocus(_) if focus.is_empty() => Ok(()),
        Deployment::SyncFocus(options) => {
            let targets = planner.own_targets();
            plan_copies(planner, options, targets, Some(focus))
        }
        Deployment::Adopt(_) => {
            let targets = planner.own_targets();
            plan_copies(planner, &SyncOptions::default(), targets, Some(focus))
        }
        Deployment::Revert(revert) => plan_revert(planner, revert),
        Deployment::Eject(targets) => plan_ejection(planner, targets),
        Deployment::Write(folders) => {
            planner.catalog.message = "Write a skill's files".into();
            plan_writes(planner, folders)
        }
        Deployment::Configure(message, folders) => {
            planner.catalog.message.clone_from(message);
            plan_writes(planner, folders)
        }
    }
}

/// Plans a sync that goes with another command, and drops its complaints about copies of skills that
/// the command does not concern.
fn plan_implied_sync(
    planner: &mut Planner<'_>,
    options: &SyncOptions,
    mut concerned: BTreeSet<SkillId>,
) -> Result<()> {
    for impact in planner.forecast.impact.values() {
        concerned.extend(impact.skills.iter().cloned());
    }
    let targets = planner.own_targets();
    plan_copies(planner, options, targets, None)?;
    for dir in planner.disk.dirs.iter_mut().filter(|dir| dir.is_target()) {
        dir.skipped.retain(|skipped| {
            !matches!(skipped.reason, SkipReason::Drifted | SkipReason::Foreign)
                || skill_at(&skipped.path).is_none_or(|id| concerned.contains(&id))
        });
    }
    Ok(())
}

/// Plans writing single files. It stops if any is no longer as the command has read it.
pub(super) fn plan_writes(
    planner: &mut Planner<'_>,
    folders: &BTreeMap<RealPath, Vec<Difference>>,
) -> Result<()> {
    for (root, writes) in folders {
        let caching = Caching {
            trust: false,
            refresh: false,
        };
        let mut files = FilePlanner::open(&planner.home.store, root, caching)?;
        for Difference {
            path,
            before,
            after,
        } in writes
        {
            if !files.put(path.clone(), *before, *after)? {
                let message =
                    format!("`{root}/{path}` has changed meanwhile, so nothing was written");
                planner
                    .notices
                    .stop(Need::rerun(Code::StalePlan, message, &[]));
            }
        }
        planner.disk.dirs.push(files.into_plan());
    }
    Ok(())
}

/// Plans receipts for the copies of pins that move. Once its pin has moved, only a receipt can tell
/// a committed copy from an edited one.
fn record_copies_of_old_pins(
    planner: &mut Planner<'_>,
    mut skills: BTreeSet<SkillId>,
) -> Result<()> {
    let Some(ProjectUpdate { before, after, .. }) = &planner.project else {
        return Ok(());
    };
    skills.retain(|id| before.lock.pins.get(id) != after.lock.pins.get(id));

    let home = planner.home;
    let task = planner.begin_checking();
    let scope = DestinationScope::of_project(before).only(&skills);
    for place in find_destinations(home, &planner.catalog.after, scope)?.places {
        // A target that cannot be read is reported by the `sync` that follows.
        let Ok(mut desired) = place.desired else {
            continue;
        };
        desired.is_committed = false;
        let scan = TargetScan::of(&home.store, desired, home.caching(), &task);
        if let Ok(dir) = scan.and_then(|scan| scan.into_plan()) {
            planner.disk.dirs.push(dir.receipts_only());
        }
    }
    Ok(())
}

/// Plans dropping the receipts of `targets`, and leaving their copies.
fn plan_ejection(planner: &mut Planner<'_>, targets: &[String]) -> Result<()> {
    let home = planner.home;
    planner.catalog.message = "Eject".into();
    planner.project = nearest_project(home)?.map(|project| ProjectUpdate {
        before: project.clone(),
        after: project,
        writes_git_rules: false,
    });
    let places = planner.find_destinations(Targets::All, None)?.places;
    let task = planner.begin_checking();
    let chosen = choose_destinations(
        home,
        places,
        targets,
        &planner.catalog.after,
        planner.project_after(),
    )?;
    for Destination { root, desired, .. } in chosen {
        let has_stubs = Receipt::load(&root)
            .is_ok_and(|(receipt, _)| receipt.skills.values().any(|entry| entry.real.is_some()));
        if has_stubs {
            let message = format!(
                "`{root}` has stubs, which do not work without this home; set its mode to `copy`, \
                 with `target set` or in `skillstow.toml`, and sync"
            );
            planner.notices.stop(Need::manual(Code::Stubs, message));
        }
        let planned = desired.and_then(|desired| {
            TargetScan::of(&home.store, desired, home.caching(), &task)?.into_ejection()
        });
        planner
            .disk
            .dirs
            .push(planned.unwrap_or_else(|error| DirPlan::failed(&root, error)));
    }
    Ok(())
}
