//! tome keeps skills in a library, and puts links to them into agents' folders. Its manifest says
//! which of its configured directories each skill is from.

use std::path::{Path, PathBuf};

use itertools::Itertools as _;
use serde_json::Value;

use super::context::{Importers, Installed, Origin, text};
use crate::object::TreePath;
use crate::source::Location;

/// Returns the folder of `tome.toml`, if tome is set up here.
pub(super) fn home_of(importers: &Importers<'_>) -> Option<PathBuf> {
    let home = importers.folder("TOME_HOME", "~/.tome")?;
    [home.join(".tome"), home]
        .into_iter()
        .find(|folder| folder.join("tome.toml").exists())
}

pub(super) fn library_of(config: &Value, home: &Path) -> PathBuf {
    text(config, &["library_dir"]).map_or_else(|| home.join("skills"), PathBuf::from)
}

pub(super) fn recover(importers: &mut Importers<'_>, skill: &Installed<'_>) -> Option<Origin> {
    let home = home_of(importers)?;
    let config = importers.read(&home.join("tome.toml"));
    let manifest = importers.read(&home.join(".tome-manifest.json"));
    let lock = importers.read(&home.join("tome.lock"));
    let entry = &manifest["skills"][skill.name()];
    let locked = &lock["skills"][skill.name()];

    let library = library_of(&config, &home);
    let source_path = text(entry, &["source_path"]);
    let is_in_library = skill
        .real
        .starts_with(importers.environment.real_path(&library).ok()?);
    if !is_in_library && source_path.map(Path::new) != Some(skill.real) {
        return None;
    }

    let directory_name = text(&entry["ownership"], &["source"])
        .or(text(entry, &["source_name"]))
        .or(text(locked, &["source_name"]))?;
    let directory = &config["directories"][directory_name];
    let origin = match text(directory, &["type"]) {
        Some("git") => git_origin(directory, source_path, skill.name())?,
        Some("claude-plugins") => {
            let path = format!(
                "{}/skills/{}",
                text(locked, &["registry_id"])?,
                skill.name()
            );
            Origin::new(Location::InstalledPlugins, TreePath::parse(path).ok()?)
        }
        // The whole directory is the source, so that its other skills can be offered or excluded.
        _ if text(directory, &["role"]) == Some("source") => {
            let (parent, name) = source_path?.rsplit_once(std::path::is_separator)?;
            let mut origin = importers.local_origin(&home, parent)?;
            origin.path = TreePath::parse(name).ok()?;
            origin
        }
        _ => importers.local_origin(&home, source_path?)?,
    };
    Some(
        origin
            .with_hash(entry, &["content_hash"])
            .with_hash(locked, &["content_hash"]),
    )
}

/// Returns the origin of the skill `name`, which tome has copied from `source_path` in its clone of
/// the repository `directory`.
fn git_origin(directory: &Value, source_path: Option<&str>, name: &str) -> Option<Origin> {
    // The clone is in a folder named by a SHA-256.
    let parts = source_path.unwrap_or_default().split('/');
    let mut path = parts.skip_while(|part| part.len() != 64).skip(1).join("/");
    if path.is_empty() {
        path = format!(
            "{}/{name}",
            text(directory, &["subdir"]).unwrap_or_default()
        );
    }
    let reference = text(directory, &["rev", "tag", "branch"]);
    Origin::in_repository(text(directory, &["path"])?, reference, &path)
}
