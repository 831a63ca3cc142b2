//! Predicts what a later `sync` will meet, for a plan that changes the catalog and leaves the
//! copies.
//!
//! The catalog's preview knows which skills each target gains and loses. Here that is compared with
//! what is really in the folders.

use std::collections::{BTreeMap, BTreeSet};

use super::destination::{Destination, DestinationScope, find_destinations};
use super::parts::{CatalogUpdate, Forecast};
use super::planner::Planner;
use super::project::sets::known_projects;
use crate::catalog::{Membership, Subject, TargetName};
use crate::curate::impact::Impact;
use crate::deploy::{Caching, ScannedSkill, State, TargetScan};
use crate::home::known_dirs::profile_folders;
use crate::object::TreeId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::{Notices, some_skills};
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// Looking ahead must change nothing in a target, not even a cache.
const READ_ONLY: Caching = Caching {
    trust: true,
    refresh: false,
};

/// Corrects the plan's forecast by what is on disk, and warns of copies that will be in the way.
pub(super) fn predict_sync(planner: &mut Planner<'_>) -> Result<()> {
    warn_of_obstacles_in_projects(planner)?;
    check_profile_remains(planner);
    count_plain_copies(planner)?;
    count_rendered_copies(planner);
    Ok(())
}

fn check_profile_remains(planner: &mut Planner<'_>) {
    let CatalogUpdate { before, after, .. } = &planner.catalog;
    let Err(error) = after.catalog.chosen_profile(&after.settings.profile) else {
        return;
    };
    if before
        .catalog
        .chosen_profile(&before.settings.profile)
        .is_ok()
    {
        let message = format!(
            "afterwards {error}, so nothing can be deployed; {}",
            error.hint()
        );
        planner.notices.warn(Code::NoProfile, message);
    }
    planner.forecast.impact.clear();
}

/// Replaces each target's expected changes with those that its folder really needs.
fn count_plain_copies(planner: &mut Planner<'_>) -> Result<()> {
    let home = planner.home;
    let expected = &planner.forecast.impact;
    let touched: BTreeSet<_> = expected
        .values()
        .flat_map(|impact| &impact.skills)
        .cloned()
        .collect();
    if touched.is_empty() {
        return Ok(());
    }
    let former_names = profile_folders(home, &planner.catalog.before)
        .unwrap_or_default()
        .folders;
    let task = planner.begin_checking();
    let scope = DestinationScope::of_profile().only(&touched);
    let mut counted = BTreeMap::<TargetName, Impact>::new();
    for place in find_destinations(home, &planner.catalog.after, scope)?.places {
        let Destination {
            root,
            mut names,
            desired,
            ..
        } = place;
        names.extend(former_names.get(&root).cloned().unwrap_or_default());
        names.retain(|name| expected.contains_key(name));
        if names.is_empty() {
            continue;
        }
        let scan = desired.and_then(|mut desired| {
            planner.claim_captured(&mut desired);
            TargetScan::of(&home.store, desired, READ_ONLY, &task)
        });
        let scan = match scan {
            Ok(scan) => scan,
            Err(error) => {
                warn_unavailable(&mut planner.notices, &root, &error);
                continue;
            }
        };
        for name in names {
            let asked = &expected[&name];
            let impact = counted.entry(name.clone()).or_default();
            let mut staying = Vec::new();
            for copy in scan
                .skills
                .iter()
                .filter(|copy| asked.skills.contains(&copy.id))
            {
                count_copy(impact, copy);
                if copy.wanted.is_some() && asked.leaving.contains(&copy.id) {
                    staying.push(&copy.id);
                }
            }
            if !staying.is_empty() {
                let message = format!(
                    "{name} still sees {}, since another target wants that in `{root}`",
                    some_skills(staying)
                );
                planner.notices.warn(Code::SharedFolder, message);
            }
        }
    }
    // A target that could not be read keeps the numbers that the catalog alone gives.
    planner.forecast.impact.extend(counted);
    drop_unaffected_targets(&mut planner.forecast);
    Ok(())
}

/// Counts the changes in targets with a router or stubs. The catalog's preview cannot: any edit may
/// change a router, and a change of mode changes no member.
fn count_rendered_copies(planner: &mut Planner<'_>) {
    let home = planner.home;
    let CatalogUpdate { before, after, .. } = &planner.catalog;
    let is_changed =
        planner.catalog.changes_content() || before.settings.disabled != after.settings.disabled;
    if !planner.request.leaves_copies() || !is_changed {
        return;
    }
    let mut rendered_names = BTreeSet::new();
    for state in [before, after] {
        let Ok(profile) = state.catalog.profile(&state.settings.profile) else {
            continue;
        };
        for (name, target) in profile.targets {
            if !target.presentation().is_plain() {
                rendered_names.insert(name);
            }
        }
    }
    if rendered_names.is_empty() {
        return;
    }

    let Ok(found) = find_destinations(home, after, DestinationScope::of_profile()) else {
        return;
    };
    let silent = Task::begin(&(), "", None);
    for Destination {
        root,
        names,
        desired,
        ..
    } in found.places
    {
        if names.is_disjoint(&rendered_names) {
            continue;
        }
        match desired.and_then(|desired| TargetScan::of(&home.store, desired, READ_ONLY, &silent)) {
            Ok(scan) => {
                let mut impact = Impact::default();
                for copy in &scan.skills {
                    count_copy(&mut impact, copy);
                }
                for name in names {
                    planner.forecast.impact.insert(name, impact.clone());
                }
            }
            Err(error) => warn_unavailable(&mut planner.notices, &root, &error),
        }
    }
    drop_unaffected_targets(&mut planner.forecast);
}

/// Warns of edited and foreign copies in the known projects whose members change.
fn warn_of_obstacles_in_projects(planner: &mut Planner<'_>) -> Result<()> {
    let home = planner.home;
    for effect in &planner.forecast.membership {
        let Subject::Project { path, folder } = &effect.subject else {
            continue;
        };
        let projects = known_projects(home)?;
        let Some(project) = projects.iter().find(|project| *project.root == **path) else {
            continue;
        };
        let mut moving = BTreeSet::new();
        for change in &effect.skills {
            if member_tree(change.before.as_ref()) != member_tree(change.after.as_ref()) {
                moving.insert(change.id.clone());
            }
        }

        let root = project.target(folder)?;
        let scope = DestinationScope::of_project(project).only(&moving);
        let places = find_destinations(home, &planner.catalog.after, scope)?.places;
        let place = places.into_iter().find(|place| place.root == root);
        let Some(Destination {
            desired: Ok(desired),
            ..
        }) = place
        else {
            continue;
        };
        let silent = Task::begin(&(), "", None);
        let Ok(scan) = TargetScan::of(&home.store, desired, READ_ONLY, &silent) else {
            continue;
        };
        for id in &moving {
            let state = match scan.skills.iter().find(|copy| copy.id == *id) {
                Some(copy) => copy.state(),
                None if root.join(id.as_str()).exists() => State::Foreign,
                None => continue,
            };
            let (code, how) = match state {
                State::Drifted => (Code::Drifted, "has been edited"),
                State::Foreign => (Code::Foreign, "is someone else's"),
                _ => continue,
            };
            let message = format!(
                "`{root}/{id}` {how}, and will be in the way once that project is locked again"
            );
            planner.notices.warn(code, message);
        }
    }
    Ok(())
}

/// Returns the tree that a skill is a member with, or `None` if it is no member.
fn member_tree(membership: Option<&Membership>) -> Option<TreeId> {
    membership.filter(|membership| membership.member)?.tree
}

fn count_copy(impact: &mut Impact, copy: &ScannedSkill) {
    let state = copy.state();
    match state {
        State::Healthy => {}
        State::Missing => impact.install += 1,
        _ if copy.wanted.is_some() => impact.replace += 1,
        _ => impact.remove += 1,
    }
    if state == State::Drifted {
        impact.drifted.push(copy.id.clone());
    } else if state == State::Foreign {
        impact.foreign.push(copy.id.clone());
    }
}

fn drop_unaffected_targets(forecast: &mut Forecast) {
    forecast
        .impact
        .retain(|_, impact| impact.install + impact.replace + impact.remove > 0);
}

fn warn_unavailable(notices: &mut Notices, root: &RealPath, error: &Error) {
    notices.warn(
        Code::Unavailable,
        format!("`{root}` cannot be deployed to: {error}; {}", error.hint()),
    );
}
