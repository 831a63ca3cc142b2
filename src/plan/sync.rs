//! Plans bringing the copies in targets in line with the catalog and the project's lock.

use std::collections::BTreeSet;

use super::advice::advise_on_targets;
use super::destination::{Destination, Destinations, Unplaced, choose_destinations};
use super::gate::vet_arrivals;
use super::planner::{Planner, Targets};
use super::project::obtain::obtain_pins;
use super::project::rules::{LicenseCheck, broken_rules};
use super::rendered::note_rendered_target;
use super::request::{Deployment, SyncOptions};
use crate::deploy::{DesiredState, DirPlan, TargetScan};
use crate::git::lfs::{POINTER_SIZE_LIMIT, Pointer};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, some_skills};
use crate::util::progress::Task;

/// Plans the copies in the targets that `options` choose. With `only`, other skills stay as they
/// are.
pub(super) fn plan_copies(
    planner: &mut Planner<'_>,
    options: &SyncOptions,
    targets: Targets,
    only: Option<BTreeSet<SkillId>>,
) -> Result<()> {
    if stop_for_broken_rules(planner, only.as_ref())? {
        return Ok(());
    }
    obtain_rendered_pins(planner)?;
    let found = planner.find_destinations(targets, only.as_ref())?;
    // The project's index and git rules name all its stubs, so a sync of some targets leaves those.
    if options.targets.is_empty() {
        planner.stubs = planner
            .project_after()
            .and_then(|project| found.stubs(project));
    }
    let Destinations {
        places,
        unplaced,
        notices,
    } = found;
    planner.notices.append(notices);
    if planner.is_stopped() {
        return Ok(());
    }

    let task = planner.begin_checking();
    let after = &planner.catalog.after;
    let chosen = choose_destinations(
        planner.home,
        places,
        &options.targets,
        after,
        planner.project_after(),
    )?;
    let mut unmet: Vec<&SkillId> = options.skills.iter().collect();
    for Destination {
        root,
        names,
        desired,
        rendered,
        presentation,
        ..
    } in chosen
    {
        let planned =
            desired.and_then(|desired| plan_target(planner, desired, options, &mut unmet, &task));
        let dir = planned.unwrap_or_else(|error| DirPlan::failed(&root, error));
        if let Some(rendered) = rendered {
            unmet.retain(|id| !rendered.has(id));
            note_rendered_target(planner, &dir, &rendered, &presentation)?;
        }
        planner.disk.dirs.push(dir);
        planner
            .forecast
            .impact
            .retain(|name, _| !names.contains(name));
    }
    drop(task);

    let affected: BTreeSet<_> = planner.forecast.impact.keys().cloned().collect();
    if only.is_none() && options.targets.is_empty() && targets == Targets::All {
        planner.forecast.impact.clear();
    }
    for id in unmet {
        planner.catalog.after.catalog.known_skill(id)?;
        let message = format!("`{id}` is not wanted there; see `skillstow why {id}`");
        planner.notices.warn(Code::NotRouted, message);
    }
    if options.targets.is_empty() {
        for Unplaced { name, error, .. } in unplaced {
            let message = format!("{error}; {}", error.hint());
            if !options.is_implied {
                let need = Need::manual(Code::Unavailable, message);
                planner.notices.needs.push(need);
            } else if affected.contains(&name) {
                planner.notices.warn(Code::Unavailable, message);
            }
        }
    }

    obtain_deployed_pins(planner)?;
    vet_arrivals(planner)?;
    advise_on_targets(planner)
}

/// Compares one target with `desired`, and returns the steps that make them match. The skills that
/// it meets there are taken out of `unmet`.
fn plan_target(
    planner: &mut Planner<'_>,
    mut desired: DesiredState,
    options: &SyncOptions,
    unmet: &mut Vec<&SkillId>,
    task: &Task<'_>,
) -> Result<DirPlan> {
    let home = planner.home;
    let root = desired.root.clone();
    if let Deployment::Adopt(links) = &planner.request.deployment {
        desired.adopted = links.get(&root).cloned().unwrap_or_default();
    }
    planner.claim_captured(&mut desired);

    let mut scan = TargetScan::of(&home.store, desired, home.caching(), task)?;
    if let Some(bounds) = &options.unattended {
        scan.skills.retain(|copy| bounds.may_change(copy));
    }
    unmet.retain(|id| scan.skills.iter().all(|skill| skill.id != **id));
    for skill in &scan.skills {
        if skill.may_be_an_edit() {
            planner
                .disk
                .capturable
                .insert((root.clone(), skill.id.clone()));
        }
    }
    let litter_removal = options.clears_litter.then(|| scan.plan_litter_removal());
    let mut plan =
        scan.into_plan_forcing(|id| options.force && !planner.uncaptured.contains(id))?;
    if let Some(removal) = litter_removal {
        plan.overrule(removal?);
    }
    Ok(plan)
}

/// Gets the pinned trees that routers and stubs are rendered from, or stops the plan.
fn obtain_rendered_pins(planner: &mut Planner<'_>) -> Result<()> {
    let Some(project) = planner.project_after() else {
        return Ok(());
    };
    let home = planner.home;
    let after = &planner.catalog.after;
    let mut lacking: Vec<_> = project.presented_pins().collect();
    lacking.retain(|(_, pin)| {
        !home.store.lists_tree(pin.tree) && after.catalog.refusal(pin.tree) == Ok(None)
    });
    for need in obtain_pins(home, after, project, lacking)? {
        planner.notices.stop(need);
    }
    Ok(())
}

/// Gets every pinned tree that the plan would deploy, or stops the plan.
fn obtain_deployed_pins(planner: &mut Planner<'_>) -> Result<()> {
    let Some(project) = planner.project_after() else {
        return Ok(());
    };
    let incoming: BTreeSet<_> = planner
        .disk
        .dirs
        .iter()
        .flat_map(|dir| dir.incoming())
        .collect();
    // What is rendered from a pin has another id, so any arrival may be made from it.
    let may_be_rendered =
        |folder: &TreePath| project.file.presentations.contains_key(folder) && !incoming.is_empty();
    let mut needed: Vec<_> = project.lock.pins.iter().collect();
    needed.retain(|(_, pin)| {
        pin.targets.iter().any(|(folder, placement)| {
            incoming.contains(&Node::Folder(placement.tree)) || may_be_rendered(folder)
        })
    });
    let home = planner.home;
    let needs = obtain_pins(home, &planner.catalog.after, project, needed.clone())?;
    let mut with_pointers = Vec::new();
    for (id, pin) in needed {
        if needs.is_empty() && has_lfs_pointer(&home.store, pin.tree)? {
            with_pointers.push(id.clone());
        }
    }
    for need in needs {
        planner.notices.stop(need);
    }
    if !with_pointers.is_empty() {
        let message = format!(
            "the lock pins {} with a Git LFS pointer in place of a file; \
             `skillstow update --project --sync` fetches the file",
            some_skills(with_pointers)
        );
        planner.notices.warn(Code::LfsPointer, message);
    }
    Ok(())
}

fn has_lfs_pointer(store: &Store, tree: TreeId) -> Result<bool> {
    for node in store.files(tree)?.into_values() {
        if let Some((blob, size)) = node.as_file()
            && size < POINTER_SIZE_LIMIT
            && Pointer::parse(&store.blob(blob)?).is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Stops the plan if a pin that it may deploy breaks a rule, and returns whether one does.
fn stop_for_broken_rules(
    planner: &mut Planner<'_>,
    only: Option<&BTreeSet<SkillId>>,
) -> Result<bool> {
    let Some(project) = planner.project_after() else {
        return Ok(false);
    };
    let mut pins = Vec::from_iter(&project.lock.pins);
    pins.retain(|(id, _)| only.is_none_or(|only| only.contains(id)));
    let needs = broken_rules(
        planner.home,
        &planner.catalog.after,
        project,
        pins,
        LicenseCheck::FromLock,
    )?;
    let is_broken = !needs.is_empty();
    for need in needs {
        planner.notices.stop(need);
    }
    Ok(is_broken)
}
