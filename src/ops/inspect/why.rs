//! Why one skill is, or is not, in each place.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::list::{SkillInfo, show_skill};
use super::status::inspect_once;
use crate::catalog::{Resolver, Subject};
use crate::deploy::State;
use crate::folder::compare::Detail;
use crate::home::Home;
use crate::home::lookup::nearest_project;
use crate::object::TreeId;
use crate::ops::authoring::lint::lint_findings;
use crate::plan::project::sets::project_subject;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::path::RealPath;

/// All that bears on where a skill goes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Explanation {
    pub(crate) id: SkillId,
    /// Unset if only a project's lock or a frozen revision has it.
    pub(crate) skill: Option<SkillInfo>,
    /// Every target of the profile and of the nearest project.
    pub(crate) targets: Vec<Reasoning>,
    /// The sets, roles and other profiles' targets that ask for it.
    pub(crate) others: Vec<Reasoning>,
}

/// One skill at one place.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Reasoning {
    pub(crate) subject: Subject,
    /// Its folder on this machine, if it has one.
    pub(crate) path: Option<RealPath>,
    pub(crate) member: bool,
    pub(crate) tree: Option<TreeId>,
    /// Of the copy there, if there is or should be one.
    pub(crate) state: Option<State>,
    pub(crate) reasons: Vec<String>,
}

/// Explains one skill. It costs the same in any catalog.
pub(crate) fn explain_skill(home: &Home, id: &SkillId) -> Result<Explanation> {
    let (current, project, only) =
        (home.current()?, nearest_project(home)?, BTreeSet::from([id.clone()]));
    let pin = project.as_ref().and_then(|project| project.lock.pins.get(id));
    let details = if pin.is_some() || !current.catalog.frozen_with(id).is_empty() {
        show_skill(home, id).ok()
    } else {
        Some(show_skill(home, id)?)
    };
    let status = inspect_once(home, false, Detail::Names, Some(&only))?;
    let state_at = |path: Option<&RealPath>| {
        let target =
            status.targets.iter().find(|target| path.is_some() && target.path.as_ref() == path)?;
        Some(target.skills.iter().find(|copy| copy.id == id.as_str())?.state)
    };
    let profile = current.catalog.chosen_profile(&current.settings.profile)?;
    let demands = current.catalog.requests(&current.settings)?;
    let resolver = Resolver::new(&current.catalog, demands.values(), Some(&only))?;
    let (mut targets, mut others) = (Vec::new(), Vec::new());
    for (subject, demand) in &demands {
        let own = match subject {
            Subject::Target { profile: name, name: target }
                if *name == current.settings.profile =>
            {
                profile.targets.get(target)
            }
            _ => None,
        };
        let resolution = resolver.resolve(demand);
        let resolved = resolution.skills.get(id);
        let mut reasons = resolved.map_or_else(
            || vec!["no route, set or rule asks for it".into()],
            |resolved| resolved.describe(),
        );
        let tree = resolved.and_then(|resolved| resolved.member());
        if let Some(tree) = tree.filter(|_| own.is_some()) {
            let findings = lint_findings(home, id, tree).unwrap_or_default();
            let blocking =
                current.catalog.unsafe_by(&current.catalog.policy()?, tree, &findings)?;
            reasons.extend(blocking.iter().map(|exclusion| {
                format!("the scan keeps it from being deployed: {}", exclusion.message)
            }));
        }
        reasons.extend(resolution.problems());
        let path =
            own.map(|target| target.locate(&current.settings, &home.environment)).transpose();
        reasons.extend(path.as_ref().err().map(|error| error.with_next_step()));
        let path = path.unwrap_or_default();
        let reasoning = Reasoning {
            subject: subject.clone(),
            state: state_at(path.as_ref()),
            path,
            member: tree.is_some(),
            tree,
            reasons,
        };
        match own {
            Some(_) => targets.push(reasoning),
            None => others.extend(resolved.map(|_| reasoning)),
        }
    }
    let wanted_at: BTreeSet<_> = targets
        .iter()
        .filter(|target| target.member)
        .filter_map(|target| target.path.clone())
        .collect();
    for target in targets.iter_mut().filter(|target| {
        !target.member && target.path.as_ref().is_some_and(|path| wanted_at.contains(path))
    }) {
        target
            .reasons
            .push("it is there all the same, since another target at this folder wants it".into());
    }
    for (project, folder) in project
        .iter()
        .flat_map(|project| project.folders().into_iter().map(move |folder| (project, folder)))
    {
        let (path, tree) = (
            project.target(folder)?,
            pin.filter(|pin| pin.targets.contains_key(folder)).map(|pin| pin.tree),
        );
        let mut reasons = if tree.is_some() {
            project.reasons(id, folder)
        } else {
            vec!["the lock does not pin it there".into()]
        };
        if let Some(assignment) = project.file.assignments.get(folder) {
            let demand = current.catalog.request_for(assignment, project.file.hosts.get(folder));
            let resolution =
                Resolver::new(&current.catalog, [&demand], Some(&only))?.resolve(&demand);
            reasons.extend(
                resolution.skills.get(id).into_iter().flat_map(|resolved| resolved.describe()),
            );
        }
        targets.push(Reasoning {
            subject: project_subject(project, folder),
            state: state_at(Some(&path)),
            path: Some(path),
            member: tree.is_some(),
            tree,
            reasons,
        });
    }
    Ok(Explanation { id: id.clone(), skill: details.map(|details| details.info), targets, others })
}
