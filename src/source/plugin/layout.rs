//! Finds the skills of one plugin, by the rules of the agent that its marketplace is written for.

use serde_json::Value;

use super::marketplace::one_or_many;
use super::{Client, SearchArea};
use crate::folder::intake::unreadable;
use crate::folder::{Item, Resolved, is_excluded};
use crate::object::TreePath;
use crate::skill::Finding;
use crate::skill::rules::RuleId;
use crate::source::Source;
use crate::util::error::Result;

const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";
const CODEX_MANIFEST: &str = ".codex-plugin/plugin.json";

/// The folder in which every kind of plugin keeps its skills, unless it says otherwise.
pub(super) const SKILLS: &str = "skills";

impl Source {
    /// Returns where the plugin in the folder `plugin` has its skills. `entry` is the plugin's entry
    /// in its marketplace, or null.
    pub(in crate::source) fn plugin_skills(
        &self,
        plugin: &TreePath,
        entry: &Value,
        client: Client,
    ) -> Result<SearchArea> {
        let mut area = SearchArea::default();
        match client {
            Client::ClaudeCode => self.add_claude_skills(plugin, entry, &mut area)?,
            Client::Codex => self.add_codex_skills(plugin, entry, &mut area)?,
        }
        Ok(area)
    }

    /// Claude Code adds the listed folders to `skills`. Each is a skill, or has skills directly in
    /// it.
    fn add_claude_skills(
        &self,
        plugin: &TreePath,
        entry: &Value,
        area: &mut SearchArea,
    ) -> Result<()> {
        let manifest = self.plugin_manifest(plugin, CLAUDE_MANIFEST)?;
        if manifest.is_none()
            && entry["skills"].is_null()
            && self.add_package_skills(plugin, area)?
        {
            return Ok(());
        }
        let mut folders = self.listed_folders(plugin, entry);
        // Several plugins may share their marketplace's root, each with its own list.
        let shares_root = entry["source"].as_str().is_some_and(|path| {
            path.starts_with('.') && TreePath::parse(path).is_ok_and(|path| path.is_root())
        });
        let has_own_list = shares_root && !folders.is_empty();
        folders.extend(self.listed_folders(plugin, &manifest.unwrap_or_default()));
        if !has_own_list {
            folders.extend(self.folder_in(plugin, SKILLS));
        }
        if folders.is_empty() && self.manifest(plugin).is_some() {
            folders.push(plugin.clone());
        }

        for folder in folders {
            if self.manifest(&folder).is_some() {
                area.roots.push(folder);
                continue;
            }
            for child in self.subfolders(&folder, &mut area.findings) {
                if self.manifest(&child).is_some() {
                    area.roots.push(child);
                }
            }
        }
        Ok(())
    }

    /// Codex takes the listed folders in place of `skills`, and searches them at any depth.
    fn add_codex_skills(
        &self,
        plugin: &TreePath,
        entry: &Value,
        area: &mut SearchArea,
    ) -> Result<()> {
        if self.add_package_skills(plugin, area)? {
            return Ok(());
        }
        let mut manifest = self.plugin_manifest(plugin, CODEX_MANIFEST)?;
        if manifest.is_none() {
            manifest = self.plugin_manifest(plugin, CLAUDE_MANIFEST)?;
        }
        area.roots = self.listed_folders(plugin, manifest.as_ref().unwrap_or(entry));
        if area.roots.is_empty() {
            area.roots.extend(self.folder_in(plugin, SKILLS));
        }
        Ok(())
    }

    fn plugin_manifest(&self, plugin: &TreePath, file: &str) -> Result<Option<Value>> {
        self.read_json(&plugin.join_path(&TreePath::parse(file)?))
    }

    /// Returns the existing folders that a manifest or an entry names under `skills`.
    fn listed_folders(&self, plugin: &TreePath, document: &Value) -> Vec<TreePath> {
        let paths = one_or_many(&document["skills"]).iter();
        paths
            .filter_map(|path| self.folder_in(plugin, path.as_str()?))
            .collect()
    }

    /// Returns the folder that `path` leads to from `plugin`, if there is one.
    pub(in crate::source) fn folder_in(&self, plugin: &TreePath, path: &str) -> Option<TreePath> {
        match self.listing.resolve(plugin, path.as_bytes()) {
            Resolved::Inside(real, Item::Folder) => Some(real),
            _ => None,
        }
    }

    /// Returns the folders directly in `folder`, with links followed, and warns of each entry that
    /// may be a folder and cannot be read.
    pub(super) fn subfolders(
        &self,
        folder: &TreePath,
        warnings: &mut Vec<Finding>,
    ) -> Vec<TreePath> {
        let mut subfolders = Vec::new();
        for (name, _) in self.listing.entries(folder) {
            if is_excluded(name) {
                continue;
            }
            let path = folder.join(name);
            let mut warn =
                |rule, message: &str| warnings.push(Finding::warning(rule, &path, message));
            match self.listing.resolve(folder, name.as_bytes()) {
                Resolved::Inside(real, Item::Folder) => subfolders.push(real),
                Resolved::Inside(_, Item::Unreadable(cause)) => {
                    warnings.push(unreadable(&path, cause));
                }
                Resolved::Inside(_, Item::Submodule) => {
                    warn(RuleId::Submodule, "not searched: it is a git submodule");
                }
                Resolved::Inside(..) => {}
                Resolved::Nowhere => {
                    warn(
                        RuleId::DanglingLink,
                        "not followed: this link leads nowhere",
                    );
                }
                Resolved::Outside => warn(
                    RuleId::LinkLeavesSource,
                    "not followed: this link leads out of the source",
                ),
            }
        }
        subfolders
    }
}
