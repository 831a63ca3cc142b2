//! The folders that this home has written in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Home, HomeState};
use crate::catalog::TargetName;
use crate::folder::disk::has_receipt;
use crate::store::{HomeLock, Layout, durable};
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{Error, Result, if_found};
use crate::util::path::RealPath;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KnownFolders {
    version: u32,
    /// A folder stays served while its target is in the profile, even if a variable now points
    /// elsewhere, and is pruned once it is not.
    pub(crate) folders: Folders,
    /// Projects, their targets, and pool folders.
    #[serde(default)]
    pub(crate) others: BTreeSet<RealPath>,
}

impl Versioned for KnownFolders {
    fn version(&self) -> u32 {
        self.version
    }
}

impl KnownFolders {
    pub(crate) fn load(layout: &Layout) -> Result<Self> {
        let path = layout.known_targets();
        let Some(bytes) = if_found(fs_err::read(&path))? else {
            return Ok(Self {
                version: Self::VERSION,
                folders: Folders::new(),
                others: BTreeSet::new(),
            });
        };
        read_json(format_args!("`{}`", path.display()), &bytes).map_err(|error| {
            error.if_damaged("delete that file; copies in former targets then stay where they are")
        })
    }

    pub(crate) fn all(&self) -> Vec<RealPath> {
        self.folders.keys().chain(&self.others).cloned().collect()
    }

    pub(crate) fn save(&self, layout: &Layout, _lock: &HomeLock) -> Result<()> {
        durable::replace_file(&layout.known_targets(), &write_json(self)?)
    }
}

/// Target names by real path. Agents that share a folder share one copy.
pub(crate) type Folders = BTreeMap<RealPath, BTreeSet<TargetName>>;

/// The profile's folders and its former ones, and the targets that have no folder here.
pub(crate) fn profile_folders(
    home: &Home,
    current: &HomeState<'_>,
) -> Result<(Folders, Vec<(TargetName, Error)>)> {
    let profile = current.catalog.chosen_profile(&current.settings.profile)?;
    let (mut folders, mut unplaced) = (Folders::new(), Vec::new());
    for (name, record) in &profile.targets {
        match record.locate(&current.settings, &home.environment) {
            Ok(path) => _ = folders.entry(path).or_default().insert(name.clone()),
            Err(error) => unplaced.push((name.clone(), error)),
        }
    }
    for (path, names) in KnownFolders::load(home.store.layout())?.folders {
        // Not knowing where a target is now is no reason to prune where it was.
        if has_receipt(&path) && !unplaced.iter().any(|(name, _)| names.contains(name)) {
            // A path in the settings is the only one that its target has.
            let is_agent = |name: &TargetName| {
                profile
                    .targets
                    .get(name)
                    .is_some_and(|record| record.slot.is_none())
                    && !current.settings.slots.contains_key(name)
            };
            folders
                .entry(RealPath::resolve(&path)?)
                .or_default()
                .extend(names.into_iter().filter(is_agent));
        }
    }
    Ok((folders, unplaced))
}
