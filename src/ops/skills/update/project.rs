//! Checks the origins of a project's pins for updates.

use std::collections::{BTreeMap, BTreeSet};

use super::moves::Followed;
use super::report::{UpdateCheck, UpdateState};
use super::upstream::{Upstream, follow_source};
use crate::curate::selection::Selection;
use crate::curate::source_location::source_at;
use crate::home::adoptions::Adoptions;
use crate::home::{Home, HomeState};
use crate::object::{TreeId, TreePath};
use crate::ops::project::nearest::load_project;
use crate::ops::project::pins::upstream_of;
use crate::ops::skills::trace::sought_for;
use crate::plan::project::edit::{Pinnable, selected_pins};
use crate::plan::project::obtain::origin_for_pin;
use crate::plan::project::overlays::{Carried, carry_pin};
use crate::project::{Pin, PinOrigin, Project};
use crate::skill::{SkillId, Surroundings};
use crate::source::Location;
use crate::source::trace::Tracer;
use crate::util::code::Code;
use crate::util::error::Result;

/// Fetches the origins of the nearest project's pins, and records in `check` what they have now.
pub(super) fn check_pins(
    home: &Home,
    current: &HomeState<'_>,
    skills: &Selection,
    check: &mut UpdateCheck,
) -> Result<()> {
    let project = load_project(home)?;
    let mut by_source = BTreeMap::new();
    for id in selected_pins(&project, skills)? {
        let Some(pin) = project.lock.pins.get(&id) else {
            continue;
        };
        let base = pin.without_overlay();
        let Some((location, path)) = upstream_of(home, current, &project, &id, &base)? else {
            let message =
                format!("`{id}` is vendored, and has no origin that this machine could follow");
            check.notices.warn(Code::NoOrigin, message);
            continue;
        };
        let (_, pins) = by_source
            .entry(location.identity())
            .or_insert((location, Vec::new()));
        pins.push(FollowedPin {
            id,
            path,
            pin,
            base,
        });
    }

    let adoptions = Adoptions::new(&home.store, current.head);
    check.add_each(
        home,
        &Vec::from_iter(by_source.into_values()),
        |(location, _)| Some(location.clone()),
        |(location, pins), check| {
            check_origin(home, current, &project, &adoptions, location, pins, check)
        },
    )
}

/// A pin, with its path in the source that it follows.
struct FollowedPin<'a> {
    id: SkillId,
    path: TreePath,
    pin: &'a Pin,
    /// The pin without its overlay.
    base: Pin,
}

/// Checks the source at `location` for the `pins` that follow it.
fn check_origin(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    adoptions: &Adoptions<'_>,
    location: &Location,
    pins: &[FollowedPin<'_>],
    check: &mut UpdateCheck,
) -> Result<()> {
    let followed: Vec<_> = pins
        .iter()
        .map(
            |FollowedPin {
                 id,
                 path,
                 pin,
                 base,
             }| Followed {
                id,
                path,
                tree: base.tree,
                revision: base.origin.revision(),
                via: pin.surroundings.via.as_ref(),
                with_variants: !pin.surroundings.variants.is_empty(),
                is_untraced: false,
            },
        )
        .collect();
    let (_, record) = source_at(
        &current.catalog,
        &current.settings,
        &home.environment,
        location,
    )?;
    let (source, upstreams) =
        match follow_source(home, current, location, &record.signers, &followed) {
            Ok(answer) => answer,
            Err(error) => return check.could_not_check(&location.to_string(), &followed, error),
        };
    let limits = current.catalog.policy()?.limits;
    let tracer = Tracer::new(&home.store, home.fetcher(), location, &limits);
    let checker = PinChecker {
        home,
        current,
        project,
        adoptions,
        tracer: &tracer,
        location,
        commit: source.commit.as_deref(),
        lost_commits: source
            .lost_commits(pins.iter().filter_map(|followed| commit_of(followed.pin))),
    };
    for (skill, upstream) in followed.iter().zip(upstreams) {
        checker.check_pin(skill, upstream, check)?;
    }
    Ok(())
}

/// Returns the commit that `pin`, or the base of its overlay, comes from.
fn commit_of(pin: &Pin) -> Option<String> {
    match pin.without_overlay().origin {
        PinOrigin::Git { commit, .. } => Some(commit.to_string()),
        PinOrigin::Npm { .. } | PinOrigin::Project(_) | PinOrigin::Vendored => None,
    }
}

/// One opened source, with all that is needed to compare a project's pins with it.
struct PinChecker<'a, 'h, 't> {
    home: &'a Home,
    current: &'a HomeState<'a>,
    project: &'a Project,
    adoptions: &'a Adoptions<'h>,
    tracer: &'a Tracer<'t>,
    location: &'a Location,
    commit: Option<&'a str>,
    /// The pinned commits that have left the source's history.
    lost_commits: BTreeSet<String>,
}

impl PinChecker<'_, '_, '_> {
    /// Records in `check` what `upstream` means for the pin of `skill`.
    fn check_pin(
        &self,
        skill: &Followed<'_>,
        upstream: Upstream,
        check: &mut UpdateCheck,
    ) -> Result<()> {
        let Self {
            home,
            current,
            project,
            location,
            commit,
            ..
        } = *self;
        let label = location.to_string();
        let pin = project.lock.pins.get(skill.id);
        let lacks_license = pin.is_some_and(|pin| pin.repository_license.is_none());
        let has_lost_commit = pin
            .and_then(commit_of)
            .is_some_and(|commit| self.lost_commits.contains(&commit));
        let mut state = UpdateState::Current;
        if let Upstream::At {
            path,
            tree,
            license,
            surroundings,
            ..
        } = &upstream
            && (*tree != skill.tree
                || path != skill.path
                || has_lost_commit
                || pin.is_some_and(|pin| lacks_siblings(pin, surroundings))
                || (lacks_license && license.is_some()))
        {
            if current.catalog.refusal(*tree)?.is_some() {
                state = UpdateState::Rejected;
            } else if let Some(exclusion) = current.catalog.condemned(*tree)? {
                check
                    .notices
                    .needs
                    .push(exclusion.need(skill.id, *tree, "kept its pin"));
                state = UpdateState::Blocked;
            } else {
                if *tree != skill.tree {
                    state = UpdateState::Changed;
                    if surroundings.via.is_none() && path != skill.path {
                        check
                            .moved_and_changed
                            .insert(skill.id.clone(), path.clone());
                    }
                }
                let origin = origin_for_pin(home, project, location, commit, path, *tree)?;
                let mut surroundings = surroundings.clone();
                for (way, id) in pin.iter().flat_map(|pin| &pin.surroundings.siblings) {
                    // A sibling that has moved upstream is still beside this skill here.
                    if project.lock.pins.contains_key(id) {
                        surroundings
                            .siblings
                            .entry(way.clone())
                            .or_insert(id.clone());
                    }
                }
                let new = Pinnable {
                    id: skill.id.clone(),
                    tree: *tree,
                    origin,
                    base: None,
                    repository_license: license.clone(),
                    surroundings,
                };
                let base = match self.base_of_adopted(skill, path, *tree) {
                    Ok(base) => base,
                    Err(error) => {
                        return check.could_not_check(&label, std::slice::from_ref(skill), error);
                    }
                };
                match carry_pin(home, current, project, &new, base, &mut check.notices)? {
                    Carried::To(pin) => check.moves.push(*pin),
                    Carried::Conflict(sides) => check.conflicts.push((sides, new)),
                    Carried::Unknown => {}
                }
            }
        }
        check.report(&home.store, skill, &label, commit, upstream, state)
    }

    /// Finds the version that an adopted, vendored skill was copied from, so that its edits survive
    /// the move to `tree`. Returns `None` for any other pin.
    fn base_of_adopted(
        &self,
        skill: &Followed<'_>,
        path: &TreePath,
        tree: TreeId,
    ) -> Result<Option<TreeId>> {
        let pin = self.project.lock.pins.get(skill.id);
        let is_vendored =
            pin.is_some_and(|pin| pin.without_overlay().origin == PinOrigin::Vendored);
        if tree == skill.tree || !is_vendored || !self.home.store.has_tree(skill.tree) {
            return Ok(None);
        }
        let Some(adopted) = self.adoptions.of(skill.id, skill.tree) else {
            return Ok(None);
        };
        let sought = sought_for(skill.id, skill.tree, adopted, path, tree);
        Ok(self.tracer.find_base(&sought)?.map(|base| base.tree))
    }
}

/// Whether the source has a path to rewrite that `pin` does not know of.
fn lacks_siblings(pin: &Pin, seen: &Surroundings) -> bool {
    let mut seen = seen.clone();
    seen.keep_only_displaced_siblings();
    let known = &pin.surroundings.siblings;
    seen.siblings.keys().any(|way| !known.contains_key(way))
}
