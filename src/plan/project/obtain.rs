//! Gets the trees that a lock pins into the store. A tree may come from anywhere, since its id
//! proves that it is the right one.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use super::git_origins::{Failure, fetch_git_origins};
use super::npm_origins::fetch_npm_origins;
use super::placement::render_placement;
use crate::catalog::{Catalog, Settings, Skill};
use crate::curate::source_location::locate;
use crate::folder::ExecuteBits;
use crate::folder::escape::unescape;
use crate::folder::intake::Limits;
use crate::folder::scan::recover_copy;
use crate::folder::vet::vet;
use crate::git::Git;
use crate::home::remotes::open_remote;
use crate::home::{Home, HomeState};
use crate::object::{Node, TreeId, TreePath};
use crate::project::{Pin, PinOrigin, Project, VENDOR};
use crate::render;
use crate::skill::SkillId;
use crate::source::{Location, SkillFolders, Source};
use crate::store::History;
use crate::store::durable::{Place, open_folder};
use crate::util::code::Code;
use crate::util::error::{IoContext as _, Result};
use crate::util::notice::Need;

/// Makes `pins` readable: from the store, the project, a remote, or their origins. Returns the
/// needs for those that could not be had.
pub(crate) fn obtain_pins(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    pins: Vec<(&SkillId, &Pin)>,
) -> Result<Vec<Need>> {
    let limits = current.catalog.policy()?.limits;
    let is_stored = |pin: &Pin| home.store.has_intact_tree(pin.tree);
    let mut not_stored = pins.clone();
    not_stored.retain(|(_, pin)| !is_stored(pin));

    let mut reasons = BTreeMap::new();
    let mut missing = Vec::new();
    for (id, pin) in not_stored {
        if let Err(error) = read_from_project(home, project, id, pin) {
            reasons.insert(id, error.to_string());
        }
        if pin.origin == PinOrigin::Installed {
            read_installed_libraries(home, current)?;
            let reason = "it is a library that each machine installs for itself, and none here has that content; \
                          install that version, and add its folder with `--library --project`";
            reasons.insert(id, reason.into());
        }
        if !is_stored(pin) {
            missing.push((id, pin));
        }
    }
    for address in current.settings.remotes.values() {
        if missing.is_empty() {
            break;
        }
        // A remote is only one more place to try, so its failure is not the cause to report.
        let _ = open_remote(home, address, &limits)
            .and_then(|remote| remote.fetch(&History::load(&home.store, current.head)?));
        missing.retain(|(_, pin)| !is_stored(pin));
    }
    let mut needs = Vec::new();
    let mut reported = BTreeSet::new();
    let mut failures = fetch_git_origins(home, &missing, &limits);
    failures.extend(fetch_npm_origins(home, &missing, &limits));
    for Failure { skills, reason } in failures {
        needs.push(unobtainable(&skills, &reason));
        reported.extend(skills.into_iter().map(|(_, tree)| tree));
    }

    for (id, pin) in pins {
        let was_missing = missing.iter().any(|(other, _)| *other == id);
        let why = if reported.contains(&pin.tree) {
            continue;
        } else if was_missing && !is_stored(pin) {
            reasons.remove(id).unwrap_or_else(|| {
                let place = if pin.origin == PinOrigin::Vendored {
                    format!("its copy in `{VENDOR}`, which must be committed with the lock,")
                } else {
                    "the project's copy of it".into()
                };
                format!("{place} is missing or has other content")
            })
        } else if let Some(fault) = fault_of(home, id, pin, &limits)? {
            fault
        } else {
            continue;
        };
        needs.push(unobtainable(&[(id.clone(), pin.tree)], &why));
    }
    Ok(needs)
}

/// Reads in each library that this machine's catalog knows the folder of.
fn read_installed_libraries(home: &Home, current: &HomeState<'_>) -> Result<()> {
    let limits = current.catalog.policy()?.limits;
    let root = SkillFolders::plain(&[TreePath::default()]);
    for (name, record) in current.catalog.sources()? {
        if let Ok(location @ Location::Library(_)) =
            locate(&name, &record, &current.settings, &home.environment)
            && let Ok(source) = Source::open(&location, &home.fetcher(), &limits)
        {
            source.take_as_it_is(&root, &limits, &home.store, &())?;
        }
    }
    Ok(())
}

fn unobtainable(skills: &[(SkillId, TreeId)], why: &str) -> Need {
    let what = skills
        .iter()
        .map(|(id, tree)| format!("tree {tree} of `{id}`"))
        .join(", ");
    let pronoun = if skills.len() == 1 { "it" } else { "them" };
    let message = format!(
        "cannot get {what}: {why}; a bundle from `skillstow bundle export --project` would bring \
         {pronoun}"
    );
    Need::manual(Code::Unobtainable, message)
}

/// Returns why the stored tree of `pin` cannot be used, or `None` if it can.
fn fault_of(home: &Home, id: &SkillId, pin: &Pin, limits: &Limits) -> Result<Option<String>> {
    if let Err(finding) = vet(&home.store, pin.tree, limits)? {
        return Ok(Some(finding.to_string()));
    }
    for placement in pin.targets.values() {
        let locked = placement.tree;
        if locked != render_placement(&home.store, id, pin, placement)? {
            return Ok(Some(format!(
                "its copy is not tree {locked:.12}, as the lock says"
            )));
        }
    }
    Ok(None)
}

/// Reads in whatever the project itself has for a pin: at its origin, vendored, or deployed.
pub(crate) fn read_from_project(
    home: &Home,
    project: &Project,
    id: &SkillId,
    pin: &Pin,
) -> Result<()> {
    let mut copies = Vec::new();
    if pin.origin == PinOrigin::Vendored {
        copies.push(format!("{VENDOR}/{id}"));
    }
    copies.extend(pin.targets.keys().map(|folder| format!("{folder}/{id}")));
    for path in copies {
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
    let full_path = project.root.join(path);
    let found = recover_copy(&home.store, place, &full_path, is_sought, &mut batch);
    batch.finish()?;
    let Ok(Some(mut found)) = found else {
        return Ok(false);
    };
    // A vendor folder that was committed on Windows has no execute bits in git.
    let mut bits = ExecuteBits::of_node(&home.store, Node::Folder(pin.tree));
    bits.add_listed(&full_path);
    bits.apply_to(&mut found.files);
    let tree = home.store.draft_files(found.files);
    Ok(tree == pin.tree
        || unescape(&home.store, Node::Folder(tree)) == Ok(Node::Folder(pin.tree))
        || render::hide::reveal(&home.store, tree) == Ok(pin.tree))
}

/// Reads the project's folder `path` as a skill. Returns `None` if intake refuses it.
pub(crate) fn read_project_folder(
    home: &Home,
    project: &Project,
    path: &TreePath,
) -> Result<Option<TreeId>> {
    let source = Source::of_folder(&project.inside(path)?)?;
    let limits = home.current()?.catalog.policy()?.limits;
    let root = SkillFolders::plain(&[TreePath::default()]);
    let taken = source.take_as_it_is(&root, &limits, &home.store, &())?;
    Ok(taken.into_iter().find_map(|taken| taken.tree.ok()))
}

/// Returns the first of the skill's origins from which others can get `tree`. If there is none, the
/// tree has to be vendored.
pub(crate) fn reachable_origin(
    home: &Home,
    catalog: &Catalog<'_>,
    settings: &Settings,
    project: &Project,
    skill: &Skill,
    tree: TreeId,
) -> Result<PinOrigin> {
    let mut origin = PinOrigin::Vendored;
    for (name, seen) in &skill.record.origins {
        if seen.tree != tree {
            continue;
        }
        let record = catalog.source(name)?.unwrap_or_default();
        if origin == PinOrigin::Vendored
            && let Ok(location) = locate(name, &record, settings, &home.environment)
        {
            let commit = seen.commit.as_deref();
            origin = origin_for_pin(home, project, &location, commit, &seen.path, tree)?;
        }
    }
    Ok(origin)
}

/// Returns the origin to record in the lock for `tree`, which was found at `path` of a source.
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
        (Location::Npm(package), Some(version)) => PinOrigin::Npm {
            package: package.clone(),
            release: package.at(Some(version))?,
            path: path.clone(),
        },
        (Location::Folder(source), _) => {
            let folder = source.join(path);
            // Others have the folder only if it is committed with the project.
            if let Some(within) = project.relative(&folder)
                && !Git::ignores(&folder)
                && read_project_folder(home, project, &within) == Ok(Some(tree))
            {
                let through_links = project
                    .relative(&source.as_typed().join(path))
                    .filter(|typed| has_only_shared_links(project, typed));
                PinOrigin::Project(through_links.unwrap_or(within))
            } else {
                PinOrigin::Vendored
            }
        }
        (Location::Library(_), _) => PinOrigin::Installed,
        _ => PinOrigin::Vendored,
    })
}

/// Whether each link in `path` would lead to the same place in a clone of the project.
fn has_only_shared_links(project: &Project, path: &TreePath) -> bool {
    project.links_in(path).iter().all(|link| {
        let link = project.root.join(link);
        fs_err::read_link(&link).is_ok_and(|text| text.is_relative()) && !Git::ignores(&link)
    })
}
