//! Finds agents' folders, and the skills in them that nobody manages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::agent::Agent;
use crate::catalog::NamedTarget;
use crate::deploy::{Ownership, Ownerships, Receipt};
use crate::home::{Home, HomeState};
use crate::object::Name;
use crate::skill::{SkillId, is_manifest};
use crate::store::Store;
use crate::util::error::{Result, if_found};

/// Returns the folders and links in `folder` that an agent would load, in order.
pub(crate) fn skills_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut skills = visible_entries(folder)?;
    skills.retain(|path| has_manifest(path));
    skills.sort();
    Ok(skills)
}

/// Returns the folders in `folder` that are not skills themselves, but hold some.
pub(crate) fn groups_in(folder: &Path) -> Vec<PathBuf> {
    let mut groups = visible_entries(folder).unwrap_or_default();
    groups.retain(|path| {
        !has_manifest(path) && skills_in(path).is_ok_and(|skills| !skills.is_empty())
    });
    groups
}

fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let Some(entries) = if_found(fs_err::read_dir(folder))? else {
        return Ok(Vec::new());
    };
    let visible = entries
        .flatten()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(visible.map(|entry| entry.path()).collect())
}

fn has_manifest(folder: &Path) -> bool {
    let Ok(entries) = fs_err::read_dir(folder) else {
        return false;
    };
    entries.flatten().any(|entry| {
        Name::new(entry.file_name().as_encoded_bytes()).is_ok_and(|name| is_manifest(&name))
    })
}

/// Returns the skills in `folder` that nobody manages: those that no receipt lists, and the plain
/// copies whose history this home has lost.
pub(crate) fn unmanaged_in(store: &Store, folder: &Path) -> Result<Vec<PathBuf>> {
    let (receipt, _) = Receipt::load(folder)?;
    let ownerships = Ownerships::for_home(&receipt, store)?;
    let mut paths = skills_in(folder)?;
    paths.retain(
        |path| match id_of(path).and_then(|id| receipt.skills.get(&id)) {
            Some(entry) => entry.is_plain_copy() && ownerships.of(entry) == Ownership::Orphaned,
            None => true,
        },
    );
    Ok(paths)
}

/// Returns the last name of `path` as a skill's id, if it is a valid one.
pub(crate) fn id_of(path: &Path) -> Option<SkillId> {
    path.file_name()?.to_str()?.parse().ok()
}

/// Returns the user folders of the profile's targets and of every detected agent, each as the
/// target that it would be.
pub(crate) fn agent_folders(home: &Home, current: &HomeState<'_>) -> Result<Vec<NamedTarget>> {
    let environment = &home.environment;
    let detected: Vec<_> = Agent::all()
        .iter()
        .filter(|agent| agent.is_detected(environment))
        .collect();
    let profile = current.catalog.chosen_profile(&current.settings.profile)?;

    let mut names: Vec<String> = profile.targets.keys().map(ToString::to_string).collect();
    names.extend(detected.iter().map(|agent| agent.id.to_owned()));
    for folder in detected
        .iter()
        .flat_map(|agent| agent.folders_read(environment))
    {
        // The folders of the system and of plugins are not the user's to take over.
        let is_off_limits = folder.starts_with("/etc")
            || folder.ends_with("plugins/cache")
            || folder.ends_with(".system");
        if !is_off_limits {
            names.push(folder.to_string());
        }
    }
    // The `skills` installer keeps its real copies here, whichever agents are installed.
    if let Ok(folder) = environment.real_path(Path::new("~/.agents/skills")) {
        names.push(folder.to_string());
    }

    let mut targets = Vec::new();
    let mut seen = BTreeSet::new();
    for name in names {
        if let Ok(target) = NamedTarget::parse(&name, &current.settings, environment)
            && target.path.is_dir()
            && seen.insert(target.path.clone())
        {
            targets.push(target);
        }
    }
    Ok(targets)
}
