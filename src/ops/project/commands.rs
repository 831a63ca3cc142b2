//! The commands that work on the nearest project.

use std::collections::BTreeMap;

use crate::curate::add::{Add, IncomingSkill};
use crate::curate::source::{locate, source_at};
use crate::curate::triage::Selection;
use crate::home::adoptions::Adoptions;
use crate::home::lookup::{nearest_project, project_root};
use crate::home::overlap_check::check_places;
use crate::home::{Home, HomeState};
use crate::intake::fetch::FetchedSource;
use crate::intake::options::AddOptions;
use crate::intake::take::{Intake, take_in};
use crate::object::TreePath;
use crate::ops::skills::add::Addition;
use crate::ops::skills::edits::RemoveOptions;
use crate::ops::skills::trace::sought_for;
use crate::ops::skills::update::{Followed, UpdateCheck, UpdateState, Upstream, follow_source};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::check::changed_origins;
use crate::plan::project::edit::{LockOptions, PinEdit, PinOptions, Pinnable, selected_pins};
use crate::plan::project::obtain::origin_for_pin;
use crate::plan::project::overlays::{Carried, carry_pin};
use crate::plan::request::{Deployment, Request, SyncOptions};
use crate::project::{Pin, PinOrigin, Project, Sides};
use crate::skill::SkillId;
use crate::source::Location;
use crate::source::trace::Tracer;
use crate::util::code::Code;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::notice::{Need, Notices};

/// Whether the nearest project names any target.
pub(crate) fn project_has_targets(home: &Home) -> Result<bool> {
    Ok(nearest_project(home)?.is_some_and(|project| !project.file.targets.is_empty()))
}

/// Whether the nearest project pins any skill. One that cannot be read pins none.
pub(crate) fn project_has_pins(home: &Home) -> bool {
    nearest_project(home).ok().flatten().is_some_and(|project| !project.lock.pins.is_empty())
}

/// Adds to the error for an unknown skill that a clone has pins and no catalog.
pub(crate) fn with_project_hint(home: &Home, error: Error) -> Error {
    let hint = format!(
        "{}; `--project`, where a command has it, works on this project's pins, which `skillstow status` lists",
        error.hint()
    );
    if project_has_pins(home) { error.with_hint(hint) } else { error }
}

/// Why the nearest project's lock is out of date, if it is.
pub(crate) fn check_lock(home: &Home) -> Result<Option<Need>> {
    let why = match Project::load(&project_root(home)?, Sides::Refuse) {
        Err(error) if error.kind() == ErrorKind::Conflicted => Some(error.to_string()),
        project => {
            let project = project?;
            project.staleness().or(changed_origins(home, &project)?.pop().map(|need| need.message))
        }
    };
    Ok(why.map(|why| Need::run(Code::LockOutdated, why, &["lock"])))
}

/// Plans making the lock match the project file.
pub(crate) fn plan_lock(home: &Home, options: LockOptions) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request {
            pins: Some((project_root(home)?, PinEdit::Resolve(options))),
            ..Request::default()
        },
    )
}

/// Plans taking skills out of the project, or only off its targets `from`.
pub(crate) fn plan_project_remove(
    home: &Home,
    skills: Selection,
    options: RemoveOptions,
) -> Result<Plan<'_>> {
    let RemoveOptions { from, sync } = options;
    plan_pins(home, PinEdit::Remove { skills, from }, sync, Notices::default())
}

/// Plans moving the pins for which `check` found other content.
pub(crate) fn plan_project_update<'a>(
    home: &'a Home,
    check: &UpdateCheck,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    plan_pins(home, PinEdit::Move(check.moves.clone()), sync, check.notices.clone())
}

pub(crate) fn plan_pins(
    home: &Home,
    edit: PinEdit,
    sync: Option<SyncOptions>,
    notices: Notices,
) -> Result<Plan<'_>> {
    let deployment = sync.map_or(Deployment::None, Deployment::Sync);
    make_plan(
        home,
        Request {
            pins: Some((project_root(home)?, edit)),
            deployment,
            notices,
            ..Request::default()
        },
    )
}

pub(crate) fn plan_project_add<'a>(
    home: &'a Home,
    fetched: &FetchedSource,
    options: AddOptions,
) -> Result<Addition<'a>> {
    let current = home.current()?;
    let root = Project::nearest_or_here(&home.environment)?;
    let project = Project::load(&root, Sides::Refuse)?;
    let targets = project.name_targets(&options.targets, &home.environment)?;
    let roots =
        targets.values().map(|folder| project.target(folder)).collect::<Result<Vec<_>>>()?;
    let (location, commit) = (fetched.source.location.clone(), fetched.source.commit.clone());
    check_places(home, &current, Some(&location), roots.iter())?;

    let Intake { mut skills, findings, mut notices, .. } =
        take_in(home, &current, fetched, &options)?;
    if project.file.original.node.is_none()
        && let Some(top) = root.ancestors().find(|folder| folder.join(".git").exists())
        && top != &*root
    {
        let message = format!(
            "this starts a project in `{root}`; for one that covers the repository, run it in `{}`",
            top.display()
        );
        notices.warn(Code::BeneathRepository, message);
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
            origin_for_pin(home, &project, &location, commit.as_deref(), &found.path, *tree)?;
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
    let deployment = if options.no_sync { Deployment::None } else { Deployment::SyncFocus(sync) };
    let AddOptions { as_id, on_conflict, git_rules, .. } = options;
    let options = PinOptions { as_id, on_conflict, git_rules };
    let pins = PinEdit::Add { incoming, targets, options };
    let request = Request {
        edit: Some(Box::new(add)),
        pins: Some((root, pins)),
        deployment,
        notices,
        ..Request::default()
    };
    Ok(Addition { plan: make_plan(home, request)?, findings })
}

/// Fetches the origins of the project's pins, and reads what they have now.
pub(crate) fn check_project_sources(home: &Home, skills: &Selection) -> Result<UpdateCheck> {
    let (current, project) = (home.current()?, Project::load(&project_root(home)?, Sides::Refuse)?);
    let mut check = UpdateCheck::default();
    let mut by_source = BTreeMap::<_, (Location, Vec<_>)>::new();
    for id in selected_pins(&project, skills)? {
        let Some(pin) = project.lock.pins.get(&id) else { continue };
        let pin = pin.without_overlay();
        match upstream_of(home, &current, &project, &id, &pin)? {
            Some((location, path)) => by_source
                .entry(location.identity())
                .or_insert((location, Vec::new()))
                .1
                .push((id, path, pin.tree)),
            None => check.notices.warn(
                Code::NoOrigin,
                format!("`{id}` is vendored, and has no origin that this machine could follow"),
            ),
        }
    }
    let limits = current.catalog.policy()?.limits;
    let adoptions = Adoptions::new(&home.store, current.head);
    for (location, pins) in by_source.into_values() {
        let followed: Vec<_> = pins
            .iter()
            .map(|(id, path, tree)| Followed { id, path, tree: *tree, is_untraced: false })
            .collect();
        let (source, upstreams) = match follow_source(
            home,
            &current,
            &location,
            &source_at(&current.catalog, &current.settings, &home.environment, &location)?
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
        let tracer = Tracer::new(&home.store, home.fetcher(), &location, &limits);
        for (skill, upstream) in followed.iter().zip(upstreams) {
            let mut state = UpdateState::Current;
            let lacks_license =
                project.lock.pins.get(skill.id).is_some_and(|pin| pin.repository_license.is_none());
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
                    let origin = origin_for_pin(
                        home,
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
                        && home.store.has_tree(skill.tree)
                        && project
                            .lock
                            .pins
                            .get(skill.id)
                            .is_some_and(|pin| pin.without_overlay().origin == PinOrigin::Vendored)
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
                    match carry_pin(home, &current, &project, &new, traced, &mut check.notices)? {
                        Carried::To(pin) => check.moves.push(*pin),
                        Carried::Conflict(sides) => check.conflicts.push((sides, new)),
                        Carried::Unknown => {}
                    }
                }
            }
            check.report(&home.store, skill, &location.to_string(), upstream, state)?;
        }
    }
    check.skills.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(check)
}

/// A vendored skill is followed to the source that this machine's catalog has it from.
pub(crate) fn upstream_of(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    id: &SkillId,
    pin: &Pin,
) -> Result<Option<(Location, TreePath)>> {
    Ok(match &pin.origin {
        PinOrigin::Git { url, reference, path, .. } => {
            Some((Location::Git { url: url.clone(), reference: reference.clone() }, path.clone()))
        }
        PinOrigin::Project(path) => {
            Some((Location::Folder(project.inside(path)?), TreePath::default()))
        }
        PinOrigin::Vendored => {
            current.catalog.skill(id)?.into_iter().flat_map(|skill| skill.record.origins).find_map(
                |(name, origin)| {
                    let location = locate(
                        &name,
                        &current.catalog.source(&name).ok()??,
                        &current.settings,
                        &home.environment,
                    )
                    .ok()?;
                    Some((location, origin.path))
                },
            )
        }
    })
}
