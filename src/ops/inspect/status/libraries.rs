//! Notices when a library's folder has changed, as it does when its package is upgraded.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::SourceRecord;
use crate::curate::source_location::{locate, path_hint};
use crate::home::lookup::nearest_project;
use crate::home::{Home, HomeState};
use crate::object::TreePath;
use crate::project::PinOrigin;
use crate::skill::{SkillId, VariantFolders};
use crate::source::{SkillFolders, Source};
use crate::util::error::Result;

/// A library whose folder has other content than what agents are given.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct ChangedLibrary {
    pub(crate) id: SkillId,
    /// Whether it is the nearest project's pin that differs, and not the catalog's version.
    pub(crate) pinned: bool,
    /// Why the folder cannot be read, as when its package has moved, and the next step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) problem: Option<String>,
}

impl ChangedLibrary {
    /// Returns the words of the command that takes the new content.
    pub(crate) fn command(&self) -> Vec<&str> {
        let scope = if self.pinned { "--project" } else { "--accept" };
        vec!["update", self.id.as_str(), scope, "--sync"]
    }
}

/// Compares each library in use with its folder. One whose folder this machine was never told is
/// passed over.
pub(super) fn changed_libraries(
    home: &Home,
    current: &HomeState<'_>,
) -> Result<Vec<ChangedLibrary>> {
    let catalog = &current.catalog;
    let mut sources = catalog.sources()?;
    sources.retain(|(_, record)| record.kind == SourceRecord::LIBRARY && record.pin.is_none());
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let limits = catalog.policy()?.limits;
    let project = nearest_project(home)?;
    let skills = catalog.skills()?;
    let root = SkillFolders {
        path: TreePath::default(),
        variants: VariantFolders::new(),
    };

    let mut changed = Vec::new();
    for (name, record) in sources {
        let Ok(location) = locate(&name, &record, &current.settings, &home.environment) else {
            continue;
        };
        let (on_disk, problem) = match Source::open(&location, &home.fetcher(), &limits) {
            Ok(source) => (source.tree_id(&root, &limits)?.ok(), None),
            Err(error) => {
                let hint = path_hint(&name);
                (None, Some(format!("{error}. If it has moved, {hint}")))
            }
        };
        if let Some(tree) = on_disk
            && catalog.refusal(tree)?.is_some()
        {
            continue;
        }
        for skill in skills
            .iter()
            .filter(|skill| skill.record.origins.contains_key(&name))
        {
            let is_followed = !skill.record.routes.is_empty() && !skill.record.held;
            if is_followed && skill.without_overlay().accepted != on_disk {
                changed.push(ChangedLibrary {
                    id: skill.id.clone(),
                    pinned: false,
                    problem: problem.clone(),
                });
            }
            if let Some(project) = &project
                && let Some(pin) = project.lock.pins.get(&skill.id)
                && *pin.upstream() == PinOrigin::Installed
                && Some(pin.without_overlay().tree) != on_disk
            {
                changed.push(ChangedLibrary {
                    id: skill.id.clone(),
                    pinned: true,
                    problem: problem.clone(),
                });
            }
        }
    }
    Ok(changed)
}
