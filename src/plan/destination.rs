//! The folders that this home deploys to, and what each should hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::project::obtain::obtain_pins;
use super::project::outputs::Stubs;
use super::render::{RenderRequest, render_target};
use crate::catalog::exclusion::LICENSE;
use crate::catalog::graph::reach;
use crate::catalog::{ExcludedBy, Reason, Resolution, Resolved, Resolver, TargetName};
use crate::deploy::Owner;
use crate::deploy::survey::{CopyKind, DesiredState, State, Wanted};
use crate::folder::disk::has_receipt;
use crate::home::known_dirs::{KnownFolders, profile_folders};
use crate::home::overlap_check::{check_target, name_target};
use crate::home::pin_license::license_for_deployment;
use crate::home::rendered::RenderedTarget;
use crate::home::vouching::unsigned_pins;
use crate::home::{Home, HomeState};
use crate::object::TreePath;
use crate::project::{Copies, Lock, Project};
use crate::render;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

pub(crate) type Withheld = BTreeMap<SkillId, (State, Vec<String>)>;

pub(crate) struct Destination {
    pub(crate) root: RealPath,
    /// In the profile.
    pub(crate) names: BTreeSet<TargetName>,
    pub(crate) wanted: Vec<SkillId>,
    /// Asked for, and kept out by the profile, this machine or a constraint, with the reasons.
    pub(crate) withheld: Withheld,
    /// Or why nothing can be deployed there.
    pub(crate) goal: Result<DesiredState>,
    /// Set if it gets other than plain copies.
    pub(crate) presented: Option<Arc<RenderedTarget>>,
}

/// A target of the profile that has no folder here.
pub(crate) struct Unplaced {
    pub(crate) name: TargetName,
    pub(crate) wanted: Vec<SkillId>,
    pub(crate) error: Error,
}

pub(crate) struct Destinations {
    pub(crate) places: Vec<Destination>,
    /// Only those that any skill is routed to.
    pub(crate) unplaced: Vec<Unplaced>,
    /// About pins that may not be deployed.
    pub(crate) notices: Notices,
}

impl Destinations {
    /// The stubs of `project`, unless some cannot be told.
    pub(crate) fn stubs(&self, project: &Project) -> Option<Stubs> {
        let of_folder = |folder: &TreePath| {
            let root = project.target(folder).ok()?;
            let Some(place) = self.places.iter().find(|place| place.root == root) else {
                return Some((folder.clone(), Vec::new()));
            };
            Some((
                folder.clone(),
                place.presented.as_ref().filter(|presented| presented.is_whole())?.stubs.clone(),
            ))
        };
        project
            .file
            .presentations
            .keys()
            .filter(|folder| project.has_stubs_at(folder))
            .map(of_folder)
            .collect()
    }
}

/// `project` comes with its lock as it was before this command.
pub(crate) fn find_destinations(
    home: &Home,
    current: &HomeState<'_>,
    with_profile: bool,
    project: Option<(&Project, &Lock)>,
    only: Option<&BTreeSet<SkillId>>,
) -> Result<Destinations> {
    let (folders, unplaced) =
        if with_profile { profile_folders(home, current)? } else { Default::default() };
    let HomeState { catalog, settings, .. } = current;
    let demands = if with_profile {
        catalog.demands_of_profile(&settings.profile, settings)?
    } else {
        BTreeMap::new()
    };
    let profile = catalog.profile(&settings.profile)?;
    // What is rendered for one skill may depend on all the others.
    let is_plain = |names: &BTreeSet<TargetName>| {
        profile.presentation(names).is_ok_and(|presentation| presentation.is_plain())
    };
    let resolver =
        Resolver::new(catalog, demands.values(), only.filter(|_| folders.values().all(is_plain)))?;
    let only = only.map(|only| reach(only, resolver.requirements()));
    let resolve = |names: &BTreeSet<TargetName>| {
        let mut whole =
            resolver.resolve_together(names.iter().filter_map(|name| demands.get(name)));
        only.iter()
            .filter(|_| is_plain(names))
            .for_each(|only| whole.skills.retain(|id, _| only.contains(id)));
        whole
    };
    let (mut goals, mut verdicts, mut unlicensed) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (root, names) in &folders {
        let mut resolution = resolve(names);
        unlicensed.extend(
            resolution
                .skills
                .iter()
                .filter_map(|(id, skill)| Some((id.clone(), license_need(id, skill)?))),
        );
        verdicts.insert(root, (withheld(&resolution), resolution.faults.drain(..).next()));
        goals.insert(root.clone(), profile_goal(home, current, root, resolution)?);
    }
    let mut notices = Notices { needs: unlicensed.into_values().collect(), ..Notices::default() };
    if let Some((project, former)) = project {
        add_project_goals(home, current, project, former, &mut goals, &mut notices)?;
    }

    let roots: BTreeSet<_> = goals.keys().cloned().collect();
    let mut purged: BTreeSet<_> = catalog.trust.revoked_trees.keys().copied().collect();
    purged.retain(|tree| catalog.trust.is_purged(*tree));
    let place = |(root, goal): (RealPath, DesiredState)| {
        let (withheld, fault) = verdicts.remove(&root).unwrap_or_default();
        let names = folders.get(&root).cloned().unwrap_or_default();
        let (wanted, mut goal, mut presented) = (
            goal.wanted.keys().cloned().collect(),
            DesiredState { only: only.clone(), purged: purged.clone(), ..goal },
            None,
        );
        let mut present = || {
            let of_project = project.and_then(|(project, _)| {
                let (folder, presentation) = project
                    .file
                    .presentations
                    .iter()
                    .find(|(folder, _)| project.target(folder).as_ref() == Ok(&root))?;
                Some((
                    presentation,
                    Some(project),
                    Owner::project(&project.relative(&root).unwrap_or_else(|| folder.clone())),
                ))
            });
            let (own, owner) =
                (profile.presentation(&names)?, Owner::home(home.store.layout().id()?.as_ref()));
            // Where both would render it, the project rules.
            if let Some((presentation, project, owner)) =
                of_project.or((!own.is_plain()).then_some((&own, None, owner)))
            {
                presented = Some(render_target(
                    home,
                    &RenderRequest { current, presentation, project, owner },
                    &mut goal,
                    only.as_ref(),
                )?);
            }
            Ok(())
        };
        let is_sound = fault
            .map_or_else(|| check_target(home, current, &root, root.overlapping(&roots)), Err)
            .and_then(|()| present());
        Destination { names, wanted, withheld, goal: is_sound.map(|()| goal), presented, root }
    };
    let unplaced = unplaced.into_iter().map(|(name, error)| {
        let wanted = resolve(&[name.clone()].into()).members().map(|(id, _)| id.clone()).collect();
        Unplaced { wanted, name, error }
    });
    Ok(Destinations {
        places: goals.into_iter().map(place).collect(),
        unplaced: unplaced.filter(|target| !target.wanted.is_empty()).collect(),
        notices,
    })
}

/// What the folder at `root` should hold.
fn profile_goal(
    home: &Home,
    current: &HomeState<'_>,
    root: &RealPath,
    resolution: Resolution,
) -> Result<DesiredState> {
    let owner = Owner::home(home.store.layout().id()?.as_ref());
    let want = |(id, skill): (SkillId, Resolved)| {
        let canonical = skill.member()?;
        let deployed =
            if skill.alias { render::alias(&home.store, canonical, &id) } else { Ok(canonical) };
        Some((
            id,
            deployed.map(|deployed| Wanted {
                canonical,
                deployed,
                owner: owner.clone(),
                form: CopyKind::Copy,
            }),
        ))
    };
    let mut goal = DesiredState { unknown: resolution.unknown, ..DesiredState::empty(root) };
    for (id, wanted) in resolution.skills.into_par_iter().filter_map(want).collect::<Vec<_>>() {
        match wanted {
            Ok(wanted) if current.catalog.trust.revoked_trees.contains_key(&wanted.deployed) => {}
            Ok(wanted) => _ = goal.wanted.insert(id, wanted),
            Err(error) => _ = goal.unknown.insert(id, error),
        }
    }
    goal.owners.insert(owner, home.store.layout().root().to_string());
    Ok(goal)
}

/// Where a project and the profile want one folder, the lock rules.
fn add_project_goals(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    former: &Lock,
    goals: &mut BTreeMap<RealPath, DesiredState>,
    notices: &mut Notices,
) -> Result<()> {
    let mut goal_at = |root: RealPath, change: &mut dyn FnMut(&mut DesiredState, Owner)| {
        let owner = Owner::project(&project.relative(&root).unwrap_or_default());
        let goal = goals.entry(root.clone()).or_insert_with(|| DesiredState {
            is_committed: project.file.copies == Copies::Committed,
            ..DesiredState::empty(&root)
        });
        goal.owners.insert(owner.clone(), project.root.to_string());
        change(goal, owner);
    };
    let earlier = KnownFolders::load(home.store.layout())?.others.into_iter();
    earlier
        .filter(|root| root.starts_with(&project.root) && has_receipt(root))
        .for_each(|root| goal_at(root, &mut |_, _| {}));
    let folders = project
        .folders()
        .into_iter()
        .chain(former.pins.values().flat_map(|pin| pin.targets.keys()));
    let roots = folders
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|folder| Ok((folder, project.target(folder)?)))
        .collect::<Result<BTreeMap<_, _>>>()?;
    for (id, pin) in &former.pins {
        for (folder, placement) in &pin.targets {
            goal_at(roots[folder].clone(), &mut |goal, _| {
                _ = goal.formerly.insert(id.clone(), placement.tree)
            });
        }
    }
    unsigned_pins(home, current, project).into_iter().for_each(|need| notices.stop(need));
    let allowed = current.catalog.policy()?.licenses.deploy;
    for (id, pin) in &project.lock.pins {
        let revoked_base = pin
            .base
            .as_ref()
            .map(|(base, _)| *base)
            .filter(|base| current.catalog.trust.revoked_trees.contains_key(base));
        let mut trees = [pin.tree]
            .into_iter()
            .chain(pin.targets.values().map(|placement| placement.tree))
            .chain(revoked_base);
        if let Some(need) =
            trees.find_map(|tree| current.catalog.refused(id, tree, &[]).transpose()).transpose()?
        {
            notices.needs.push(need);
            continue;
        }
        // Only the tree can tell its licence. If it cannot be had, nothing is deployed anyway.
        if let Some(allowed) = &allowed
            && obtain_pins(home, current, project, vec![(id, pin)])?.is_empty()
        {
            match license_for_deployment(home, &current.catalog, project, id, pin) {
                Ok(license) => {
                    if let Some(exclusion) =
                        current.catalog.disallowed(&license, allowed, pin.tree)?
                    {
                        notices.needs.push(exclusion.need(id, pin.tree, "is not deployed"));
                        continue;
                    }
                }
                // The copies stay as they are until the licence can be told.
                Err(error) => {
                    let message = format!("its licence could not be read: {error}");
                    let error = Error::new(error.kind(), message, error.hint());
                    for folder in pin.targets.keys() {
                        goal_at(roots[folder].clone(), &mut |goal, _| {
                            goal.unknown.insert(id.clone(), error.clone());
                        });
                    }
                }
            }
        }
        for (folder, placement) in &pin.targets {
            let wanted = |owner| Wanted {
                canonical: pin.tree,
                deployed: placement.tree,
                owner,
                form: CopyKind::Copy,
            };
            goal_at(roots[folder].clone(), &mut |goal, owner| {
                _ = goal.wanted.insert(id.clone(), wanted(owner))
            });
        }
    }
    Ok(())
}

/// The places that a user means by names or paths. All, if there are none.
pub(crate) fn choose_destinations(
    home: &Home,
    mut places: Vec<Destination>,
    typed: &[String],
    current: &HomeState<'_>,
    project: Option<&Project>,
) -> Result<Vec<Destination>> {
    let mut chosen = BTreeSet::new();
    for typed in typed {
        let environment = &home.environment;
        let in_project = project.and_then(|project| {
            project.target(&project.name_target(typed, environment).ok()?.1).ok()
        });
        let named = name_target(home, current, typed);
        let is_meant = |place: &&Destination| {
            Some(&place.root) == in_project.as_ref()
                || place.names.iter().any(|name| name.as_str() == typed)
                || named.as_ref().is_ok_and(|named| {
                    place.root == named.path || place.names.contains(&named.name)
                })
        };
        let meant: Vec<RealPath> =
            places.iter().filter(is_meant).map(|place| place.root.clone()).collect();
        if meant.is_empty() {
            named?;
            return Err(Error::not_found(
                format!("`{typed}` is not a target here"),
                "`skillstow add SOURCE --to TARGET` makes it one",
            ));
        }
        chosen.extend(meant);
    }
    places.retain(|place| typed.is_empty() || chosen.contains(&place.root));
    Ok(places)
}

fn withheld(resolution: &Resolution) -> Withheld {
    let state = |bar| match bar {
        ExcludedBy::Capability => Some(State::BlockedByCapability),
        ExcludedBy::Profile => Some(State::DisabledByProfile),
        ExcludedBy::Local => Some(State::DisabledLocally),
        ExcludedBy::Catalog => None,
    };
    resolution
        .skills
        .iter()
        .filter_map(|(id, skill)| Some((id.clone(), (state(skill.bar?)?, skill.told()))))
        .collect()
}

/// Only if nothing but its licence keeps it out is there something to decide.
fn license_need(id: &SkillId, skill: &Resolved) -> Option<Need> {
    let is_unwanted = |reason: &Reason| {
        matches!(reason, Reason::ExcludedBySet(_) | Reason::ExcludedByProfile | Reason::Disabled)
    };
    skill.reasons.iter().find_map(|reason| match reason {
        Reason::Excluded(exclusion)
            if exclusion.rule == LICENSE && !skill.reasons.iter().any(is_unwanted) =>
        {
            Some(exclusion.need(id, skill.tree?, "is not deployed"))
        }
        _ => None,
    })
}
