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

    let address = repository_url(package)?;
    let path = format!(
        "{}/{in_package}",
        text(package, &["virtual_path"]).unwrap_or_default()
    );
    let origin = Origin::in_repository(&address, text(package, &["resolved_ref"]), &path)?;
    Some(origin.with_hash(package, &["resolved_commit"]))
}

/// Puts together the address that apm has cloned `package` from. Returns `None` for a package from
/// one of apm's registries, which has no repository.
fn repository_url(package: &Value) -> Option<String> {
    if package["source"] == "registry" {
        return None;
    }
    let repository = text(package, &["repo_url"])?;
    let Some(host) = text(package, &["host"]) else {
        return Some(repository.into());
    };
    if repository.contains(':') {
        return Some(repository.into());
    }
    let mut path = repository
        .strip_prefix(&format!("{host}/"))
        .unwrap_or(repository)
        .to_owned();
    if let Some(prefix) = text(package, &["registry_prefix"]) {
        path = format!("{prefix}/{path}");
    } else if let [organization, project, name] = path.split('/').collect::<Vec<_>>()[..] {
        // Azure DevOps has addresses of its own.
        let project = project.replace(' ', "%20");
        let name = name.replace(' ', "%20");
        if host == "dev.azure.com" {
            path = format!("{organization}/{project}/_git/{name}");
        } else if host.ends_with(".visualstudio.com") {
            path = format!("{project}/_git/{name}");
        }
    }
    let scheme = if package["is_insecure"] == true {
        "http"
    } else {
        "https"
    };
    let port = package["port"]
        .as_u64()
        .or_else(|| text(package, &["port"])?.parse().ok());
    Some(match port {
        Some(port) => format!("{scheme}://{host}:{port}/{path}"),
        None => format!("{scheme}://{host}/{path}"),
    })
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
