//! Presents the plugins that Claude Code has installed on this machine as one source. They are
//! taken from its own list, since its cache has stale copies too.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::marketplace::{MARKETPLACE, one_or_many, plugins};
use super::{Location, Source};
use crate::agent::Agent;
use crate::folder::disk::DiskFolder;
use crate::folder::intake::unreadable;
use crate::folder::local::LocalRules;
use crate::folder::{Contents, Item, Listing, SourceFile};
use crate::object::{Name, TreePath};
use crate::platform::conventions::PathText as _;
use crate::util::encoding::Text;
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::path::RealPath;

fn plugins_folder(environment: &Environment) -> Result<PathBuf> {
    if let Some(folder) = environment.path_variable("CLAUDE_CODE_PLUGIN_CACHE_DIR") {
        return Ok(folder);
    }
    Ok(Agent::find("claude-code")?
        .user_folder(environment)?
        .with_file_name("plugins"))
}

/// Parses a JSON file in whatever encoding an editor has saved it. Returns `None` if it is missing.
fn read_json(path: &Path) -> Result<Option<Value>> {
    let Some(bytes) = if_found(fs_err::read(path))? else {
        return Ok(None);
    };
    let value = serde_json::from_str(&Text::decode(&bytes).text).map_err(|error| {
        Error::invalid(
            format!("`{}` is not valid JSON: {error}", path.with_slashes()),
            "correct that file",
        )
        .with_source(error)
    })?;
    Ok(Some(value))
}

/// Returns each installed plugin's folder by its id, which is `PLUGIN@MARKETPLACE`. Returns `None`
/// if Claude Code has no list of plugins.
pub(crate) fn folders(environment: &Environment) -> Result<Option<BTreeMap<String, PathBuf>>> {
    let Some(list) = read_json(&plugins_folder(environment)?.join("installed_plugins.json"))?
    else {
        return Ok(None);
    };
    let current_folder = environment.real_path(Path::new("."))?;
    let mut folders = BTreeMap::new();
    if let Some(by_id) = list["plugins"].as_object() {
        for (id, records) in by_id {
            if let Some(folder) = install_path(records, &current_folder) {
                folders.insert(id.clone(), folder);
            }
        }
    } else if let Some(without_ids) = list.as_array() {
        for records in without_ids {
            if let Some(folder) = install_path(records, &current_folder)
                && let Some(name) = folder.file_name().and_then(|name| name.to_str())
            {
                folders.insert(name.to_owned(), folder);
            }
        }
    }
    Ok(Some(folders))
}

/// Chooses among a plugin's `records`, of which there is one for each scope, or in version 1 of the
/// list just one. The user's installation is preferred, and then that of the current project.
fn install_path(records: &Value, current_folder: &Path) -> Option<PathBuf> {
    let best =
        one_or_many(records)
            .iter()
            .min_by_key(|record| match record["projectPath"].as_str() {
                None => 0,
                Some(project) if current_folder.starts_with(project) => 1,
                Some(_) => 2,
            })?;
    best["installPath"].as_str().map(PathBuf::from)
}

/// Returns the folder in which Claude Code keeps its copy of the marketplace `name`.
pub(super) fn marketplace(name: &str, environment: &Environment) -> Result<RealPath> {
    let known = read_json(&plugins_folder(environment)?.join("known_marketplaces.json"))?
        .unwrap_or_default();
    let folder = known[name]["installLocation"].as_str().ok_or_else(|| {
        Error::not_found(
            format!("Claude Code knows no marketplace `{name}`"),
            "name its repository or folder, with `--plugin NAME`",
        )
    })?;
    environment.real_path(Path::new(folder))
}

/// Whether installing the plugin `id` would run a command that its marketplace names. Fails if that
/// cannot be told.
pub(crate) fn runs_command(id: &str, environment: &Environment) -> Result<bool> {
    let (name, market) = id.rsplit_once('@').unwrap_or((id, ""));
    let listed =
        read_json(&marketplace(market, environment)?.join(MARKETPLACE))?.unwrap_or_default();
    let entry = plugins(&listed).iter().find(|entry| entry["name"] == name);
    let entry = entry.ok_or_else(|| {
        Error::not_found(
            format!("`{market}` has no plugin `{name}`"),
            "update that marketplace in Claude Code",
        )
    })?;
    Ok(entry["source"]["source"] == "command")
}

/// Opens all installed plugins as one source, each in a folder named by its id.
pub(super) fn open(environment: &Environment) -> Result<Source> {
    let folders = folders(environment)?.ok_or_else(|| {
        Error::new(
            ErrorKind::SourceUnavailable,
            "Claude Code has installed no plugin here",
            "`skillstow source install` installs those that the catalog follows",
        )
    })?;

    let mut listing = Listing::default();
    let mut root_entries = BTreeMap::new();
    let mut mounts = HashMap::new();
    let mut findings = Vec::new();
    for (id, folder) in &folders {
        let Ok(name) = Name::new(id) else { continue };
        let mount_point = TreePath::default().join(&name);
        match open_folder(environment, folder) {
            Ok((plugin_listing, disk)) => {
                for (path, entries) in plugin_listing.folders {
                    listing
                        .folders
                        .insert(mount_point.join_path(&path), entries);
                }
                mounts.insert(name.clone(), disk);
                root_entries.insert(name, Item::Folder);
            }
            Err(error) => {
                findings.push(unreadable(&mount_point, &error));
                root_entries.insert(name, Item::Unreadable(error.to_string().into()));
            }
        }
    }
    listing
        .folders
        .insert(TreePath::default(), root_entries.into());

    let mount_points: Vec<_> = mounts
        .keys()
        .map(|name| TreePath::default().join(name))
        .collect();
    let source = Source::new(Location::InstalledPlugins, listing, Mounts(mounts));
    let mut roots = Vec::new();
    for plugin in mount_points {
        match source.skill_folders(&plugin, &Value::Null) {
            Ok(folders) => roots.extend(folders),
            Err(error) => findings.push(unreadable(&plugin, error)),
        }
    }
    Ok(Source {
        roots: Some(roots),
        findings,
        ..source
    })
}

fn open_folder(environment: &Environment, folder: &Path) -> Result<(Listing, DiskFolder)> {
    let disk = DiskFolder::open(&environment.real_path(folder)?)?;
    Ok((disk.list()?, disk))
}

/// The folders of the plugins, by the first name of each path in the source.
struct Mounts(HashMap<Name, DiskFolder>);

impl Mounts {
    fn folder_of(&self, file: &TreePath) -> io::Result<&DiskFolder> {
        file.names()
            .next()
            .and_then(|name| self.0.get(&name))
            .ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Contents for Mounts {
    fn local_rules(&self, skill: &TreePath) -> Option<LocalRules<'_>> {
        self.folder_of(skill)
            .ok()?
            .local_rules(&skill.without_first())
            .map(LocalRules::mounted)
    }

    fn size(&self, file: &TreePath) -> io::Result<u64> {
        self.folder_of(file)?.size(&file.without_first())
    }

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>> {
        self.folder_of(file)?.open(&file.without_first())
    }
}
