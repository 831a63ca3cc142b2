//! The plugins that Claude Code has installed here, by its own list: its cache has stale copies too.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::marketplace::{MARKETPLACE, plugins};
use super::{Location, Source};
use crate::agent::Agent;
use crate::folder::disk::DiskFolder;
use crate::folder::intake::unreadable;
use crate::folder::local::LocalRules;
use crate::folder::{Contents, Item, Listing, SourceFile};
use crate::object::{Name, TreePath};
use crate::util::encoding::Text;
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result, if_found};
use crate::util::path::RealPath;

fn root(environment: &Environment) -> Result<PathBuf> {
    let usual =
        || Ok(Agent::find("claude-code")?.user_folder(environment)?.with_file_name("plugins"));
    environment.path_variable("CLAUDE_CODE_PLUGIN_CACHE_DIR").map_or_else(usual, Ok)
}

/// Another program's JSON, as an editor may have saved it.
pub(super) fn read_json(path: &Path) -> Result<Option<Value>> {
    let parse = |bytes: Vec<u8>| {
        serde_json::from_str(&Text::decode(&bytes).text).map_err(|error| {
            Error::invalid(
                format!("`{}` is not valid JSON: {error}", path.display()),
                "correct that file",
            )
        })
    };
    if_found(fs_err::read(path))?.map(parse).transpose()
}

/// Each plugin's folder, by `PLUGIN@MARKETPLACE`, unless Claude Code has no list.
pub(crate) fn folders(environment: &Environment) -> Result<Option<BTreeMap<String, PathBuf>>> {
    let Some(list) = read_json(&root(environment)?.join("installed_plugins.json"))? else {
        return Ok(None);
    };
    let here = environment.real_path(Path::new("."))?;
    let folder_of = |records: &Value| {
        // One record for each scope, or in version 1 just one.
        let records =
            records.as_array().map_or(std::slice::from_ref(records), Vec::as_slice).iter();
        let rank = |record: &&Value| {
            record["projectPath"]
                .as_str()
                .map_or(0, |project| 1 + u8::from(!here.starts_with(project)))
        };
        Some(PathBuf::from(records.min_by_key(rank)?["installPath"].as_str()?))
    };
    let by_id = list["plugins"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(id, records)| Some((id.clone(), folder_of(records)?)));
    let bare = list.as_array().into_iter().flatten().filter_map(folder_of);
    let bare = bare.filter_map(|folder| Some((folder.file_name()?.to_str()?.to_owned(), folder)));
    Ok(Some(by_id.chain(bare).collect()))
}

/// Where Claude Code keeps its copy of a marketplace.
pub(super) fn marketplace(name: &str, environment: &Environment) -> Result<RealPath> {
    let known = read_json(&root(environment)?.join("known_marketplaces.json"))?.unwrap_or_default();
    let folder = known[name]["installLocation"].as_str().ok_or_else(|| {
        Error::not_found(
            format!("Claude Code knows no marketplace `{name}`"),
            "name its repository or folder, with `--plugin NAME`",
        )
    })?;
    environment.real_path(Path::new(folder))
}

/// Whether installing `id` would run a command that its marketplace names. Unknown is an error.
pub(crate) fn runs_command(id: &str, environment: &Environment) -> Result<bool> {
    let (name, market) = id.rsplit_once('@').unwrap_or((id, ""));
    let listed =
        read_json(&marketplace(market, environment)?.join(MARKETPLACE))?.unwrap_or_default();
    let entry = plugins(&listed).find(|entry| entry["name"] == name);
    let entry = entry.ok_or_else(|| {
        Error::not_found(
            format!("`{market}` has no plugin `{name}`"),
            "update that marketplace in Claude Code",
        )
    })?;
    Ok(entry["source"]["source"] == "command")
}

/// All of them as one source, each in a folder named by its id.
pub(super) fn open(environment: &Environment) -> Result<Source> {
    let folders = folders(environment)?.ok_or_else(|| {
        Error::new(
            ErrorKind::SourceUnavailable,
            "Claude Code has installed no plugin here",
            "`skillstow source install` installs those that the catalog follows",
        )
    })?;
    let (mut listing, mut mounts, mut findings) = (Listing::default(), HashMap::new(), Vec::new());
    let mut plugins = BTreeMap::new();
    for (name, folder) in
        folders.iter().filter_map(|(id, folder)| Some((Name::new(id).ok()?, folder)))
    {
        let place = TreePath::default().join(&name);
        let opened = environment.real_path(folder).and_then(|path| DiskFolder::open(&path));
        let item = match opened.and_then(|disk| Ok((disk.list()?, disk))) {
            Ok((inner, disk)) => {
                listing.folders.extend(
                    inner
                        .folders
                        .into_iter()
                        .map(|(path, entries)| (place.join_path(&path), entries)),
                );
                mounts.insert(name.clone(), disk);
                Item::Folder
            }
            Err(error) => {
                findings.push(unreadable(&place, &error));
                Item::Unreadable(error.to_string().into())
            }
        };
        plugins.insert(name, item);
    }
    listing.folders.insert(TreePath::default(), plugins.into());
    let places: Vec<_> = mounts.keys().map(|name| TreePath::default().join(name)).collect();
    let (source, mut roots) =
        (Source::new(Location::InstalledPlugins, listing, Mounts(mounts)), Vec::new());
    for place in places {
        match source.skill_folders(&place, &Value::Null) {
            Ok(folders) => roots.extend(folders),
            Err(error) => findings.push(unreadable(&place, error)),
        }
    }
    Ok(Source { roots: Some(roots), findings, ..source })
}

struct Mounts(HashMap<Name, DiskFolder>);

impl Mounts {
    fn holder(&self, file: &TreePath) -> io::Result<&DiskFolder> {
        file.names().next().and_then(|name| self.0.get(&name)).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Contents for Mounts {
    fn local_rules(&self, skill: &TreePath) -> Option<LocalRules<'_>> {
        self.holder(skill).ok()?.local_rules(&skill.without_first()).map(LocalRules::mounted)
    }

    fn size(&self, file: &TreePath) -> io::Result<u64> {
        self.holder(file)?.size(&file.without_first())
    }

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>> {
        self.holder(file)?.open(&file.without_first())
    }
}
