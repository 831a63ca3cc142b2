//! Reads what `update` was given: skills, and sources that stand for their skills.

use std::collections::BTreeMap;

use crate::curate::selection::Selection;
use crate::curate::source_location::locate;
use crate::git::without_credentials;
use crate::home::skill_names::skill_named;
use crate::home::{Home, HomeState};
use crate::intake::open::{may_be_source_name, named_source};
use crate::object::TreePath;
use crate::ops::project::nearest::load_project;
use crate::ops::project::pins::upstream_of;
use crate::ops::scope::Scope;
use crate::skill::SkillId;
use crate::source::{Location, ParsedSource, Readings};
use crate::util::error::{Error, Result};

/// Returns the skills that the words `typed` stand for, or all skills if there are none. A word is
/// a skill's id or name, or else a source's name or address.
pub(crate) fn select(home: &Home, scope: Scope, typed: &[String]) -> Result<Selection> {
    let mut ids = Vec::new();
    for word in typed {
        if let Some(id) = skill_named(home, word)? {
            ids.push(id);
            continue;
        }
        let of_source = skills_of_source(home, scope, word)?;
        if !of_source.is_empty() {
            ids.extend(of_source);
        } else if let Ok(id) = word.parse() {
            // Looking it up will suggest a similar id.
            ids.push(id);
        } else {
            return Err(Error::not_found(
                format!(
                    "`{}` is no skill here, and no skill follows it",
                    without_credentials(word)
                ),
                "see `skillstow list` and `skillstow source list`",
            ));
        }
    }
    Ok(Selection::all_unless_named(ids))
}

/// A skill, and a place that it follows.
struct Follower {
    id: SkillId,
    location: Location,
    path: TreePath,
}

fn skills_of_source(home: &Home, scope: Scope, typed: &str) -> Result<Vec<SkillId>> {
    let current = home.current()?;
    let mut readings = Vec::new();
    if may_be_source_name(home, typed)
        && let Ok((name, record)) = named_source(home, &current, typed)
    {
        let location = locate(&name, &record, &current.settings, &home.environment)?;
        readings.push(ParsedSource::whole(location));
    } else if let Ok(parsed) = Readings::parse(typed, &home.environment) {
        readings.extend(parsed.iter().cloned());
    }
    // The address of a folder's page names a branch, even if that is the default one.
    for mut reading in readings.clone() {
        if let Location::Git { reference, .. } = &mut reading.location
            && !reading.scope.is_root()
        {
            *reference = None;
            readings.push(reading);
        }
    }

    let followers = followers(home, &current, scope)?;
    for wanted in readings {
        let mut ids = Vec::new();
        for Follower { id, location, path } in &followers {
            let is_in_scope = wanted.scope.contains(path) || path.contains(&wanted.scope);
            let is_named = wanted
                .skill
                .as_ref()
                .is_none_or(|name| id.as_str() == name || path.as_ref().ends_with(name));
            if is_in_scope && is_named && is_meant(location, &wanted.location) {
                ids.push(id.clone());
            }
        }
        if !ids.is_empty() {
            return Ok(ids);
        }
    }
    let called = followers
        .into_iter()
        .filter(|follower| follower.location.is_called(typed));
    Ok(called.map(|follower| follower.id).collect())
}

/// Lists what each skill of the catalog, or each pin of the project, follows.
fn followers(home: &Home, current: &HomeState<'_>, scope: Scope) -> Result<Vec<Follower>> {
    let mut followers = Vec::new();
    if scope == Scope::Project {
        let project = load_project(home)?;
        for (id, pin) in &project.lock.pins {
            let upstream = upstream_of(home, current, &project, id, &pin.without_overlay())?;
            if let Some((location, path)) = upstream {
                let id = id.clone();
                followers.push(Follower { id, location, path });
            }
        }
        return Ok(followers);
    }

    let mut locations = BTreeMap::new();
    for (name, record) in current.catalog.sources()? {
        if let Ok(location) = locate(&name, &record, &current.settings, &home.environment) {
            locations.insert(name, location);
        }
    }
    for skill in current.catalog.skills()? {
        for (source, origin) in skill.latest_origins() {
            if let Some(location) = locations.get(source) {
                followers.push(Follower {
                    id: skill.id.clone(),
                    location: location.clone(),
                    path: origin.path.clone(),
                });
            }
        }
    }
    Ok(followers)
}

/// Whether naming `wanted` means `location` too. A repository means all of its refs, a package
/// all of its versions, a marketplace all of its plugins, and a folder all that is in it.
fn is_meant(location: &Location, wanted: &Location) -> bool {
    if location.identity() == wanted.identity() {
        return true;
    }
    match (location, wanted) {
        (Location::Plugin { marketplace, .. }, _) => is_meant(marketplace, wanted),
        (Location::Folder(folder), Location::Folder(wanted)) => folder.starts_with(wanted.real()),
        (
            Location::Git { url, .. },
            Location::Git {
                url: wanted,
                reference: None,
            },
        ) => url.identity() == wanted.identity(),
        (Location::Npm(package), Location::Npm(wanted)) => {
            wanted.wanted().is_none() && package.name() == wanted.name()
        }
        _ => false,
    }
}
