//! Reads what Claude Code records on this machine: its marketplaces, its installed plugins, and which
//! of those are enabled. A plugin's id there is `PLUGIN@MARKETPLACE`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::marketplace::{CLAUDE_LIST, Lookup, one_or_many};
use super::{Client, Marketplace};
use crate::agent::Agent;
use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::util::encoding::Text;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result, if_found};
use crate::util::path::TypedPath;

/// A plugin that Claude Code has installed.
pub(crate) struct InstalledPlugin {
    /// The folder that Claude Code loads it from.
    pub(crate) folder: PathBuf,
    /// Its present id, and then those that it had before it was renamed.
    pub(crate) ids: Vec<String>,
    /// Its entry in its marketplace, or null if that is not at hand.
    pub(super) entry: Value,
    /// Whether Claude Code loads it when it is started in the current folder.
    pub(crate) is_enabled: bool,
}

/// A marketplace that Claude Code has a copy of.
pub(super) struct KnownMarketplace {
    pub(super) marketplace: Marketplace,
    /// Its folder, if that is the user's own. Claude Code loads plugins from there, and not from
    /// its cache.
    own_folder: Option<PathBuf>,
}

/// What would come of asking Claude Code to install a plugin.
pub(crate) enum Installable {
    /// It installs the plugin under this id, which differs from the one asked for after a rename.
    As(String),
    /// It would run a command that the marketplace names.
    ByCommand,
}

fn plugins_folder(environment: &Environment) -> Result<PathBuf> {
    match environment.path_variable("CLAUDE_CODE_PLUGIN_CACHE_DIR") {
        Some(folder) => Ok(folder),
        None => in_user_folder("plugins", environment),
    }
}

fn in_user_folder(name: &str, environment: &Environment) -> Result<PathBuf> {
    let skills = Agent::find("claude-code")?.user_folder(environment)?;
    Ok(skills.with_file_name(name))
}

/// Parses a JSON file in whatever encoding an editor has saved it. Returns `None` if it is missing.
pub(in crate::source) fn read_json(path: &Path) -> Result<Option<Value>> {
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

fn split_id(id: &str) -> (&str, &str) {
    id.rsplit_once('@').unwrap_or((id, ""))
}

/// Returns the installed plugins, or `None` if Claude Code has no list of them. They are taken from
/// that list, since its cache has stale copies too.
pub(crate) fn installed_plugins(environment: &Environment) -> Result<Option<Vec<InstalledPlugin>>> {
    let path = plugins_folder(environment)?.join("installed_plugins.json");
    let Some(list) = read_json(&path)? else {
        return Ok(None);
    };
    let here = environment.real_path(Path::new("."))?;
    let switches = enabled_plugins(&here, environment)?;
    let mut marketplaces = BTreeMap::new();
    let mut plugins = BTreeMap::new();
    for (id, records) in records_by_id(&list) {
        let Some(record) = one_or_many(records)
            .iter()
            .min_by_key(|record| InstallScope::of(record, &here))
        else {
            continue;
        };
        let Some(folder) = record["installPath"].as_str() else {
            continue;
        };
        let mut plugin = InstalledPlugin {
            folder: folder.into(),
            ids: vec![id.to_owned()],
            entry: Value::Null,
            is_enabled: InstallScope::of(record, &here) != InstallScope::OtherProject,
        };
        let (name, market) = split_id(id);
        // Without its marketplace, a plugin still has the skills that its own manifest names.
        let known = marketplaces
            .entry(market)
            .or_insert_with(|| known_marketplace(market, environment).ok());
        let mut is_removed = false;
        if let Some(known) = known {
            match known.marketplace.look_up(name) {
                Lookup::Listed(entry) => plugin.apply_entry(known, entry, market),
                Lookup::Removed => is_removed = true,
                Lookup::Circular | Lookup::Unknown(_) => {}
            }
        }
        if let Some(switch) = plugin.ids.iter().find_map(|id| switches.get(id)) {
            plugin.is_enabled = *switch;
        } else if switches.values().any(|is_on| *is_on) {
            // Claude Code loads only the plugins that its settings switch on. If they switch on
            // none, that may be done by settings that are not read here, such as a company's.
            plugin.is_enabled = false;
        }
        plugin.is_enabled &= !is_removed;

        // A plugin that was installed again after a rename is listed under both ids.
        let present_id = plugin.ids[0].clone();
        if present_id == id || !plugins.contains_key(&present_id) {
            plugins.insert(present_id, plugin);
        }
    }
    Ok(Some(plugins.into_values().collect()))
}

impl InstalledPlugin {
    /// Takes in what the marketplace `market` says about this plugin.
    fn apply_entry(&mut self, known: &KnownMarketplace, entry: &Value, market: &str) {
        let names = known.marketplace.names_of(entry);
        self.ids = names
            .iter()
            .map(|name| format!("{name}@{market}"))
            .collect();
        self.entry = entry.clone();
        self.is_enabled &= entry["defaultEnabled"] != false;
        if let Some(root) = &known.own_folder
            && let Some(path) = known.marketplace.local_path(entry)
            && let Ok(path) = TreePath::parse(path)
            && root.join(&path).is_dir()
        {
            self.folder = root.join(&path);
        }
    }
}

/// Returns each plugin's id with its record, or with one record for each scope. The oldest form of
/// the list has no ids, so the name of the plugin's folder stands in.
fn records_by_id(list: &Value) -> Vec<(&str, &Value)> {
    let mut found = Vec::new();
    if let Some(by_id) = list["plugins"].as_object() {
        found.extend(by_id.iter().map(|(id, records)| (id.as_str(), records)));
    } else if let Some(without_ids) = list.as_array() {
        for record in without_ids {
            if let Some(folder) = record["installPath"].as_str()
                && let Some(name) = Path::new(folder).file_name().and_then(|name| name.to_str())
            {
                found.push((name, record));
            }
        }
    }
    found
}

/// Whom a plugin was installed for, in order of preference.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum InstallScope {
    User,
    ThisProject,
    OtherProject,
}

impl InstallScope {
    fn of(record: &Value, here: &Path) -> Self {
        match record["projectPath"].as_str() {
            None => Self::User,
            Some(project) if here.starts_with(project) => Self::ThisProject,
            Some(_) => Self::OtherProject,
        }
    }
}

/// Returns whether each plugin is switched on, by the user's settings and then by those of the
/// nearest project, which win.
fn enabled_plugins(here: &Path, environment: &Environment) -> Result<BTreeMap<String, bool>> {
    let mut files = vec![in_user_folder("settings.json", environment)?];
    let user_home = environment.real_path(Path::new("~")).ok();
    let project = here
        .ancestors()
        .take_while(|folder| Some(*folder) != user_home.as_deref())
        .find(|folder| folder.join(".claude").is_dir());
    if let Some(project) = project {
        files.push(project.join(".claude/settings.json"));
        files.push(project.join(".claude/settings.local.json"));
    }

    let mut switches = BTreeMap::new();
    for file in files {
        // Claude Code passes over settings that it cannot read.
        if let Ok(Some(settings)) = read_json(&file)
            && let Some(by_id) = settings["enabledPlugins"].as_object()
        {
            for (id, value) in by_id {
                switches.insert(id.clone(), *value != false);
            }
        }
    }
    Ok(switches)
}

/// Returns Claude Code's records of its marketplaces, by name.
fn marketplace_records(environment: &Environment) -> Result<Value> {
    let path = plugins_folder(environment)?.join("known_marketplaces.json");
    Ok(read_json(&path)?.unwrap_or_default())
}

pub(crate) fn marketplace_names(environment: &Environment) -> Result<Vec<String>> {
    let records = marketplace_records(environment)?;
    Ok(records
        .as_object()
        .into_iter()
        .flat_map(|names| names.keys().cloned())
        .collect())
}

/// Returns Claude Code's record of the marketplace `name`, and the place of its copy.
fn marketplace_record(name: &str, environment: &Environment) -> Result<(Value, TypedPath)> {
    let record = marketplace_records(environment)?[name].clone();
    let place = record["installLocation"].as_str().ok_or_else(|| {
        Error::not_found(
            format!("Claude Code knows no marketplace `{name}`"),
            "name its repository or folder, with `--plugin NAME`",
        )
    })?;
    let place = environment.typed_path(Path::new(place))?;
    Ok((record, place))
}

/// Returns the place of Claude Code's copy of the marketplace `name`. That is a folder, or just the
/// list if the marketplace was added by the list's URL.
pub(in crate::source) fn marketplace(name: &str, environment: &Environment) -> Result<TypedPath> {
    let (_, place) = marketplace_record(name, environment)?;
    Ok(place)
}

pub(super) fn known_marketplace(name: &str, environment: &Environment) -> Result<KnownMarketplace> {
    let (record, place) = marketplace_record(name, environment)?;
    let list = if place.is_file() {
        read_json(&place)?
    } else {
        read_json(&place.join(CLAUDE_LIST))?
    };
    let is_users_own = record["source"]["source"] == "directory";
    Ok(KnownMarketplace {
        marketplace: Marketplace {
            client: Client::ClaudeCode,
            list: list.unwrap_or_default(),
        },
        own_folder: is_users_own.then(|| place.to_path_buf()),
    })
}

/// Whether its marketplace says that it has removed the plugin `id`.
pub(crate) fn is_removed(id: &str, environment: &Environment) -> bool {
    let (name, market) = split_id(id);
    known_marketplace(market, environment)
        .is_ok_and(|known| matches!(known.marketplace.look_up(name), Lookup::Removed))
}

/// Says how the plugin that has or had `id` would be installed. Fails if that cannot be told.
pub(crate) fn installable(id: &str, environment: &Environment) -> Result<Installable> {
    let (name, market) = split_id(id);
    let known = known_marketplace(market, environment)?;
    let entry = known.marketplace.entry(name, market).map_err(|error| {
        if known.marketplace.mentions(name) {
            error
        } else {
            error.with_hint("update that marketplace in Claude Code")
        }
    })?;
    if entry["source"]["source"] == "command" {
        return Ok(Installable::ByCommand);
    }
    let name = entry["name"].as_str().unwrap_or(name);
    Ok(Installable::As(format!("{name}@{market}")))
}
