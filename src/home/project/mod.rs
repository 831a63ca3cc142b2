//! The commands that work on the nearest project.

mod capture;
mod check;
mod graphs;
mod license;
mod obtain;
mod outputs;
mod overlays;
mod pins;
mod sets;
mod write;

use std::collections::BTreeMap;

pub(super) use license::{license_for_deployment, unlicensed_pin};
pub(super) use outputs::Stubs;
pub(crate) use outputs::{Output, OutputState};
use overlays::Carried;
pub(super) use pins::{PinEdit, Pinnable};

use super::add::Intake;
use super::plan::{Deployment, Request};
use super::update::{Followed, Upstream};
use super::{
    AddOptions, Addition, FetchedSource, Home, HomeState, Plan, RemoveOptions, SyncOptions,
    UpdateCheck, UpdateState,
};
use crate::curate::add::{Add, IncomingSkill};
use crate::curate::source::{locate, source_at};
use crate::curate::triage::Selection;
use crate::home::adoptions::Adoptions;
use crate::home::trace::sought_for;
use crate::object::TreePath;
use crate::project::{FILE, Pin, PinOrigin, Project, Sides};
use crate::skill::SkillId;
use crate::source::Location;
use crate::source::trace::Tracer;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::merge::Side;
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// How a project's lock is resolved.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LockOptions {
    /// Move these pins to the catalog's accepted trees.
    pub upgrade: Option<Selection>,
    /// Move a pin that `upgrade` names even if that drops changes which the catalog lacks.
    pub force: bool,
    /// Whose pin stays where both sides of a git merge have moved it.
    pub prefer: Option<Side>,
    /// Write the rules that match the project into `.gitignore` and `.gitattributes`.
    pub git_rules: bool,
}

impl Home {
    pub(super) fn nearest_project(&self) -> Result<Option<Project>> {
        Project::nearest(&self.environment)?
            .map(|root| Project::load(&root, Sides::Refuse))
            .transpose()
    }

    pub(super) fn project_root(&self) -> Result<RealPath> {
        Project::nearest(&self.environment)?.ok_or_else(|| {
            Error::not_found(
                format!("there is no `{FILE}` here or above"),
                "`skillstow add SOURCE --project --to AGENT` starts one",
            )
        })
    }

    /// Whether the nearest project names any target.
    pub(crate) fn project_has_targets(&self) -> Result<bool> {
        Ok(self.nearest_project()?.is_some_and(|project| !project.file.targets.is_empty()))
    }

    /// Whether the nearest project pins any skill. One that cannot be read pins none.
    pub(crate) fn project_has_pins(&self) -> bool {
        self.nearest_project().ok().flatten().is_some_and(|project| !project.lock.pins.is_empty())
    }

    /// Adds to the error for an unknown skill that a clone has pins and no catalog.
    pub(crate) fn with_project_hint(&self, error: Error) -> Error {
        let hint = format!(
            "{}; `--project`, where a command has it, works on this project's pins, which `skillstow status` lists",
            error.hint()
        );
        if self.project_has_pins() { error.with_hint(hint) } else { error }
    }

    /// Why the nearest project's lock is out of date, if it is.
    pub fn check_lock(&self) -> Result<Option<Need>> {
        let why = match Project::load(&self.project_root()?, Sides::Refuse) {
            Err(error) if error.kind() == ErrorKind::Conflicted => Some(error.to_string()),
            project => {
                let project = project?;
                project
                    .staleness()
                    .or(self.changed_origins(&project)?.pop().map(|need| need.message))
            }
        };
        Ok(why.map(|why| Need::run("lock-outdated", why, &["lock"])))
    }

    /// Plans making the lock match the project file.
    pub fn plan_lock(&self, options: LockOptions) -> Result<Plan<'_>> {
        self.plan(Request {
            pins: Some((self.project_root()?, PinEdit::Resolve(options))),
            ..Request::default()
        })
    }

    /// Plans taking skills out of the project, or only off its targets `from`.
    pub(crate) fn plan_project_remove(
        &self,
        skills: Selection,
        options: RemoveOptions,
    ) -> Result<Plan<'_>> {
        let RemoveOptions { from, sync } = options;
        self.plan_pins(PinEdit::Remove { skills, from }, sync, Notices::default())
    }

    /// Plans moving the pins for which `check` found other content.
    pub(crate) fn plan_project_update(
        &self,
        check: &UpdateCheck,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        self.plan_pins(PinEdit::Move(check.moves.clone()), sync, check.notices.clone())
    }

    pub(super) fn plan_pins(
        &self,
        edit: PinEdit,
        sync: Option<SyncOptions>,
        notices: Notices,
    ) -> Result<Plan<'_>> {
        let deployment = sync.map_or(Deployment::None, Deployment::Sync);
        self.plan(Request {
            pins: Some((self.project_root()?, edit)),
            deployment,
            notices,
            ..Request::default()
        })
    }

    pub(super) fn plan_project_add(
        &self,
        fetched: &FetchedSource,
        options: AddOptions,
    ) -> Result<Addition<'_>> {
        let current = self.current()?;
        let root = Project::nearest_or_here(&self.environment)?;
        let project = Project::load(&root, Sides::Refuse)?;
        let targets = project.name_targets(&options.targets, &self.environment)?;
        let roots =
            targets.values().map(|folder| project.target(folder)).collect::<Result<Vec<_>>>()?;
        let (location, commit) = (fetched.source.location.clone(), fetched.source.commit.clone());
        self.check_places(&current, Some(&location), roots.iter())?;

        let Intake { mut skills, findings, mut notices, .. } =
            self.intake(&current, fetched, &options)?;
        if project.file.original.node.is_none()
            && let Some(top) = root.ancestors().find(|folder| folder.join(".git").exists())
            && top != &*root
        {
            let message = format!(
                "this starts a project in `{root}`; for one that covers the repository, run it in `{}`",
                top.display()
            );
            notices.warn("beneath-repository", message);
        }
        for IncomingSkill { found, tree, .. } in skills.clone() {
            if let Some(exclusion) = current.catalog.condemned(tree)? {
                notices.needs.push(exclusion.need(&found.id, tree, "was not pinned"));
                skills.retain(|arrival| arrival.tree != tree);
            }
        }
        let mut incoming = Vec::new();
        for IncomingSkill { found, tree, license, .. } in &skills {
            let origin =
                self.pin_origin(&project, &location, commit.as_deref(), &found.path, *tree)?;
            incoming.push(Pinnable {
                id: found.id.clone(),
                tree: *tree,
                origin,
                base: None,
                repository_license: license.clone(),
            });
        }
        // The catalog gains what it has room for. Another version there is no obstacle to a project.
        let (catalog, as_id) = (&current.catalog, options.as_id.clone());
        skills.retain(|IncomingSkill { found, tree, .. }| {
            let id = as_id.as_ref().unwrap_or(&found.id);
            let is_free = catalog.skill(id).is_ok_and(|skill| {
                skill.is_none_or(|skill| skill.accepted.or(skill.pending) == Some(*tree))
            });
            is_free
                && project.lock.pins.get(id).is_none_or(|pin| pin.tree == *tree)
                && (options.reconsider || catalog.refusal(*tree) == Ok(None))
        });
        let add = Add {
            skills,
            patterns: Default::default(),
            on_conflict: None,
            accept: true,
            ..fetched.addition(options.clone())
        };
        let sync = SyncOptions { force: options.force, ..SyncOptions::default() };
        let deployment =
            if options.no_sync { Deployment::None } else { Deployment::SyncFocus(sync) };
        let pins = PinEdit::Add { incoming, targets, options };
        let request = Request {
            edit: Some(Box::new(add)),
            pins: Some((root, pins)),
            deployment,
            notices,
            ..Request::default()
        };
        Ok(Addition { plan: self.plan(request)?, findings })
    }

    /// Fetches the origins of the project's pins, and reads what they have now.
    pub(crate) fn check_project_sources(&self, skills: &Selection) -> Result<UpdateCheck> {
        let (current, project) =
            (self.current()?, Project::load(&self.project_root()?, Sides::Refuse)?);
        let mut check = UpdateCheck::default();
        let mut by_source = BTreeMap::<_, (Location, Vec<_>)>::new();
        for id in project.selected(skills)? {
            let Some(pin) = project.lock.pins.get(&id) else { continue };
            let pin = pin.without_overlay();
            match self.upstream_of(&current, &project, &id, &pin)? {
                Some((location, path)) => by_source
                    .entry(location.identity())
                    .or_insert((location, Vec::new()))
                    .1
                    .push((id, path, pin.tree)),
                None => check.notices.warn(
                    "no-origin",
                    format!("`{id}` is vendored, and has no origin that this machine could follow"),
                ),
            }
        }
        let limits = current.catalog.policy()?.limits;
        let adoptions = Adoptions::new(&self.store, current.head);
        for (location, pins) in by_source.into_values() {
            let followed: Vec<_> = pins
                .iter()
                .map(|(id, path, tree)| Followed { id, path, tree: *tree, is_untraced: false })
                .collect();
            let (source, upstreams) = match self.follow(
                &current,
                &location,
                &source_at(&current.catalog, &current.settings, &self.environment, &location)?
                    .1
                    .signers,
                &followed,
            ) {
                Ok(answer) => answer,
                Err(error) if error.is_disk_fault() => return Err(error),
                Err(error) => {
                    check.could_not_check(&location.to_string(), &followed, &error);
                    continue;
                }
            };
            let tracer = Tracer::new(&self.store, self.fetcher(), &location, &limits);
            for (skill, upstream) in followed.iter().zip(upstreams) {
                let mut state = UpdateState::Current;
                let lacks_license = project
                    .lock
                    .pins
                    .get(skill.id)
                    .is_some_and(|pin| pin.repository_license.is_none());
                if let Upstream::At { path, tree, license, .. } = &upstream
                    && (*tree != skill.tree
                        || path != skill.path
                        || (lacks_license && license.is_some()))
                {
                    if current.catalog.refusal(*tree)?.is_some() {
                        state = UpdateState::Rejected;
                    } else if let Some(exclusion) = current.catalog.condemned(*tree)? {
                        check.notices.needs.push(exclusion.need(skill.id, *tree, "kept its pin"));
                        state = UpdateState::Blocked;
                    } else {
                        state = if *tree == skill.tree { state } else { UpdateState::Changed };
                        let origin = self.pin_origin(
                            &project,
                            &location,
                            source.commit.as_deref(),
                            path,
                            *tree,
                        )?;
                        let new = Pinnable {
                            id: skill.id.clone(),
                            tree: *tree,
                            origin,
                            base: None,
                            repository_license: license.clone(),
                        };
                        let mut traced = None;
                        if *tree != skill.tree
                            && self.store.has_tree(skill.tree, false)
                            && project.lock.pins.get(skill.id).is_some_and(|pin| {
                                pin.without_overlay().origin == PinOrigin::Vendored
                            })
                            && let Some(adopted) = adoptions.of(skill.id, skill.tree)
                        {
                            let sought = sought_for(skill.id, skill.tree, adopted, path, *tree);
                            match tracer.find_base(&sought) {
                                Ok(base) => traced = base.map(|base| base.tree),
                                Err(error) if error.is_disk_fault() => return Err(error),
                                Err(error) => {
                                    check.could_not_check(
                                        &location.to_string(),
                                        std::slice::from_ref(skill),
                                        &error,
                                    );
                                    continue;
                                }
                            }
                        }
                        match self.carry_pin(
                            &current,
                            &project,
                            &new,
                            traced,
                            &mut check.notices,
                        )? {
                            Carried::To(pin) => check.moves.push(*pin),
                            Carried::Conflict(sides) => check.conflicts.push((sides, new)),
                            Carried::Unknown => {}
                        }
                    }
                }
                check.report(&self.store, skill, &location.to_string(), upstream, state)?;
            }
        }
        check.skills.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(check)
    }

    /// A vendored skill is followed to the source that this machine's catalog has it from.
    fn upstream_of(
        &self,
        current: &HomeState<'_>,
        project: &Project,
        id: &SkillId,
        pin: &Pin,
    ) -> Result<Option<(Location, TreePath)>> {
        Ok(match &pin.origin {
            PinOrigin::Git { url, reference, path, .. } => Some((
                Location::Git { url: url.clone(), reference: reference.clone() },
                path.clone(),
            )),
            PinOrigin::Project(path) => {
                Some((Location::Folder(project.inside(path)?), TreePath::default()))
            }
            PinOrigin::Vendored => current
                .catalog
                .skill(id)?
                .into_iter()
                .flat_map(|skill| skill.record.origins)
                .find_map(|(name, origin)| {
                    let location = locate(
                        &name,
                        &current.catalog.source(&name).ok()??,
                        &current.settings,
                        &self.environment,
                    )
                    .ok()?;
                    Some((location, origin.path))
                }),
        })
    }
}
