//! Implements `status`, which compares every target with what the catalog and the nearest project
//! want there.

mod libraries;
pub(crate) mod report;
pub(crate) mod target;

use std::collections::BTreeSet;

use libraries::changed_libraries;
use rayon::prelude::*;
use report::{ProjectStatus, Status, TargetStatus};
use target::{target_status, unavailable};

use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::deploy::{Caching, State};
use crate::folder::compare::Detail;
use crate::home::Home;
use crate::home::lookup::nearest_project;
use crate::home::recovery::has_unfinished_work;
use crate::home::unlocked::read_without_lock;
use crate::object::TreePath;
use crate::ops::editable::folders::{EditableSkill, changed, missing_folders};
use crate::ops::share::pool::pool_status;
use crate::ops::share::remote::remote_infos;
use crate::plan::destination::{
    DestinationScope, Destinations, choose_destinations, find_destinations,
};
use crate::plan::project::outputs::{Output, OutputState, plan_outputs};
use crate::project::Project;
use crate::recipe::commands::recovery::unfinished_recipes;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::progress::Task;

/// Which copies are checked, and how closely.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StatusOptions {
    /// The skills to report. If empty, all are reported.
    pub skills: Vec<SkillId>,
    /// The targets to report: agent ids, or paths if they have a `/`. If empty, all are reported.
    pub targets: Vec<String>,
    /// Hash every byte, and trust no cache.
    pub verify: bool,
}

/// Compares the targets with the catalog.
pub(crate) fn read_status(home: &Home, options: &StatusOptions) -> Result<Status> {
    let StatusOptions {
        skills,
        targets,
        verify,
    } = options;
    let caching = if *verify {
        Caching {
            trust: false,
            refresh: false,
        }
    } else {
        home.caching()
    };
    let mut status = inspect_targets(home, caching, Detail::Names)?;
    let current = home.current()?;
    let mut editable = EditableSkill::all(home, &current)?;
    editable.retain(|each| skills.is_empty() || skills.contains(&each.skill.id));
    status.missing_folders = missing_folders(&editable);
    for each in changed(&current, editable)? {
        status.edited.push(each.skill.id);
    }
    status.edited.sort();
    status.changed_libraries = changed_libraries(home, &current)?;
    status
        .changed_libraries
        .retain(|library| skills.is_empty() || skills.contains(&library.id));
    if skills.is_empty() && targets.is_empty() {
        return Ok(status);
    }
    let project = nearest_project(home)?;
    if !skills.is_empty() {
        let copies = || status.targets.iter().flat_map(|target| &target.skills);
        for id in skills
            .iter()
            .filter(|id| copies().all(|copy| copy.id != id.as_str()))
        {
            current.catalog.known_id(id)?;
        }
        for target in &mut status.targets {
            target
                .skills
                .retain(|copy| skills.iter().any(|id| id.as_str() == copy.id));
        }
        status
            .targets
            .retain(|target| target.path.is_some() || !target.skills.is_empty());
        status.pending.retain(|id| skills.contains(id));
        status.conflicted.retain(|id| skills.contains(id));
    }
    if !targets.is_empty() {
        let no_skills = BTreeSet::new();
        let scope = DestinationScope {
            project: project.as_ref(),
            ..DestinationScope::of_profile()
        };
        let places = find_destinations(home, &current, scope.only(&no_skills))?.places;
        let chosen = choose_destinations(home, places, targets, &current, project.as_ref())?;
        status.targets.retain(|target| {
            chosen
                .iter()
                .any(|place| Some(&place.root) == target.path.as_ref())
        });
    }
    // The outputs describe all of the project's stubs, so a narrowed status leaves them out.
    if let Some(project) = &mut status.project {
        project.outputs.clear();
    }
    Ok(status)
}

/// Reads the status of all targets, without taking the home's lock.
pub(super) fn inspect_targets(home: &Home, caching: Caching, detail: Detail) -> Result<Status> {
    read_without_lock(
        home,
        || inspect_once(home, caching, detail, None),
        Status::is_clean,
    )
}

/// Reads the status once, even if another command is writing meanwhile. With `only`, the copies of
/// all other skills are reported as foreign.
pub(super) fn inspect_once(
    home: &Home,
    caching: Caching,
    detail: Detail,
    only: Option<&BTreeSet<SkillId>>,
) -> Result<Status> {
    let current = home.current()?;
    let project = nearest_project(home)?;
    let scope = DestinationScope {
        project: project.as_ref(),
        only,
        ..DestinationScope::of_profile()
    };
    let destinations = find_destinations(home, &current, scope)?;
    let stubs = project
        .as_ref()
        .and_then(|project| destinations.stubs(project));
    let Destinations {
        places,
        unplaced,
        notices,
    } = destinations;

    let task = Task::begin(home.progress(), "Checking copies", None);
    let mut targets: Vec<_> = places
        .into_par_iter()
        .map(|destination| {
            target_status(home, destination, project.as_ref(), caching, detail, &task)
        })
        .collect();
    // A former target is of no interest once nothing of ours is in it.
    targets.retain(|target| {
        !target.names.is_empty()
            || target.problem.is_some()
            || target
                .skills
                .iter()
                .any(|copy| copy.state != State::Foreign || copy.wanted)
    });
    for target in unplaced {
        targets.push(unavailable(
            None,
            vec![target.name],
            target.wanted,
            &target.error,
        ));
    }

    let mut project_status = None;
    if let Some(project) = project {
        let mut outputs = stub_outputs(&project, &targets);
        if let Some(stubs) = &stubs {
            let files = plan_outputs(home, &project, stubs, &Default::default())?;
            outputs.extend(files.into_iter().map(|planned| planned.output));
        }
        let mut problems = Vec::from_iter(project.staleness());
        problems.extend(notices.needs.into_iter().map(|need| need.message));
        project_status = Some(ProjectStatus {
            path: project.root,
            problems,
            outputs,
        });
    }

    // An overlay's new upstream has a pending version only if the two merged cleanly.
    let merged = ids_in(&current.catalog, CatalogDir::Pending)?;
    let upstreams = ids_in(&current.catalog, CatalogDir::Upstreams)?;
    Ok(Status {
        snapshot: current.head,
        targets,
        pending: merged.union(&upstreams).cloned().collect(),
        conflicted: upstreams.difference(&merged).cloned().collect(),
        edited: Vec::new(),
        missing_folders: BTreeSet::new(),
        changed_libraries: Vec::new(),
        unfinished: has_unfinished_work(home)?,
        unfinished_recipes: unfinished_recipes(home)?,
        project: project_status,
        pool: pool_status(home, &current)?,
        remotes: remote_infos(home, &current)?,
    })
}

fn ids_in(catalog: &Catalog<'_>, dir: CatalogDir) -> Result<BTreeSet<SkillId>> {
    Ok(catalog
        .entries_in(dir)?
        .into_iter()
        .filter_map(|(id, _)| id.parse().ok())
        .collect())
}

/// Returns the state of each stub in the project's targets.
fn stub_outputs(project: &Project, targets: &[TargetStatus]) -> Vec<Output> {
    let mut outputs = Vec::new();
    for target in targets {
        let Some(path) = &target.path else { continue };
        let mut folders = project.file.presentations.keys();
        let Some(folder) =
            folders.find(|folder| project.has_stubs_at(folder) && project.leads_to(folder, path))
        else {
            continue;
        };
        for copy in target
            .skills
            .iter()
            .filter(|copy| copy.wanted || copy.state != State::Foreign)
        {
            let state = match copy.state {
                _ if !copy.wanted => OutputState::Extra,
                State::Healthy => OutputState::Ok,
                State::Missing => OutputState::Missing,
                State::Foreign => OutputState::Foreign,
                _ => OutputState::Stale,
            };
            if let Ok(id) = TreePath::parse(&copy.id) {
                outputs.push(Output {
                    path: folder.join_path(&id),
                    state,
                    problem: None,
                });
            }
        }
    }
    outputs
}
