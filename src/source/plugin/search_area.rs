//! Decides which folders of a source are searched for skills. That is all of them, unless the source
//! is a plugin.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::{LIST_FILES, Marketplace};
use crate::object::TreePath;
use crate::skill::Finding;
use crate::skill::rules::RuleId;
use crate::source::Source;
use crate::util::error::Result;

/// The folders in which skills are looked for, and warnings of what is passed over.
#[derive(Default)]
pub(in crate::source) struct SearchArea {
    pub(in crate::source) roots: Vec<TreePath>,
    pub(in crate::source) findings: Vec<Finding>,
}

impl Source {
    /// Returns what to search for the skills at or beneath the folder `scope`.
    pub(in crate::source) fn search_area(&self, scope: &TreePath) -> Result<SearchArea> {
        let mut area = SearchArea::default();
        if let Some(roots) = &self.roots {
            area.roots.extend_from_slice(roots);
            if scope.is_root() {
                area.findings.extend(self.disabled_plugins());
            } else {
                area.roots.extend_from_slice(&self.disabled_roots);
            }
            area.roots.retain(|root| scope.contains(root));
            return Ok(area);
        }
        if !self.add_package_skills(scope, &mut area)? {
            area.roots.push(scope.clone());
        }
        if scope.is_root() {
            area.findings.extend(self.external_plugins()?);
        }
        Ok(area)
    }

    /// Whether this is a plugin that has been renamed, and `folder` is no longer part of it. Its
    /// marketplace may have kept the old folder, which then never changes again.
    pub(in crate::source) fn is_left_over_from_rename(&self, folder: &TreePath) -> bool {
        let was_renamed = self.plugin_names.len() > 1;
        was_renamed
            && !self
                .roots
                .iter()
                .flatten()
                .any(|root| root.contains(folder))
    }

    /// Returns one warning for all installed plugins whose skills are passed over.
    fn disabled_plugins(&self) -> Option<Finding> {
        let ids: BTreeSet<_> = self
            .disabled_roots
            .iter()
            .filter_map(|root| root.names().next())
            .collect();
        let first = ids.first()?;
        let message = format!(
            "not searched: Claude Code does not load {} here; `claude-plugins:{first}` takes one",
            ids.iter().map(|id| format!("`{id}`")).join(", ")
        );
        let root = TreePath::default();
        Some(Finding::warning(RuleId::DisabledPlugin, &root, message))
    }

    /// Returns warnings of the plugins that this source lists as a marketplace, but does not hold.
    fn external_plugins(&self) -> Result<Vec<Finding>> {
        const NAMED: usize = 3;
        let mut findings = Vec::new();
        let mut seen = BTreeSet::new();
        for (file, client) in LIST_FILES {
            let file = TreePath::parse(file)?;
            let Ok(Some(list)) = self.read_json(&file) else {
                continue;
            };
            let marketplace = Marketplace { client, list };
            let mut elsewhere = Vec::new();
            let mut messages = Vec::new();
            for entry in marketplace.entries() {
                let Some(name) = entry["name"].as_str() else {
                    continue;
                };
                if !seen.insert(name.to_owned()) {
                    continue;
                }
                match entry["source"]["source"].as_str() {
                    None | Some("local") => {}
                    Some("command") => messages.push(format!(
                        "not taken: `{name}` comes from running a command, which skillstow never \
                         does"
                    )),
                    Some(_) => elsewhere.push(name),
                }
            }
            if elsewhere.len() > NAMED {
                messages.push(format!(
                    "not searched: {} plugins are kept elsewhere; `--plugin NAME` takes one, such \
                     as `--plugin {}`",
                    elsewhere.len(),
                    elsewhere[0]
                ));
            } else {
                messages.extend(elsewhere.iter().map(|name| {
                    format!("not searched: `{name}` is kept elsewhere; `--plugin {name}` takes it")
                }));
            }
            for message in messages {
                findings.push(Finding::warning(RuleId::ExternalPlugin, &file, message));
            }
        }
        Ok(findings)
    }
}
