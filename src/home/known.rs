//! The folders that this home has written in.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Plan;
use super::destination::Folders;
use crate::catalog::TargetName;
use crate::deploy::needs_recovery;
use crate::folder::disk::has_receipt;
use crate::store::{HomeLock, Layout, durable};
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{Result, if_found};
use crate::util::path::RealPath;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct KnownFolders {
    version: u32,
    /// A folder stays served while its target is in the profile, even if a variable now points
    /// elsewhere, and is pruned once it is not.
    pub(super) folders: Folders,
    /// Projects, their targets, and pool folders.
    #[serde(default)]
    pub(super) others: BTreeSet<RealPath>,
}

impl Versioned for KnownFolders {
    fn version(&self) -> u32 {
        self.version
    }
}

impl KnownFolders {
    pub(super) fn load(layout: &Layout) -> Result<Self> {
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

    pub(super) fn all(&self) -> Vec<RealPath> {
        self.folders.keys().chain(&self.others).cloned().collect()
    }

    /// Notes the folders of `plan` before anything is staged in them. `named` are its targets.
    pub(super) fn remember(plan: &Plan<'_>, named: &Folders, _lock: &HomeLock) -> Result<()> {
        let layout = plan.home.store.layout();
        let before = Self::load(layout)?;
        let mut known = before.clone();
        // A folder that is gone may be on a disk that comes back.
        known.folders.retain(|path, _| !path.exists() || has_receipt(path) || needs_recovery(path));
        // A target that was moved by hand must be known before the edit drops it.
        for (root, names) in
            plan.home.profile_folders(&plan.before).map(|(folders, _)| folders).unwrap_or_default()
        {
            if has_receipt(&root) {
                known.folders.entry(root.clone()).or_default().extend(lasting(&root, &names, plan));
            }
        }
        for root in plan.sites.iter().filter(|site| !site.is_empty()).map(|site| &site.root) {
            match named.get(root).filter(|names| !names.is_empty()) {
                Some(names) => known
                    .folders
                    .entry(root.clone())
                    .or_default()
                    .extend(lasting(root, names, plan)),
                None if known.folders.contains_key(root) => {}
                None => _ = known.others.insert(root.clone()),
            }
        }
        known.others.extend(plan.project.iter().map(|[_, project]| project.root.clone()));
        if known == before {
            Ok(())
        } else {
            durable::replace_file(&layout.known_targets(), &write_json(&known)?)
        }
    }
}

/// A folder that stands in for an agent's own is served only while the settings name it.
fn lasting(root: &RealPath, names: &BTreeSet<TargetName>, plan: &Plan<'_>) -> Vec<TargetName> {
    let stands_in = |name: &TargetName| {
        let mut paths = [&plan.before, &plan.after]
            .into_iter()
            .filter_map(|side| side.settings.slots.get(name));
        name.is_agent()
            && paths.any(|path| plan.home.environment.real_path(path).as_ref() == Ok(root))
    };
    names.iter().filter(|name| !stands_in(name)).cloned().collect()
}
