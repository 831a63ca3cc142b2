//! Getting the trees that a lock pins. Wherever one comes from, only its id makes it the right one.

use std::collections::BTreeMap;

use crate::catalog::{Catalog, Settings, Skill};
use crate::curate::source_location::locate;
use crate::folder::escape::unescape;
use crate::folder::intake::Limits;
use crate::folder::scan::recover_copy;
use crate::folder::vet::vet;
use crate::git::Git;
use crate::home::remotes::open_remote;
use crate::home::{Home, HomeState};
use crate::object::{Node, TreeId, TreePath};
use crate::project::{Pin, PinOrigin, Project, Rendering, VENDOR};
use crate::render;
use crate::skill::SkillId;
use crate::source::{Location, Source};
use crate::store::History;
use crate::store::durable::{Place, open_folder};
use crate::util::code::Code;
use crate::util::error::{IoContext as _, Result};
use crate::util::notice::Need;

/// Makes `pins` readable: from the store, the project, a remote, or their origins. Returns a
/// need for each that could not be had.
pub(crate) fn obtain_pins(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    pins: Vec<(&SkillId, &Pin)>,
) -> Result<Vec<Need>> {
    let limits = current.catalog.policy()?.limits;
    let is_here = |pin: &Pin| home.store.has_intact_tree(pin.tree);
    let mut lacking: Vec<_> = pins
        .iter()
        .copied()
        .filter(|(_, pin)| !is_here(pin))
        .collect();
    let mut reasons = BTreeMap::new();
    lacking.retain(|(id, pin)| {
        reasons.extend(
            read_from_project(home, project, id, pin)
                .err()
                .map(|error| (*id, error.to_string())),
        );
        !is_here(pin)
    });
    for address in current.settings.remotes.values() {
        if !lacking.is_empty() {
            // A remote is only one more place to try, so its failure is not the cause to report.
            let _ = open_remote(home, address, &limits)
                .and_then(|remote| remote.fetch(&History::load(&home.store, current.head)?));
            lacking.retain(|(_, pin)| !is_here(pin));
        }
    }
    let mut by_commit = BTreeMap::<_, (Location, Vec<_>)>::new();
    for (id, pin) in &lacking {
        if let PinOrigin::Git {
            url, commit, path, ..
        } = &pin.origin
        {
            let location = Location::Git {
                url: url.clone(),
                reference: Some(commit.clone()),
            };
            by_commit
                .entry(location.identity())
                .or_insert((location, Vec::new()))
                .1
                .push((*id, path.clone()));
        }
    }
    for (location, skills) in by_commit.into_values() {
        let (ids, paths): (Vec<_>, Vec<_>) = skills.into_iter().unzip();
        match Source::open(&location, &home.fetcher(), &limits)
            .and_then(|source| source.take(&paths, &limits, &home.store, home.progress()))
        {
            Ok(taken) => reasons.extend(ids.into_iter().zip(taken).map(|(id, taken)| {
                (
                    id,
                    taken.tree.map_or_else(
                        |refusal| refusal.to_string(),
                        |tree| format!("its origin has tree {tree:.12} there"),
                    ),
                )
            })),
            Err(error) => reasons.extend(ids.into_iter().map(|id| (id, error.to_string()))),
        }
    }

    let mut needs = Vec::new();
    for (id, pin) in pins {
        let fault = if lacking.iter().any(|(other, _)| *other == id) && !is_here(pin) {
            Some(reasons.remove(id).unwrap_or_else(|| {
                "the project's copy of it is missing or has other content".into()
            }))
        } else {
            fault_of(home, id, pin, &limits)?
        };
        needs.extend(fault.map(|why| Need::manual(Code::Unobtainable, format!("cannot get tree {} of `{id}`: {why}; a bundle from `skillstow bundle export --project` would bring it", pin.tree))));
    }
    Ok(needs)
}

fn fault_of(home: &Home, id: &SkillId, pin: &Pin, limits: &Limits) -> Result<Option<String>> {
    if let Err(finding) = vet(&home.store, pin.tree, limits)? {
        return Ok(Some(finding.to_string()));
    }
    let mut aliases = pin
        .targets
        .values()
        .filter(|placement| placement.rendering == Rendering::Alias)
        .peekable();
    let rendered = aliases
        .peek()
        .map(|_| render::alias(&home.store, pin.tree, id))
        .transpose()?;
    Ok(aliases
        .find(|placement| Some(placement.tree) != rendered)
        .map(|placement| {
            format!(
                "its alias is not tree {:.12}, as the lock says",
                placement.tree
            )
        }))
}

/// Reads in whatever the project itself has for a pin: at its origin, vendored, or deployed.
pub(crate) fn read_from_project(
    home: &Home,
    project: &Project,
    id: &SkillId,
    pin: &Pin,
) -> Result<()> {
    let copies = pin.targets.keys().map(|folder| format!("{folder}/{id}"));
    let vendored = (pin.origin == PinOrigin::Vendored).then(|| format!("{VENDOR}/{id}"));
    for path in vendored.into_iter().chain(copies) {
        if read_copy(home, project, &path, pin)? {
            return Ok(());
        }
    }
    if let PinOrigin::Project(path) = &pin.origin
        && read_project_folder(home, project, path)? != Some(pin.tree)
    {
        read_copy(home, project, &path.to_string(), pin)?;
    }
    Ok(())
}

/// Reads in a vendored or deployed copy, and says whether it is the pinned tree.
pub(crate) fn read_copy(home: &Home, project: &Project, path: &str, pin: &Pin) -> Result<bool> {
    let folder = open_folder(&project.root).with_path("open", &project.root)?;
    let mut batch = home.store.batch();
    let place = Place {
        folder: &folder,
        name: path.as_ref(),
    };
    let is_sought = |tree| {
        path.starts_with(VENDOR)
            || tree == pin.tree
            || pin.targets.values().any(|placement| placement.tree == tree)
    };
    let found = recover_copy(
        &home.store,
        place,
        &project.root.join(path),
        is_sought,
        &mut batch,
    );
    batch.finish()?;
    let Ok(Some(found)) = found else {
        return Ok(false);
    };
    let (tree, pinned) = (home.store.draft_files(found.files), Node::Folder(pin.tree));
    Ok(tree == pin.tree
        || unescape(&home.store, Node::Folder(tree)) == Ok(pinned)
        || render::hide::reveal(&home.store, tree) == Ok(pin.tree))
}

pub(crate) fn read_project_folder(
    home: &Home,
    project: &Project,
    path: &TreePath,
) -> Result<Option<TreeId>> {
    let source = Source::of_folder(&project.inside(path)?)?;
    let taken = source.take(
        &[TreePath::default()],
        &home.current()?.catalog.policy()?.limits,
        &home.store,
        &(),
    )?;
    Ok(taken.into_iter().find_map(|taken| taken.tree.ok()))
}

/// How others get `tree`, by the first of the skill's origins that they can reach.
pub(crate) fn reachable_origin(
    home: &Home,
    catalog: &Catalog<'_>,
    settings: &Settings,
    project: &Project,
    skill: &Skill,
    tree: TreeId,
) -> Result<PinOrigin> {
    let mut origin = PinOrigin::Vendored;
    for (name, seen) in skill
        .record
        .origins
        .iter()
        .filter(|(_, seen)| seen.tree == tree)
    {
        let location = locate(
            name,
            &catalog.source(name)?.unwrap_or_default(),
            settings,
            &home.environment,
        );
        if let (PinOrigin::Vendored, Ok(location)) = (&origin, location) {
            origin = origin_for_pin(
                home,
                project,
                &location,
                seen.commit.as_deref(),
                &seen.path,
                tree,
            )?;
        }
    }
    Ok(origin)
}

/// How others get `tree`, which was found at `path` of a source.
pub(crate) fn origin_for_pin(
    home: &Home,
    project: &Project,
    location: &Location,
    commit: Option<&str>,
    path: &TreePath,
    tree: TreeId,
) -> Result<PinOrigin> {
    Ok(match (location, commit) {
        (Location::Git { url, reference }, Some(commit)) => PinOrigin::Git {
            url: url.public(),
            reference: reference.clone(),
            commit: commit.parse()?,
            path: path.clone(),
        },

        (Location::Folder(folder), _) => {
            let within = project
                .relative(&folder.join(path))
                .filter(|_| !Git::ignores(&folder.join(path)))
                .filter(|within| read_project_folder(home, project, within) == Ok(Some(tree)));
            within.map_or(PinOrigin::Vendored, PinOrigin::Project)
        }
        _ => PinOrigin::Vendored,
    })
}
