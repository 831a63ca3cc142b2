//! Reads what `update` was given: skills, and sources that stand for their skills.

use std::collections::BTreeSet;

use crate::curate::selection::Selection;
use crate::curate::source_location::locate;
use crate::git::without_credentials;
use crate::home::skill_names::skill_named;
use crate::home::{Home, HomeState};
use crate::intake::open::named_source;
use crate::ops::project::nearest::load_project;
use crate::ops::project::pins::upstream_of;
use crate::ops::scope::Scope;
use crate::skill::SkillId;
use crate::source::{Location, Readings};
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

fn skills_of_source(home: &Home, scope: Scope, typed: &str) -> Result<Vec<SkillId>> {
    let current = home.current()?;
    let Some(wanted) = location_named(home, &current, typed) else {
        return Ok(Vec::new());
    };
    let mut ids = Vec::new();
    match scope {
        Scope::Catalog => {
            let mut sources = BTreeSet::new();
            for (name, record) in current.catalog.sources()? {
                let location = locate(&name, &record, &current.settings, &home.environment);
                if location.is_ok_and(|location| is_meant(&location, &wanted)) {
                    sources.insert(name);
                }
            }
            for skill in current.catalog.skills()? {
                if skill
                    .latest_origins()
                    .keys()
                    .any(|name| sources.contains(*name))
                {
                    ids.push(skill.id);
                }
            }
        }
        Scope::Project => {
            let project = load_project(home)?;
            for (id, pin) in &project.lock.pins {
                let upstream = upstream_of(home, &current, &project, id, &pin.without_overlay())?;
                if upstream.is_some_and(|(location, _)| is_meant(&location, &wanted)) {
                    ids.push(id.clone());
                }
            }
        }
    }
    Ok(ids)
}

fn location_named(home: &Home, current: &HomeState<'_>, typed: &str) -> Option<Location> {
    match named_source(home, current, typed) {
        Ok((name, record)) => locate(&name, &record, &current.settings, &home.environment).ok(),
        Err(_) => Some(
            Readings::parse(typed, &home.environment)
                .ok()?
                .likeliest
                .location,
        ),
    }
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
