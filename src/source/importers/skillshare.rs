//! skillshare keeps skills in a library, and links or copies them into agents' folders. Their
//! origins are in the library's `.metadata.json`, or in a file inside each skill.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::context::{Importers, Installed, Origin, text};
use crate::git::Git;
use crate::platform::conventions::is_rooted;

pub(super) fn recover(importers: &mut Importers<'_>, skill: &Installed<'_>) -> Option<Origin> {
    let libraries = possible_libraries(importers, skill)?;
    let entry = match libraries
        .iter()
        .find_map(|library| find_in_library(importers, library, skill))
    {
        Some(entry) => entry,
        None => Value::clone(&importers.read(&skill.real.join(".skillshare-meta.json"))),
    };

    let address = text(&entry, &["repo_url", "source"])?;
    if address.starts_with('~') || is_rooted(address) {
        return importers.local_origin(skill.real, address);
    }
    let path = text(&entry, &["subdir"]).unwrap_or_default();
    let origin = Origin::in_repository(address, text(&entry, &["branch"]), path)?;
    Some(origin.with_hash(&entry, &["tree_hash", "version"]))
}

/// Returns the folders that may be the library which `skill` is from.
fn possible_libraries(
    importers: &mut Importers<'_>,
    skill: &Installed<'_>,
) -> Option<Vec<PathBuf>> {
    // skillshare keeps its settings in `%APPDATA%` on Windows.
    let environment = importers.environment;
    let settings = environment
        .path_variable("XDG_CONFIG_HOME")
        .or_else(|| environment.path_variable("APPDATA"));
    let config_folder = settings
        .or_else(|| environment.absolute("~/.config".as_ref()))?
        .join("skillshare");
    let config_file = importers.environment.path_variable("SKILLSHARE_CONFIG");
    let config = importers.read(&config_file.unwrap_or_else(|| config_folder.join("config.yaml")));

    // A link leads into the library. Only the target's own list tells that a copy is from there.
    let mut libraries: Vec<_> = skill
        .real
        .ancestors()
        .skip(1)
        .take(4)
        .map(Path::to_owned)
        .collect();
    let target_list = importers.read(&skill.place.with_file_name(".skillshare-manifest.json"));
    if target_list["managed"][skill.name()].is_string() {
        match text(&config["sources"], &["skills"]).or(text(&config, &["source"])) {
            Some(path) => libraries.extend(importers.expand(path)),
            None => libraries.push(config_folder.join("skills")),
        }
    }
    Some(libraries)
}

fn find_in_library(
    importers: &mut Importers<'_>,
    library: &Path,
    skill: &Installed<'_>,
) -> Option<Value> {
    let metadata = importers.read(&library.join(".metadata.json"));
    let entries = metadata["entries"].as_object()?;
    for (key, entry) in entries {
        if key.replace('/', "__") == skill.name() || skill.real.ends_with(key) {
            return Some(entry.clone());
        }
    }
    entries
        .iter()
        .find_map(|(key, entry)| in_tracked_clone(skill, library, key, entry))
}

/// skillshare keeps one `entry` for a whole repository that it tracks, as a clone at `key` in its
/// library. If `skill` is from that clone, this returns an entry for the skill alone.
fn in_tracked_clone(
    skill: &Installed<'_>,
    library: &Path,
    key: &str,
    entry: &Value,
) -> Option<Value> {
    if entry["tracked"] != true {
        return None;
    }
    let clone = library.join(key);
    let path = match skill.real.strip_prefix(&clone) {
        Ok(path) => path.to_str()?.to_owned(),
        // A copy is named after its path in the library.
        Err(_) => skill
            .name()
            .replace("__", "/")
            .strip_prefix(&format!("{key}/"))?
            .to_owned(),
    };
    let mut entry = entry.clone();
    entry["subdir"] = path.into();
    if let Some((git, _)) = Git::around(&clone)
        && let Ok(head) = git.line(&["rev-parse", "HEAD"])
    {
        entry["version"] = head.into();
    }
    Some(entry)
}
