//! Presents the plugins that Claude Code has installed on this machine as one source.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use super::Client;
use super::claude_code::installed_plugins;
use crate::folder::disk::DiskFolder;
use crate::folder::intake::unreadable;
use crate::folder::local::LocalRules;
use crate::folder::{Contents, Item, Listing, SourceFile};
use crate::object::{Name, TreePath};
use crate::source::{Location, Source};
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};

/// Opens all installed plugins as one source, each in a folder named by its id. Each former id is a
/// link to that folder, so that the paths which the catalog has recorded outlast a rename.
pub(in crate::source) fn open(environment: &Environment) -> Result<Source> {
    let plugins = installed_plugins(environment)?.ok_or_else(|| {
        Error::new(
            ErrorKind::SourceUnavailable,
            "Claude Code has installed no plugin here",
            "`skillstow source install` installs those that the catalog follows",
        )
    })?;

    let mut listing = Listing::default();
    let mut root_entries = BTreeMap::new();
    let mut mounts = HashMap::new();
    let mut mounted = Vec::new();
    let mut findings = Vec::new();
    for plugin in &plugins {
        let mut ids = plugin.ids.iter().map(Name::new);
        let Some(Ok(name)) = ids.next() else { continue };
        let mount_point = TreePath::default().join(&name);
        let mut former_item = Item::Link(name.as_bytes().into());
        match open_folder(environment, &plugin.folder) {
            Ok((plugin_listing, disk)) => {
                for (path, entries) in plugin_listing.folders {
                    listing
                        .folders
                        .insert(mount_point.join_path(&path), entries);
                }
                mounts.insert(name.clone(), disk);
                root_entries.insert(name, Item::Folder);
                mounted.push((mount_point, plugin));
            }
            Err(error) => {
                findings.push(unreadable(&mount_point, &error));
                former_item = Item::Unreadable(error.to_string().into());
                root_entries.insert(name, former_item.clone());
            }
        }
        for former_id in ids.flatten() {
            root_entries.insert(former_id, former_item.clone());
        }
    }
    listing
        .folders
        .insert(TreePath::default(), root_entries.into());

    let mut source = Source::new(Location::InstalledPlugins, listing, Mounts(mounts));
    let mut roots = Vec::new();
    for (folder, plugin) in mounted {
        match source.plugin_skills(&folder, &plugin.entry, Client::ClaudeCode) {
            Ok(area) if plugin.is_enabled => {
                roots.extend(area.roots);
                findings.extend(area.findings);
            }
            Ok(area) => source.disabled_roots.extend(area.roots),
            Err(error) => findings.push(unreadable(&folder, error)),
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
