//! Every target and skill with its state.

use std::collections::BTreeSet;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::TargetName;
use crate::catalog::layout::CatalogDir;
use crate::deploy::{Caching, DesiredState, ScannedSkill, State, TargetScan};
use crate::folder::compare::{Detail, FileChange, Version};
use crate::home::Home;
use crate::home::copies::{copy_path, faulty_copies};
use crate::home::lookup::nearest_project;
use crate::home::recovery::has_unfinished_work;
use crate::home::rendered::RenderedTarget;
use crate::object::{SnapshotId, TreePath};
use crate::ops::share::pool::{PoolStatus, pool_status};
use crate::ops::share::remote::{RemoteInfo, remote_infos};
use crate::plan::destination::{
    Destination, DestinationScope, Destinations, Withheld, choose_destinations, find_destinations,
};
use crate::plan::project::outputs::{Output, OutputState, plan_outputs};
use crate::project::Project;
use crate::recipe::commands::recovery::{UnfinishedRecipe, unfinished_recipes};
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::path::RealPath;
use crate::util::progress::Task;

/// Which copies are checked, and how closely.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StatusOptions {
    /// Only these skills. All, if empty.
    pub skills: Vec<SkillId>,
    /// Only these targets: agent ids, or paths if they have a `/`. All, if empty.
    pub targets: Vec<String>,
    /// Hash every byte, and trust no cache.
    pub verify: bool,
}

/// The state of all targets.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// Head, unless the catalog has no history yet.
    pub snapshot: Option<SnapshotId>,
    /// The profile's, and the nearest project's.
    pub targets: Vec<TargetStatus>,
    /// The skills with content that waits for a decision.
    pub pending: Vec<SkillId>,
    /// Those of them whose overlay conflicts with it.
    pub conflicted: Vec<SkillId>,
    /// An operation is under way, or was interrupted.
    pub unfinished: bool,
    /// The projects in which a recipe command is under way or was interrupted, or an upgrade waits.
    pub(crate) unfinished_recipes: Vec<UnfinishedRecipe>,
    /// The nearest one, if the current folder is in any.
    pub project: Option<ProjectStatus>,
    pub(crate) pool: Option<PoolStatus>,
    pub(crate) remotes: Vec<RemoteInfo>,
}

/// The nearest project. Its targets are among the others.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ProjectStatus {
    /// The folder of its `skillstow.toml`.
    pub path: RealPath,
    /// Why its lock cannot be deployed as it is.
    pub problems: Vec<String>,
    /// Its stubs, and the files that go with them.
    pub(crate) outputs: Vec<Output>,
}

/// One folder that agents read.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TargetStatus {
    /// Unset if the target has no folder on this machine.
    pub path: Option<RealPath>,
    /// Agents that share a folder share one target.
    pub names: Vec<TargetName>,
    /// What is there, and what should be.
    pub skills: Vec<CopyStatus>,
    /// Why it could not be checked, and what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// One skill in one target.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CopyStatus {
    /// The name of its folder, which for a stranger's folder may be any name.
    pub id: String,
    /// How what is there compares with what is wanted.
    pub state: State,
    /// Whether the skill should be there.
    pub wanted: bool,
    /// It is the nearest project's lock that wants it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    /// Why a skill that is disabled or blocked was asked for, and why it is kept out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// It is disabled or blocked, and its copy stays until the next `sync`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lingers: bool,
    /// How a drifted or foreign copy differs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileChange>,
    /// What running the skill has left in it, which is not drift.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub litter: Vec<TreePath>,
    /// Its files and folders that belong to this machine. They are not drift, and updates keep them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub local: Vec<TreePath>,
    /// Why it, or its files, could not be checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Status {
    /// Whether everything could be checked, and `sync --force` would change no copy.
    pub fn is_clean(&self) -> bool {
        self.project.iter().all(|project| {
            project.problems.is_empty()
                && project.outputs.iter().all(|output| output.state == OutputState::Ok)
        }) && self.targets.iter().all(|target| {
            target.problem.is_none() && target.skills.iter().all(CopyStatus::is_settled)
        })
    }
}

impl CopyStatus {
    /// Whether it is healthy, or is none of our business.
    pub(crate) fn is_settled(&self) -> bool {
        match self.state {
            State::Healthy => true,
            State::Foreign => !self.wanted,
            State::DisabledByProfile | State::DisabledLocally | State::BlockedByCapability => {
                !self.lingers
            }
            _ => false,
        }
    }

    fn bare(id: String, state: State, wanted: bool) -> Self {
        Self {
            id,
            state,
            wanted,
            pinned: false,
            reasons: Vec::new(),
            lingers: false,
            files: Vec::new(),
            litter: Vec::new(),
            local: Vec::new(),
            problem: None,
        }
    }
}

/// Compares the targets with the catalog.
pub(crate) fn read_status(home: &Home, options: &StatusOptions) -> Result<Status> {
    let StatusOptions { skills, targets, verify } = options;
    let mut status = inspect_targets(home, *verify, Detail::Names)?;
    if skills.is_empty() && targets.is_empty() {
        return Ok(status);
    }
    let (current, project) = (home.current()?, nearest_project(home)?);
    if !skills.is_empty() {
        let copies = || status.targets.iter().flat_map(|target| &target.skills);
        for id in skills.iter().filter(|id| copies().all(|copy| copy.id != id.as_str())) {
            current.catalog.known_id(id)?;
        }
        for target in &mut status.targets {
            target.skills.retain(|copy| skills.iter().any(|id| id.as_str() == copy.id));
        }
        status.targets.retain(|target| target.path.is_some() || !target.skills.is_empty());
        status.pending.retain(|id| skills.contains(id));
        status.conflicted.retain(|id| skills.contains(id));
    }
    if !targets.is_empty() {
        let no_skills = BTreeSet::new();
        let scope =
            DestinationScope { project: project.as_ref(), ..DestinationScope::of_profile() };
        let places = find_destinations(home, &current, scope.only(&no_skills))?.places;
        let chosen = choose_destinations(home, places, targets, &current, project.as_ref())?;
        status
            .targets
            .retain(|target| chosen.iter().any(|place| Some(&place.root) == target.path.as_ref()));
    }
    // They go with all of the project's stubs.
    status.project.iter_mut().for_each(|project| project.outputs.clear());
    Ok(status)
}

pub(crate) fn inspect_targets(home: &Home, verify: bool, detail: Detail) -> Result<Status> {
    home.without_lock(|| inspect_once(home, verify, detail, None), Status::is_clean)
}

/// With `only`, every other copy passes for a stranger's.
pub(crate) fn inspect_once(
    home: &Home,
    verify: bool,
    detail: Detail,
    only: Option<&BTreeSet<SkillId>>,
) -> Result<Status> {
    let (current, project) = (home.current()?, nearest_project(home)?);
    let found = find_destinations(
        home,
        &current,
        DestinationScope {
            with_profile: true,
            project: project.as_ref(),
            former_lock: None,
            only: only,
        },
    )?;
    let stubs = project.as_ref().and_then(|project| found.stubs(project));
    let Destinations { places, unplaced, notices } = found;
    let caching = if verify { Caching { trust: false, refresh: false } } else { home.caching() };
    let task = Task::begin(home.progress(), "Checking copies", None);
    let placed = places.into_par_iter().map(
        |Destination { root, names, wanted, withheld, desired, rendered }| {
            let names = Vec::from_iter(names);
            let copies = desired
                .and_then(|desired| copy_statuses(home, desired, withheld, caching, detail, &task))
                .and_then(|mut copies| {
                    rendered
                        .iter()
                        .try_for_each(|rendered| {
                            add_rendered_status(home, &mut copies, rendered, caching)
                        })
                        .map(|()| copies)
                });
            match copies {
                Ok(mut skills) => {
                    if let Some(project) = &project {
                        for copy in &mut skills {
                            copy.pinned =
                                copy.id.parse().is_ok_and(|id| project.is_pinned_at(&root, &id));
                        }
                    }
                    TargetStatus { path: Some(root), names, skills, problem: None }
                }
                Err(error) => unavailable(Some(root), names, wanted, &error),
            }
        },
    );
    let mut targets: Vec<_> = placed.collect();
    // A former target is of no interest once nothing of ours is in it.
    targets.retain(|target| {
        !target.names.is_empty()
            || target.problem.is_some()
            || target.skills.iter().any(|copy| copy.state != State::Foreign || copy.wanted)
    });
    targets.extend(
        unplaced
            .into_iter()
            .map(|target| unavailable(None, vec![target.name], target.wanted, &target.error)),
    );
    let files = project
        .as_ref()
        .zip(stubs)
        .map(|(project, stubs)| plan_outputs(home, project, &stubs, &Default::default()))
        .transpose()?;
    let project = project.map(|project| ProjectStatus {
        outputs: stub_outputs(&project, &targets)
            .into_iter()
            .chain(files.into_iter().flatten().map(|planned| planned.output))
            .collect(),
        problems: project
            .staleness()
            .into_iter()
            .chain(notices.needs.into_iter().map(|need| need.message))
            .collect(),
        path: project.root,
    });
    let ids_on = |shelf| -> Result<BTreeSet<SkillId>> {
        Ok(current
            .catalog
            .entries_in(shelf)?
            .into_iter()
            .filter_map(|(id, _)| id.parse().ok())
            .collect())
    };
    let (merged, upstreams) = (ids_on(CatalogDir::Pending)?, ids_on(CatalogDir::Upstreams)?);
    Ok(Status {
        snapshot: current.head,
        targets,
        pending: merged.union(&upstreams).cloned().collect(),
        conflicted: upstreams.difference(&merged).cloned().collect(),
        unfinished: has_unfinished_work(home)?,
        unfinished_recipes: unfinished_recipes(home)?,
        project,
        pool: pool_status(home, &current)?,
        remotes: remote_infos(home, &current)?,
    })
}

fn copy_statuses(
    home: &Home,
    desired: DesiredState,
    mut withheld: Withheld,
    caching: Caching,
    detail: Detail,
    task: &Task<'_>,
) -> Result<Vec<CopyStatus>> {
    let root = desired.root.clone();
    let survey = TargetScan::of(&home.store, desired, caching, task)?;
    let mut copies: Vec<_> =
        survey.skills.par_iter().map(|skill| copy_status(home, &root, skill, detail)).collect();
    copies.extend(
        survey
            .unmanaged_dirs()?
            .into_iter()
            .map(|name| CopyStatus::bare(name, State::Foreign, false)),
    );
    for copy in &mut copies {
        let Some((state, reasons)) = copy.id.parse().ok().and_then(|id| withheld.remove(&id))
        else {
            continue;
        };
        if copy.state == State::Outdated && !copy.wanted {
            (copy.state, copy.reasons, copy.lingers) = (state, reasons, true);
        }
    }
    let absent = |(id, (state, reasons)): (SkillId, _)| CopyStatus {
        reasons,
        ..CopyStatus::bare(id.to_string(), state, false)
    };
    copies.extend(withheld.into_iter().map(absent));
    copies.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(copies)
}

/// A stub is only as good as what it points at, and a skill within a router as the router.
fn add_rendered_status(
    home: &Home,
    copies: &mut Vec<CopyStatus>,
    rendered: &RenderedTarget,
    caching: Caching,
) -> Result<()> {
    for ((id, tree), state) in faulty_copies(home, &rendered.copies, caching)? {
        if let Some(stub) =
            copies.iter_mut().find(|copy| copy.id == id.as_str() && copy.state == State::Healthy)
        {
            let how = if state == State::Missing { "is missing" } else { "has been changed" };
            stub.problem = Some(format!(
                "`{}`, which it points at, {how}",
                copy_path(home, &id, tree).display()
            ));
            stub.state = if state == State::Missing { state } else { State::Outdated };
        }
    }
    let router = rendered.router().and_then(|id| copies.iter().find(|copy| copy.id == id.as_str()));
    let state = router
        .map(|router| router.state)
        .filter(|state| matches!(state, State::Healthy | State::Missing))
        .unwrap_or(State::Outdated);
    let beside: BTreeSet<_> = copies.iter().map(|copy| copy.id.clone()).collect();
    let beneath =
        rendered.beneath.iter().map(ToString::to_string).filter(|id| !beside.contains(id));
    copies.extend(beneath.map(|id| CopyStatus::bare(id, state, true)));
    copies.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(())
}

fn copy_status(home: &Home, root: &RealPath, skill: &ScannedSkill, detail: Detail) -> CopyStatus {
    let mut status = CopyStatus::bare(skill.id.to_string(), skill.state(), skill.wanted.is_some());
    status.litter = skill.litter().to_vec();
    status.local = skill.local_files();
    status.problem = skill.problem().map(ToString::to_string);
    if matches!(status.state, State::Drifted | State::Foreign) {
        let expected = Version::stored(&home.store, skill.expected());
        match expected.and_then(|expected| {
            expected.changes_to(
                &Version::of_copy(&home.store, root, skill.id.as_str(), skill.expected())?,
                detail,
            )
        }) {
            Ok(files) => status.files = files,
            Err(_) if !skill.expected().is_some_and(|tree| home.store.has_tree(tree)) => {
                status.problem = Some("which files differ cannot be told, since the store lacks the version that is expected".into());
            }
            Err(error) => status.problem = Some(format!("its files cannot be named: {error}")),
        }
    }
    status
}

fn stub_outputs(project: &Project, targets: &[TargetStatus]) -> Vec<Output> {
    let mut outputs = Vec::new();
    for target in targets {
        let Some(folder) = target
            .path
            .as_ref()
            .and_then(|path| project.relative(path))
            .filter(|folder| project.has_stubs_at(folder))
        else {
            continue;
        };
        for copy in target.skills.iter().filter(|copy| copy.wanted || copy.state != State::Foreign)
        {
            let state = match copy.state {
                _ if !copy.wanted => OutputState::Extra,
                State::Healthy => OutputState::Ok,
                State::Missing => OutputState::Missing,
                State::Foreign => OutputState::Foreign,
                _ => OutputState::Stale,
            };
            outputs.extend(TreePath::parse(&copy.id).map(|id| Output {
                path: folder.join_path(&id),
                state,
                problem: None,
            }));
        }
    }
    outputs
}

fn unavailable(
    path: Option<RealPath>,
    names: Vec<TargetName>,
    wanted: Vec<SkillId>,
    error: &Error,
) -> TargetStatus {
    TargetStatus {
        path,
        names,
        skills: wanted
            .into_iter()
            .map(|id| CopyStatus::bare(id.to_string(), State::Unavailable, true))
            .collect(),
        problem: Some(error.with_next_step()),
    }
}
