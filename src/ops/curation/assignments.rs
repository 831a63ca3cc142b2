//! Assigns sets to targets and roles, and exports all assignments for other programs to read.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::targets::plan_with_new_folders;
use crate::catalog::{Assignment, Membership, ProfileName, Resolver, RoleName, SetName, Subject};
use crate::curate::amend::{Amendment, Direction};
use crate::curate::assign::{Assign, Reassignment};
use crate::home::Home;
use crate::home::lookup::find_revision;
use crate::object::SnapshotId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::edit::PinEdit;
use crate::plan::project::sets::{known_projects, project_subject};
use crate::plan::request::{Deployment, Request, SyncOptions};
use crate::project::{Project, Sides};
use crate::trust::Fingerprint;
use crate::util::error::{Error, Result};

/// Whose assignment changes, and how.
#[derive(Clone, Debug, Default)]
pub(crate) struct AssignOptions {
    /// The sets to assign or take away. Taking away an empty list takes away all.
    pub(crate) sets: BTreeSet<SetName>,
    pub(crate) direction: Direction,
    /// Agent ids, names of targets, or paths if they have a `/`.
    pub(crate) targets: Vec<String>,
    pub(crate) roles: Vec<RoleName>,
    /// Whether `targets` belong to the nearest project, or to a new one in the current folder. No
    /// targets then means all of the project's.
    pub(crate) project: bool,
    /// The profile of `targets`, if not this machine's.
    pub(crate) profile: Option<ProfileName>,
    /// The revision to freeze the assignment at. Without one, it follows head.
    pub(crate) at: Amendment<String>,
    /// The only signer who may change it.
    pub(crate) writer: Amendment<Fingerprint>,
    pub(crate) sync: Option<SyncOptions>,
}

/// Every assignment, resolved (`format/schemas/assignments.schema.json`).
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Registry {
    pub(crate) version: u32,
    pub(crate) snapshot: Option<SnapshotId>,
    pub(crate) assignments: Vec<AssignmentInfo>,
}

/// What one role or target gets.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct AssignmentInfo {
    pub(crate) subject: Subject,
    pub(crate) sets: BTreeSet<SetName>,
    /// A target gets this role's sets too.
    pub(crate) role: Option<RoleName>,
    /// Where its sets are resolved: head, unless it is frozen.
    pub(crate) revision: Option<SnapshotId>,
    pub(crate) frozen: bool,
    pub(crate) writer: Option<Fingerprint>,
    /// In order of id, and whatever this machine has disabled. Of a project, as its lock has them.
    pub(crate) skills: Vec<Membership>,
    /// With any, `skills` must not be deployed.
    pub(crate) problems: Vec<String>,
}

/// Plans giving sets to targets and roles, or taking them away.
pub(crate) fn plan_assign(home: &Home, options: AssignOptions) -> Result<Plan<'_>> {
    let AssignOptions {
        sets,
        direction,
        targets,
        roles,
        project,
        profile,
        at,
        writer,
        sync,
    } = options;
    let at = match at {
        Amendment::Set(typed) => Amendment::Set(find_revision(home, &typed)?),
        Amendment::Clear => Amendment::Clear,
        Amendment::Keep => Amendment::Keep,
    };
    let change = Reassignment {
        direction,
        sets,
        at,
        writer,
    };
    if !project {
        if targets.is_empty() && roles.is_empty() {
            return Err(Error::invalid(
                "no target or role is named",
                "name one with `--to TARGET` or `--role NAME`",
            ));
        }
        return plan_with_new_folders(
            home,
            Request::of(
                Assign {
                    change,
                    targets,
                    roles,
                    profile,
                },
                sync,
            ),
        );
    }
    if !roles.is_empty() || profile.is_some() {
        return Err(Error::invalid(
            "a project picks sets only for its own targets",
            "leave out `--role` and `--profile`, or `--project`",
        ));
    }
    let project = Project::load(&Project::nearest_or_here(&home.environment)?, Sides::Refuse)?;
    let mut targets = project.name_targets(&targets, &home.environment)?;
    // Agents that share a folder share its assignment.
    let mut seen = BTreeSet::new();
    targets.retain(|_, folder| seen.insert(folder.clone()));
    let deployment = sync.map_or(Deployment::None, Deployment::Sync);
    make_plan(
        home,
        Request {
            pins: Some((project.root, PinEdit::Assign { targets, change })),
            deployment,
            ..Request::default()
        },
    )
}

/// Returns every skill that a set, a role or a profile's target asks for, with why it is in or out.
pub(crate) fn memberships_of(home: &Home, subject: &Subject) -> Result<Vec<Membership>> {
    let current = home.current()?;
    let requests = current.catalog.requests(&current.settings)?;
    let Some(request) = requests.get(subject) else {
        return Ok(Vec::new());
    };
    let resolution = Resolver::new(&current.catalog, [request], None)?.resolve(request);
    Ok(resolution
        .skills
        .iter()
        .map(|(id, skill)| Membership::of(id, skill))
        .collect())
}

/// Returns the assignments of every role, of every profile's targets, and of known projects.
pub(crate) fn assignment_registry(home: &Home) -> Result<Registry> {
    let current = home.current()?;
    let mut registry = current.catalog.registry()?;
    registry.retain(|_, (assignment, role)| !assignment.is_empty() || role.is_some());
    let requests: BTreeMap<_, _> = current
        .catalog
        .requests(&Default::default())?
        .into_iter()
        .filter(|(subject, _)| registry.contains_key(subject))
        .collect();
    let resolver = Resolver::new(&current.catalog, requests.values(), None)?;
    let info = |subject, Assignment { sets, at, writer }, role, skills, problems| AssignmentInfo {
        subject,
        sets,
        role,
        revision: at.or(current.head),
        frozen: at.is_some(),
        writer: writer.filter(|writer| !current.catalog.trust.revoked_keys.contains_key(writer)),
        skills,
        problems,
    };
    let mut assignments = Vec::new();
    for ((subject, (assignment, role)), request) in registry.into_iter().zip(requests.values()) {
        let resolution = resolver.resolve(request);
        let members = resolution
            .skills
            .iter()
            .filter(|(_, skill)| skill.member().is_some())
            .map(|(id, skill)| Membership::of(id, skill));
        assignments.push(info(
            subject,
            assignment,
            role,
            members.collect(),
            resolution.problems(),
        ));
    }
    for project in known_projects(home)? {
        for (folder, assignment) in &project.file.assignments {
            let pins = project
                .lock
                .pins
                .iter()
                .filter(|(_, pin)| pin.targets.contains_key(folder));
            let skills = pins.map(|(id, pin)| Membership {
                id: id.clone(),
                member: true,
                tree: Some(pin.tree),
                reasons: project.reasons(id, folder),
            });
            assignments.push(info(
                project_subject(&project, folder),
                assignment.clone(),
                None,
                skills.collect(),
                Vec::from_iter(project.staleness()),
            ));
        }
    }
    Ok(Registry {
        version: 1,
        snapshot: current.head,
        assignments,
    })
}
