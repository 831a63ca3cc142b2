//! Resolving the sets that a project picks into pins.

use std::collections::BTreeMap;

use crate::catalog::resolve::two_trees;
use crate::catalog::{Assignment, Reason, Resolution, Resolver, Subject};
use crate::curate::effects::ProjectTargets;
use crate::curate::guard::not_the_writer;
use crate::home::Home;
use crate::home::known_dirs::KnownFolders;
use crate::home::lookup::{existing_key, find_revision};
use crate::object::{TreeId, TreePath};
use crate::plan::Plan;
use crate::project::{FILE, Locked, Project, Sides};
use crate::skill::SkillId;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::Need;

/// How far a command may go in making the lock follow the sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// It resolves assignments that have changed, and moves no pin.
    Add,
    /// It also moves pins to a frozen revision.
    Move,
    /// It resolves them all afresh.
    Refresh,
}

impl Project {
    pub(crate) fn subject(&self, folder: &TreePath) -> Subject {
        Subject::Project { path: self.root.to_path_buf(), folder: folder.clone() }
    }
}

/// The projects that this home has written in, and the nearest. One that cannot be read is left out.
pub(crate) fn known_projects(home: &Home) -> Result<Vec<Project>> {
    let mut roots = KnownFolders::load(home.store.layout())?.others;
    roots.extend(Project::nearest(&home.environment).unwrap_or_default());
    Ok(roots
        .iter()
        .filter(|root| root.join(FILE).exists())
        .filter_map(|root| Project::load(root, Sides::Refuse).ok())
        .collect())
}

pub(crate) fn project_targets(home: &Home) -> Result<ProjectTargets> {
    let mut targets = Vec::new();
    for project in known_projects(home)? {
        for (folder, assignment) in &project.file.assignments {
            targets.push((
                project.subject(folder),
                assignment.clone(),
                project.file.hosts.get(folder).cloned().unwrap_or_default(),
            ));
        }
    }
    Ok(targets)
}

impl Plan<'_> {
    pub(crate) fn resolve_sets(&mut self, project: &mut Project, reach: Reach) -> Result<()> {
        let reassigned = project.reassigned();
        for folder in &reassigned {
            self.check_writer(project, folder)?;
        }
        project.lock.assignments.retain(|folder, _| project.file.assignments.contains_key(folder));
        let mut wanted = BTreeMap::new();
        for (folder, assignment) in project.file.assignments.clone() {
            let (subject, is_changed) = (project.subject(&folder), reassigned.contains(&folder));
            let Resolution { skills, unknown, mut faults } =
                self.resolve_target(project, &folder, &assignment)?;
            faults.extend(unknown.into_values());
            for id in project.file.targets.get(&folder).into_iter().flatten() {
                if let Some(reason) = skills.get(id).and_then(|skill| {
                    skill.reasons.iter().find(|reason| matches!(reason, Reason::ExcludedBySet(_)))
                }) {
                    return Err(overriding(format!(
                        "the project lists `{id}` for `{folder}`, where it is {reason}"
                    )));
                }
            }
            let members: BTreeMap<_, _> = skills
                .iter()
                .filter_map(|(id, skill)| Some((id.clone(), skill.member()?)))
                .collect();
            for (id, tree) in &members {
                // A lock has one pin for each id.
                faults.extend(
                    wanted
                        .insert(id.clone(), *tree)
                        .filter(|other| other != tree)
                        .map(|other| two_trees(id, (other, *tree))),
                );
            }
            let is_due = is_changed || reach == Reach::Refresh;
            if faults.is_empty() && (is_due || assignment.at.is_some()) {
                faults = self.lock_members(project, &folder, assignment, members, reach)?;
            }
            for fault in faults.iter().filter(|_| is_due) {
                self.notices
                    .needs
                    .push(Need::manual("invalid", format!("{subject}: {fault}; {}", fault.hint())));
                // What was locked before still works, for someone who lacks the catalog.
                self.notices.stops |= is_changed;
            }
        }
        Ok(())
    }

    fn resolve_target(
        &self,
        project: &Project,
        folder: &TreePath,
        assignment: &Assignment,
    ) -> Result<Resolution> {
        // Only history has been admitted, and anyone can write the file.
        if let Some(Err(error)) = assignment.at.map(|at| find_revision(self.home, &at.to_string()))
        {
            return Ok(Resolution { faults: vec![error], ..Resolution::default() });
        }
        let demand = self.after.catalog.demand_of(assignment, project.file.hosts.get(folder));
        Ok(Resolver::new(&self.after.catalog, [&demand], None)?.resolve(&demand))
    }

    /// Returns why the lock cannot have `members`, if so.
    fn lock_members(
        &self,
        project: &mut Project,
        folder: &TreePath,
        assignment: Assignment,
        members: BTreeMap<SkillId, TreeId>,
        reach: Reach,
    ) -> Result<Vec<Error>> {
        let before = project.lock.assignments.get(folder).cloned().unwrap_or_default();
        let (mut faults, mut fresh) = (Vec::new(), Vec::new());
        for (id, tree) in &members {
            let is_listed = project.file.routes().any(|(skill, _)| skill == id);
            let must_match = assignment.at.is_some()
                || before.assignment.at.is_some()
                || (is_listed && !before.skills.contains(id));
            match project.lock.pins.get(id) {
                // Like any pin, it stays until it is upgraded.
                Some(pin) if pin.tree == *tree || !must_match => {}
                Some(pin) if is_listed || reach == Reach::Add => {
                    let hint = if is_listed {
                        format!("run `skillstow remove {id} --project`, and let the set bring it")
                    } else {
                        "run `skillstow lock`".into()
                    };
                    faults.push(two_trees(id, (pin.tree, *tree)).with_hint(hint));
                }
                _ => fresh.push(id),
            }
        }
        if faults.is_empty() {
            fresh.into_iter().try_for_each(|id| {
                self.pin_from_catalog(project, id, Some(folder.clone()), assignment.at).map(drop)
            })?;
            project.lock.assignments.insert(
                folder.clone(),
                Locked { assignment, skills: members.into_keys().collect() },
            );
        }
        Ok(faults)
    }

    fn check_writer(&mut self, project: &Project, folder: &TreePath) -> Result<()> {
        let writer = project
            .lock
            .assignments
            .get(folder)
            .and_then(|locked| locked.assignment.writer.as_ref());
        if let Some(writer) =
            writer.filter(|writer| !self.after.catalog.trust.revoked_keys.contains_key(writer))
            && existing_key(self.home, &self.after)?.as_ref() != Some(writer)
        {
            self.notices.stop(not_the_writer(&project.subject(folder), writer));
        }
        Ok(())
    }
}

pub(crate) fn overriding(what: String) -> Error {
    Error::new(
        ErrorKind::ProjectMembership,
        format!("{what}, and a project cannot override shared membership"),
        "change the set with `skillstow set edit`, or drop it with `skillstow unassign SET --project`",
    )
}
