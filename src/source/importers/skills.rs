//! The npm package `skills` lists what it has installed in a lock file, by name. Each project has
//! one, and so does the user.

use std::path::Path;

use itertools::Itertools as _;
use serde_json::Value;

use super::context::{Importers, Installed, Origin, text};
use crate::object::TreePath;
use crate::skill::MANIFEST;
use crate::source::Location;

const PROJECT_LOCK: &str = "skills-lock.json";

pub(super) fn recover(importers: &mut Importers<'_>, skill: &Installed<'_>) -> Option<Origin> {
    let mut locks: Vec<_> = skill
        .projects()
        .map(|project| project.join(PROJECT_LOCK))
        .collect();
    if let Some(state) = importers.environment.path_variable("XDG_STATE_HOME") {
        locks.push(state.join("skills/.skill-lock.json"));
    }
    locks.extend(importers.expand("~/.agents/.skill-lock.json"));
    locks
        .iter()
        .find_map(|lock| find_in_lock(importers, lock, skill))
}

fn find_in_lock(
    importers: &mut Importers<'_>,
    lock: &Path,
    skill: &Installed<'_>,
) -> Option<Origin> {
    let document = importers.read(lock);
    let entries = document["skills"].as_object()?;
    let (_, entry) = entries
        .iter()
        .find(|(key, _)| folder_name(key).eq_ignore_ascii_case(skill.name()))?;

    // If the tool's own copy has another text, `skill` is a namesake that it never installed.
    let root = if lock.ends_with(PROJECT_LOCK) {
        lock.parent()?.into()
    } else {
        importers.expand("~")?
    };
    let own_copy = root
        .join(".agents/skills")
        .join(skill.name())
        .join(MANIFEST);
    if fs_err::read(own_copy).is_ok_and(|bytes| !bytes.starts_with(skill.manifest)) {
        return None;
    }

    let origin = match text(entry, &["sourceType"])? {
        "local" => importers.local_origin(lock.parent()?, text(entry, &["source"])?)?,
        "well-known" => site_origin(entry, skill.name())?,
        "github" | "gitlab" | "git" => Origin::in_repository(
            text(entry, &["sourceUrl", "source"])?,
            text(entry, &["ref", "pinnedRef"]),
            text(entry, &["skillPath"]).unwrap_or(&format!("skills/{}", skill.name())),
        )?,
        _ => return None,
    };
    Some(origin.with_hash(entry, &["skillFolderHash", "computedHash"]))
}

/// Returns the name that the tool gives to the folder of the skill `key`, but for letter case.
fn folder_name(key: &str) -> String {
    key.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c))
        .filter(|word| !word.is_empty())
        .join("-")
}

fn site_origin(entry: &Value, name: &str) -> Option<Origin> {
    let url = text(entry, &["sourceBaseUrl", "sourceUrl"])?;
    let site = url.split("/.well-known/").next()?.parse().ok()?;
    Some(Origin::new(
        Location::Web(site),
        TreePath::parse(name).ok()?,
    ))
}
