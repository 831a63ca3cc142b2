//! Implements `why`, which explains why one skill is or is not in each target, set and role.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::list::SkillInfo;
use super::show::show_skill;
use super::status::inspect_once;
use super::status::report::Status;
use crate::catalog::{Resolver, Subject};
use crate::deploy::State;
use crate::folder::compare::Detail;
use crate::home::lookup::nearest_project;
use crate::home::{Home, HomeState};
use crate::object::TreeId;
use crate::ops::authoring::lint::lint_findings;
use crate::plan::project::sets::project_subject;
use crate::project::Project;
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::some_skills;
use crate::util::path::RealPath;

/// All that bears on where a skill goes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Explanation {
    pub(crate) id: SkillId,
    /// The catalog's entry. It is missing if only a project's lock or a frozen revision has the skill.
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
    /// The target's folder on this machine, if it has one.
    pub(crate) path: Option<RealPath>,
    pub(crate) member: bool,
    pub(crate) tree: Option<TreeId>,
    /// The state of the copy there, if there is or should be one.
    pub(crate) state: Option<State>,
    pub(crate) reasons: Vec<String>,
}

/// Explains one skill. The cost does not grow with the size of the catalog.
pub(crate) fn explain_skill(home: &Home, id: &SkillId) -> Result<Explanation> {
    let current = home.current()?;
    let project = nearest_project(home)?;
    let only = BTreeSet::from([id.clone()]);
    let is_pinned = project
        .as_ref()
        .is_some_and(|project| project.lock.pins.contains_key(id));
    let details = if is_pinned || !current.catalog.frozen_with(id).is_empty() {
        show_skill(home, id).ok()
    } else {
        Some(show_skill(home, id)?)
    };
    let status = inspect_once(home, home.caching(), Detail::Names, Some(&only))?;

    let mut explanation = Explanation {
        id: id.clone(),
        skill: details.map(|details| details.info),
        targets: Vec::new(),
        others: Vec::new(),
    };
    explain_catalog(home, &current, &only, &mut explanation)?;
    note_shared_folders(&mut explanation.targets);
    if let Some(project) = &project {
        explain_project(&current, project, &only, &mut explanation)?;
    }
    for reasoning in &mut explanation.targets {
        reasoning.state = reasoning
            .path
            .as_ref()
            .and_then(|path| state_at(&status, path, id));
    }
    Ok(explanation)
}

/// Adds the profile's targets, and every other subject of the catalog that asks for the skill.
fn explain_catalog(
    home: &Home,
    current: &HomeState<'_>,
    only: &BTreeSet<SkillId>,
    explanation: &mut Explanation,
) -> Result<()> {
    let HomeState {
        catalog, settings, ..
    } = current;
    let id = &explanation.id;
    let profile = catalog.chosen_profile(&settings.profile)?;
    let requests = catalog.requests(settings)?;
    let relations = catalog.all_relations()?;
    let linking: Vec<_> = relations
        .iter()
        .filter(|(_, links)| links.links_to.contains(id))
        .map(|(other, _)| other)
        .collect();
    let resolver = Resolver::new(catalog, requests.values(), Some(only))?;
    for (subject, request) in &requests {
        let own_target = match subject {
            Subject::Target {
                profile: owner,
                name,
            } if *owner == settings.profile => profile.targets.get(name),
            _ => None,
        };
        let resolution = resolver.resolve(request);
        let resolved = resolution.skills.get(id);
        let tree = resolved.and_then(|resolved| resolved.member());
        let mut reasons = match resolved {
            Some(resolved) => resolved.describe(),
            None => vec!["no route, set or rule asks for it".into()],
        };
        if own_target.is_some()
            && let Some(tree) = tree
        {
            let findings = lint_findings(home, id, tree).unwrap_or_default();
            for exclusion in catalog.unsafe_by(&catalog.policy()?, tree, &findings)? {
                reasons.push(format!(
                    "the scan keeps it from being deployed: {}",
                    exclusion.message
                ));
            }
        }
        if tree.is_some() && !linking.is_empty() {
            reasons.push(format!("linked to by {}", some_skills(&linking)));
        }
        reasons.extend(resolution.problems());

        let mut reasoning = Reasoning {
            subject: subject.clone(),
            path: None,
            member: tree.is_some(),
            tree,
            state: None,
            reasons,
        };
        if let Some(target) = own_target {
            match target.locate(settings, &home.environment) {
                Ok(path) => reasoning.path = Some(path),
                Err(error) => reasoning.reasons.push(error.with_next_step()),
            }
            explanation.targets.push(reasoning);
        } else if resolved.is_some() {
            explanation.others.push(reasoning);
        }
    }
    Ok(())
}

/// Notes where a target has the skill only because it shares its folder with another target.
fn note_shared_folders(targets: &mut [Reasoning]) {
    let wanted_at: BTreeSet<_> = targets
        .iter()
        .filter(|target| target.member)
        .filter_map(|target| target.path.clone())
        .collect();
    for target in targets {
        if !target.member
            && target
                .path
                .as_ref()
                .is_some_and(|path| wanted_at.contains(path))
        {
            let reason = "it is there all the same, since another target at this folder wants it";
            target.reasons.push(reason.into());
        }
    }
}

/// Adds the targets of `project`.
fn explain_project(
    current: &HomeState<'_>,
    project: &Project,
    only: &BTreeSet<SkillId>,
    explanation: &mut Explanation,
) -> Result<()> {
    let id = &explanation.id;
    let pin = project.lock.pins.get(id);
    for folder in project.folders() {
        let path = project.target(folder)?;
        let tree = pin
            .filter(|pin| pin.targets.contains_key(folder))
            .map(|pin| pin.tree);
        let mut reasons = if tree.is_some() {
            project.reasons(id, folder)
        } else {
            vec!["the lock does not pin it there".into()]
        };
        if let Some(assignment) = project.file.assignments.get(folder) {
            let request = current
                .catalog
                .request_for(assignment, project.file.hosts.get(folder));
            let resolution =
                Resolver::new(&current.catalog, [&request], Some(only))?.resolve(&request);
            if let Some(resolved) = resolution.skills.get(id) {
                reasons.extend(resolved.describe());
            }
        }
        explanation.targets.push(Reasoning {
            subject: project_subject(project, folder),
            path: Some(path),
            member: tree.is_some(),
            tree,
            state: None,
            reasons,
        });
    }
    Ok(())
}

fn state_at(status: &Status, path: &RealPath, id: &SkillId) -> Option<State> {
    let target = status
        .targets
        .iter()
        .find(|target| target.path.as_ref() == Some(path))?;
    let copy = target.skills.iter().find(|copy| copy.id == id.as_str())?;
    Some(copy.state)
}
