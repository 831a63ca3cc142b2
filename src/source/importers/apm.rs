//! apm lists the packages that it has installed in a lock file. A package may be one skill, or hold
//! several.

use std::path::Path;

use serde_json::Value;

use super::context::{Importers, Installed, Origin, text};

pub(super) fn recover(importers: &mut Importers<'_>, skill: &Installed<'_>) -> Option<Origin> {
    let mut folders: Vec<_> = skill.projects().map(Path::to_owned).collect();
    folders.extend(importers.expand("~/.apm"));
    for folder in folders {
        for name in ["apm.lock.yaml", "apm.lock"] {
            if let Some(origin) = find_in_lock(importers, &folder.join(name), skill) {
                return Some(origin);
            }
        }
    }
    None
}

fn find_in_lock(
    importers: &mut Importers<'_>,
    lock: &Path,
    skill: &Installed<'_>,
) -> Option<Origin> {
    let document = importers.read(lock);
    let package = document["dependencies"]
        .as_array()?
        .iter()
        .find(|package| {
            has_deployed(package, skill)
                || (is_named(package, skill.name()) && package["deployed_files"].is_null())
        })?;
    let in_package = path_in_package(importers, lock, package, skill.name())?;
    if let Some(path) = text(package, &["local_path"]) {
        return importers.local_origin(lock.parent()?, &format!("{path}/{in_package}"));
    }

    let repository = text(package, &["repo_url"])?;
    let address = match text(package, &["host"]) {
        Some(host) if !repository.contains(':') && !repository.starts_with(host) => {
            format!("https://{host}/{repository}")
        }
        _ => repository.into(),
    };
    let path = format!(
        "{}/{in_package}",
        text(package, &["virtual_path"]).unwrap_or_default()
    );
    let origin = Origin::in_repository(&address, text(package, &["resolved_ref"]), &path)?;
    Some(origin.with_hash(package, &["resolved_commit"]))
}

/// Whether `package` has the name of a skill, and so is that skill itself.
fn is_named(package: &Value, name: &str) -> bool {
    text(package, &["virtual_path", "local_path", "repo_url"])
        .is_some_and(|path| Path::new(path).ends_with(name))
}

/// Whether `package` lists the folder of `skill`, or a file in it, among its deployed files.
fn has_deployed(package: &Value, skill: &Installed<'_>) -> bool {
    let Some(files) = package["deployed_files"].as_array() else {
        return false;
    };
    let ending = Path::new("skills").join(skill.name());
    files
        .iter()
        .filter_map(Value::as_str)
        .flat_map(|file| Path::new(file).ancestors())
        .any(|folder| folder.ends_with(&ending) && skill.place.ends_with(folder))
}

/// Returns the path of the skill `name` relative to the root of `package`.
fn path_in_package(
    importers: &mut Importers<'_>,
    lock: &Path,
    package: &Value,
    name: &str,
) -> Option<String> {
    // For a plugin, apm notes where the skills are that the plugin's manifest lists.
    let module = lock
        .with_file_name("apm_modules")
        .join(text(package, &["repo_url"]).unwrap_or_default())
        .join(text(package, &["virtual_path"]).unwrap_or_default());
    let listed = importers.read(&module.join(".apm/.plugin-skill-sources.json"));

    if is_named(package, name) {
        Some(String::new())
    } else if listed["sources"][name].is_string() {
        text(&listed["sources"], &[name]).map(String::from)
    } else if text(package, &["package_type"]) == Some("apm_package") {
        Some(format!(".apm/skills/{name}"))
    } else {
        Some(format!("skills/{name}"))
    }
}
