//! The folders that this home has written in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Home, HomeState};
use crate::catalog::TargetName;
use crate::folder::disk::has_receipt;
use crate::platform::conventions::PathText as _;
use crate::store::{HomeLock, Layout, durable};
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{Error, Result, if_found};
use crate::util::path::RealPath;

/// The list of folders that this home has written in, as it is stored on disk.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KnownFolders {
    version: u32,
    /// The folders of the profile's targets. A folder stays served while its target is in the
    /// profile, even if a variable now points elsewhere, and is pruned once it is not.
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
        read_json(format_args!("`{}`", path.with_slashes()), &bytes).map_err(|error| {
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

/// Where the targets of the current profile are on this machine.
#[derive(Default)]
pub(crate) struct ProfileFolders {
    /// The folders of the targets, and former folders that still have a receipt.
    pub(crate) folders: Folders,
    /// The targets that have no folder on this machine, each with the reason.
    pub(crate) without_folder: Vec<(TargetName, Error)>,
}

/// Finds the present and former folders of the current profile's targets.
pub(crate) fn profile_folders(home: &Home, current: &HomeState<'_>) -> Result<ProfileFolders> {
    let settings = &current.settings;
    let profile = current.catalog.chosen_profile(&settings.profile)?;
    let mut folders = Folders::new();
    let mut without_folder = Vec::new();
    for (name, record) in &profile.targets {
        match record.locate(settings, &home.environment) {
            Ok(path) => {
                folders.entry(path).or_default().insert(name.clone());
            }
            Err(error) => without_folder.push((name.clone(), error)),
        }
    }

    // Only an agent keeps its former folders. A target with a path in the settings has no other.
    let is_agent = |name: &TargetName| {
        let record = profile.targets.get(name);
        record.is_some_and(|record| record.slot.is_none()) && !settings.slots.contains_key(name)
    };
    for (path, names) in KnownFolders::load(home.store.layout())?.folders {
        // Not knowing where a target is now is no reason to prune where it was.
        let is_unlocated = without_folder.iter().any(|(name, _)| names.contains(name));
        if has_receipt(&path) && !is_unlocated {
            let targets = folders.entry(RealPath::resolve(&path)?).or_default();
            targets.extend(names.into_iter().filter(is_agent));
        }
    }
    Ok(ProfileFolders {
        folders,
        without_folder,
    })
}
