//! Resolves the sets that are assigned to a project's targets into pins.

use std::collections::BTreeMap;

use super::pin::pin_from_catalog;
use crate::catalog::resolve::two_trees;
use crate::catalog::{Assignment, Reason, Resolution, Resolver, Subject};
use crate::curate::effects::ProjectTarget;
use crate::curate::guard::not_the_writer;
use crate::home::Home;
use crate::home::known_dirs::KnownFolders;
use crate::home::lookup::{existing_key, find_revision};
use crate::object::{TreeId, TreePath};
use crate::plan::planner::Planner;
use crate::project::{FILE, Locked, Project, Sides};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::Need;

/// How far a command may go in making the lock follow the sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Resolve the assignments that have changed, and move no pin.
    Add,
    /// Also move pins to the revision that an assignment is frozen at.
    Move,
    /// Resolve all assignments afresh.
    Refresh,
}

/// Names one target of `project`, as assignments and their effects do.
pub(crate) fn project_subject(project: &Project, folder: &TreePath) -> Subject {
    Subject::Project {
        path: project.root.to_path_buf(),
        folder: folder.clone(),
    }
}

/// Returns the projects that this home has written in, and the nearest one. A project that cannot
/// be read is left out.
pub(crate) fn known_projects(home: &Home) -> Result<Vec<Project>> {
    let mut roots = KnownFolders::load(home.store.layout())?.others;
    roots.extend(Project::nearest(&home.environment).unwrap_or_default());
    roots.retain(|root| root.join(FILE).exists());
    Ok(roots
        .iter()
        .filter_map(|root| Project::load(root, Sides::Refuse).ok())
        .collect())
}

/// Returns each target of a known project that has an assignment.
pub(crate) fn project_targets(home: &Home) -> Result<Vec<ProjectTarget>> {
    let mut targets = Vec::new();
    for project in known_projects(home)? {
        for (folder, assignment) in &project.file.assignments {
            let host = project.file.hosts.get(folder).cloned().unwrap_or_default();
            let subject = project_subject(&project, folder);
            targets.push(ProjectTarget {
                subject,
                assignment: assignment.clone(),
                host,
            });
        }
    }
    Ok(targets)
}

/// Makes the lock of `project` follow its assignments.
pub(super) fn resolve_project_sets(
    planner: &mut Planner<'_>,
    project: &mut Project,
    reach: Reach,
) -> Result<()> {
    let reassigned = project.reassigned();
    for folder in &reassigned {
        check_writer(planner, project, folder)?;
    }
    project
        .lock
        .assignments
        .retain(|folder, _| project.file.assignments.contains_key(folder));

    // A lock has one pin for each id, so all targets must want the same tree of a skill.
    let mut wanted_trees = BTreeMap::new();
    for (folder, assignment) in project.file.assignments.clone() {
        let resolution = resolve_target(planner, project, &folder, &assignment)?;
        refuse_listed_exclusions(project, &folder, &resolution)?;
        let mut faults = resolution.faults;
        faults.extend(resolution.unknown.into_values());
        let mut members = BTreeMap::new();
        for (id, skill) in resolution.skills {
            let Some(tree) = skill.member() else { continue };
            if let Some(other) = wanted_trees.insert(id.clone(), tree)
                && other != tree
            {
                faults.push(two_trees(&id, other, tree));
            }
            members.insert(id, tree);
        }

        let is_changed = reassigned.contains(&folder);
        let is_due = is_changed || reach == Reach::Refresh;
        if faults.is_empty() && (is_due || assignment.at.is_some()) {
            faults = lock_members(planner, project, &folder, assignment, members, reach)?;
        }
        if is_due {
            let subject = project_subject(project, &folder);
            for fault in &faults {
                let message = format!("{subject}: {fault}; {}", fault.hint());
                planner
                    .notices
                    .needs
                    .push(Need::manual(Code::Invalid, message));
                // What was locked before still works, for someone who lacks the catalog.
                planner.notices.stops |= is_changed;
            }
        }
    }
    Ok(())
}

fn resolve_target(
    planner: &Planner<'_>,
    project: &Project,
    folder: &TreePath,
    assignment: &Assignment,
) -> Result<Resolution> {
    // Anyone can write the project file, so a frozen revision counts only if it is in our history.
    if let Some(at) = assignment.at
        && let Err(error) = find_revision(planner.home, &at.to_string())
    {
        return Ok(Resolution {
            faults: vec![error],
            ..Resolution::default()
        });
    }
    let catalog = &planner.catalog.after.catalog;
    let request = catalog.request_for(assignment, project.file.hosts.get(folder));
    Ok(Resolver::new(catalog, [&request], None)?.resolve(&request))
}

/// Fails if the project lists a skill for `folder` that one of that folder's sets excludes.
fn refuse_listed_exclusions(
    project: &Project,
    folder: &TreePath,
    resolution: &Resolution,
) -> Result<()> {
    let Some(listed) = project.file.targets.get(folder) else {
        return Ok(());
    };
    for id in listed {
        let Some(skill) = resolution.skills.get(id) else {
            continue;
        };
        if let Some(reason) = skill
            .reasons
            .iter()
            .find(|reason| matches!(reason, Reason::ExcludedBySet(_)))
        {
            let what = format!("the project lists `{id}` for `{folder}`, where it is {reason}");
            return Err(cannot_override_set(what));
        }
    }
    Ok(())
}

/// Pins `members` for `folder`. If the lock cannot have them, it changes nothing and returns why.
fn lock_members(
    planner: &Planner<'_>,
    project: &mut Project,
    folder: &TreePath,
    assignment: Assignment,
    members: BTreeMap<SkillId, TreeId>,
    reach: Reach,
) -> Result<Vec<Error>> {
    let before = project
        .lock
        .assignments
        .get(folder)
        .cloned()
        .unwrap_or_default();
    let is_or_was_frozen = assignment.at.is_some() || before.assignment.at.is_some();
    let mut faults = Vec::new();
    let mut to_pin = Vec::new();
    for (id, tree) in &members {
        let Some(pin) = project.lock.pins.get(id) else {
            to_pin.push(id);
            continue;
        };
        let is_listed = project.file.routes().any(|(skill, _)| skill == id);
        let must_match = is_or_was_frozen || (is_listed && !before.skills.contains(id));
        // Like any pin, that of a member stays until it is upgraded.
        if pin.tree == *tree || !must_match {
            continue;
        }
        let conflict = two_trees(id, pin.tree, *tree);
        if is_listed {
            let hint = format!("run `skillstow remove {id} --project`, and let the set bring it");
            faults.push(conflict.with_hint(hint));
        } else if reach == Reach::Add {
            faults.push(conflict.with_hint("run `skillstow lock`"));
        } else {
            to_pin.push(id);
        }
    }
    if faults.is_empty() {
        for id in to_pin {
            pin_from_catalog(planner, project, id, Some(folder.clone()), assignment.at)?;
        }
        let locked = Locked {
            assignment,
            skills: members.into_keys().collect(),
        };
        project.lock.assignments.insert(folder.clone(), locked);
    }
    Ok(faults)
}

/// Stops the plan if the assignment of `folder` may only be changed by another key than ours.
fn check_writer(planner: &mut Planner<'_>, project: &Project, folder: &TreePath) -> Result<()> {
    let after = &planner.catalog.after;
    if let Some(locked) = project.lock.assignments.get(folder)
        && let Some(writer) = &locked.assignment.writer
        && !after.catalog.trust.revoked_keys.contains_key(writer)
        && existing_key(planner.home, after)?.as_ref() != Some(writer)
    {
        planner
            .notices
            .stop(not_the_writer(&project_subject(project, folder), writer));
    }
    Ok(())
}

/// The error for a project that wants other members than a shared set has. `what` says how.
pub(super) fn cannot_override_set(what: String) -> Error {
    Error::new(
        ErrorKind::ProjectMembership,
        format!("{what}, and a project cannot override shared membership"),
        "change the set with `skillstow set edit`, or drop it with \
         `skillstow unassign SET --project`",
    )
}
