//! Sets, and what they come to.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{Membership, Resolution, ResolveRequest, Resolver, Set, SetName, Subject};
use crate::curate::amend::Direction;
use crate::curate::set::SetEdit;
use crate::home::{Home, HomeState};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::sets::project_targets;
use crate::plan::request::Request;
use crate::plan::request::SyncOptions;
use crate::util::error::Result;

/// A set, resolved at head.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SetInfo {
    pub(crate) name: SetName,
    pub(crate) definition: Set,
    /// In order of id.
    pub(crate) members: Vec<Membership>,
    /// Those that it names or matches, and leaves out.
    pub(crate) excluded: Vec<Membership>,
    /// The roles, targets and known projects that have it.
    pub(crate) assigned: Vec<Subject>,
    /// Why it could not be deployed as it is.
    pub(crate) problems: Vec<String>,
}

impl Resolution {
    pub(crate) fn problems(&self) -> Vec<String> {
        let unknown = self
            .unknown
            .iter()
            .map(|(id, error)| format!("nothing can be told of `{id}`: {error}; {}", error.hint()));
        self.faults
            .iter()
            .map(|fault| format!("{fault}; {}", fault.hint()))
            .chain(unknown)
            .collect()
    }
}

/// Every set, in order of name.
pub(crate) fn list_sets(home: &Home) -> Result<Vec<SetInfo>> {
    let current = home.current()?;
    resolve_sets(home, &current, current.catalog.sets()?.into_iter().collect())
}

/// One set.
pub(crate) fn show_set(home: &Home, name: &SetName) -> Result<SetInfo> {
    let current = home.current()?;
    Ok(resolve_sets(home, &current, vec![(name.clone(), current.catalog.known_set(name)?)])?
        .swap_remove(0))
}

fn resolve_sets(
    home: &Home,
    current: &HomeState<'_>,
    sets: Vec<(SetName, Set)>,
) -> Result<Vec<SetInfo>> {
    let demands: Vec<_> =
        sets.iter().map(|(name, set)| ResolveRequest::of_set(name.clone(), set.clone())).collect();
    let resolver = Resolver::new(&current.catalog, &demands, None)?;
    let shared = current
        .catalog
        .registry()?
        .into_iter()
        .map(|(subject, (assignment, _))| (subject, assignment));
    let registry: Vec<_> = shared
        .chain(
            project_targets(home)?
                .into_iter()
                .map(|(subject, assignment, _)| (subject, assignment)),
        )
        .collect();
    let info = |((name, definition), demand): ((SetName, Set), &ResolveRequest)| {
        let resolution = resolver.resolve(demand);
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
        SetInfo { name, definition, members, excluded, assigned, problems: resolution.problems() }
    };
    Ok(sets.into_iter().zip(&demands).map(info).collect())
}

/// Plans a new set.
pub(crate) fn plan_set_create(home: &Home, name: SetName, set: Set) -> Result<Plan<'_>> {
    make_plan(home, Request::of(SetEdit::Create(name, set), None))
}

/// Plans putting what `named` has into a set, or taking it out.
pub(crate) fn plan_set_edit(
    home: &Home,
    name: SetName,
    named: Set,
    direction: Direction,
    sync: Option<SyncOptions>,
) -> Result<Plan<'_>> {
    make_plan(home, Request::of(SetEdit::Change(name, named, direction), sync))
}

/// Plans removing a set that no role or target has.
pub(crate) fn plan_set_remove(home: &Home, name: SetName) -> Result<Plan<'_>> {
    make_plan(home, Request::of(SetEdit::Remove(name), None))
}
