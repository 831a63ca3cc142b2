//! Lists, resolves and edits sets.

use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::Agent;
use crate::catalog::{Membership, ResolveRequest, Resolver, Set, SetName, Subject};
use crate::curate::amend::Direction;
use crate::curate::effects::ProjectTarget;
use crate::curate::set::SetEdit;
use crate::home::{Home, HomeState};
use crate::object::Node;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::sets::project_targets;
use crate::plan::request::{Request, SyncOptions};
use crate::skill::Summary;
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
    /// What listing its members costs. Only `set show` works this out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) listing: Vec<SetListing>,
}

/// What the names and descriptions of a set's members cost in an agent's context.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct SetListing {
    /// An agent with a known limit, or none for all the others.
    pub(crate) agent: Option<&'static str>,
    pub(crate) characters: usize,
    /// The characters past which the agent cuts descriptions, by default.
    pub(crate) limit: Option<usize>,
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
    let sets = vec![(name.clone(), current.catalog.known_set(name)?)];
    let mut set = resolve_sets(home, &current, sets)?.swap_remove(0);
    match listing_costs(home, &set.members) {
        Ok(listing) => set.listing = listing,
        Err(error) => set.problems.push(error.with_next_step()),
    }
    Ok(set)
}

/// Returns what `members` cost in each agent that has a known limit, and then in any other.
fn listing_costs(home: &Home, members: &[Membership]) -> Result<Vec<SetListing>> {
    let mut listings = Vec::new();
    for agent in Agent::all()
        .iter()
        .filter(|agent| agent.listing_budget.is_some())
    {
        listings.push(SetListing {
            agent: Some(agent.id),
            characters: 0,
            limit: agent.listing_budget,
        });
    }
    listings.push(SetListing {
        agent: None,
        characters: 0,
        limit: None,
    });
    let costs_of = |member: &Membership| -> Result<Vec<usize>> {
        let Some(tree) = member.tree else {
            return Ok(Vec::new());
        };
        let summary = Summary::of(&home.store, tree)?;
        let cost = |listing: &SetListing| summary.listing_cost(member.id.as_str(), listing.agent);
        Ok(listings.iter().map(cost).collect())
    };
    let all_costs = home.store.map_in_stored_order(
        Vec::from_iter(members),
        |member| member.tree.map(Node::Folder),
        costs_of,
    );
    for costs in all_costs {
        for (listing, cost) in listings.iter_mut().zip(costs?) {
            listing.characters += cost;
        }
    }
    Ok(listings)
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
            listing: Vec::new(),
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
