//! Lists, resolves and edits sets.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Membership, ResolveRequest, Resolver, Set, SetName, Subject};
use crate::curate::amend::Direction;
use crate::curate::effects::ProjectTarget;
use crate::curate::set::SetEdit;
use crate::home::{Home, HomeState};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::sets::project_targets;
use crate::plan::request::{Request, SyncOptions};
use crate::util::error::Result;

/// A set, resolved at head.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SetInfo {
    pub(crate) name: SetName,
    pub(crate) definition: Set,
    /// The set's members, in order of id.
    pub(crate) members: Vec<Membership>,
    /// The skills that the set names or matches, but leaves out.
    pub(crate) excluded: Vec<Membership>,
    /// The roles, targets and known projects that have it.
    pub(crate) assigned: Vec<Subject>,
    /// Why it could not be deployed as it is.
    pub(crate) problems: Vec<String>,
}

/// Resolves every set, in order of name.
pub(crate) fn list_sets(home: &Home) -> Result<Vec<SetInfo>> {
    let current = home.current()?;
    resolve_sets(
        home,
        &current,
        current.catalog.sets()?.into_iter().collect(),
    )
}

/// Resolves one set.
pub(crate) fn show_set(home: &Home, name: &SetName) -> Result<SetInfo> {
    let current = home.current()?;
    Ok(resolve_sets(
        home,
        &current,
        vec![(name.clone(), current.catalog.known_set(name)?)],
    )?
    .swap_remove(0))
}

fn resolve_sets(
    home: &Home,
    current: &HomeState<'_>,
    sets: Vec<(SetName, Set)>,
) -> Result<Vec<SetInfo>> {
    let requests: Vec<_> = sets
        .iter()
        .map(|(name, set)| ResolveRequest::of_set(name.clone(), set.clone()))
        .collect();
    let resolver = Resolver::new(&current.catalog, &requests, None)?;
    let mut registry = Vec::new();
    for (subject, (assignment, _)) in current.catalog.registry()? {
        registry.push((subject, assignment));
    }
    for ProjectTarget {
        subject,
        assignment,
        ..
    } in project_targets(home)?
    {
        registry.push((subject, assignment));
    }

    let mut infos = Vec::new();
    for ((name, definition), request) in sets.into_iter().zip(&requests) {
        let resolution = resolver.resolve(request);
        let (members, excluded) = resolution
            .skills
            .iter()
            .map(|(id, skill)| Membership::of(id, skill))
            .partition(|skill| skill.member);
        let assigned = registry
            .iter()
            .filter(|(_, assignment)| assignment.sets.contains(&name))
            .map(|(subject, _)| subject.clone())
            .collect();
        let problems = resolution.problems();
        infos.push(SetInfo {
            name,
            definition,
            members,
            excluded,
            assigned,
            problems,
        });
    }
    Ok(infos)
}

/// Plans a new set.
pub(crate) fn plan_set_create(home: &Home, name: SetName, set: Set) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(
            SetEdit::Create {
                name,
                contents: set,
            },
            None,
        ),
    )
}

/// Plans putting what `named` has into a set, or taking it out.
pub(crate) fn plan_set_edit(
    home: &Home,
    name: SetName,
    named: Set,
    direction: Direction,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request::of(
            SetEdit::Change {
                name,
                named,
                direction,
            },
            sync,
        ),
    )
}

/// Plans removing a set that no role or target has.
pub(crate) fn plan_set_remove(home: &Home, name: SetName) -> Result<Plan<'_>> {
    make_plan(home, Request::of(SetEdit::Remove(name), None))
}
