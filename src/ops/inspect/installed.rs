//! Implements `list`, which says what is installed where.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::filter::SkillFilter;
use super::list::{SkillInfo, list_where};
use super::pinned::{ProjectSkills, describe_pin, pins_passing};
use super::status::{StatusOptions, read_status};
use super::usage::Usage;
use crate::home::Home;
use crate::home::skill_names::readable_project;
use crate::ops::project::nearest::load_project;
use crate::ops::scope::Scope;
use crate::util::error::{ErrorKind, Result};

/// What is installed where.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct InstalledSkills {
    /// The catalog's skills.
    pub(crate) skills: Vec<SkillInfo>,
    /// The nearest project, if the current folder is in one.
    pub(crate) project: Option<ProjectSkills>,
}

impl InstalledSkills {
    /// Returns the project's skills, and then the catalog's.
    pub(crate) fn all(&self) -> impl Iterator<Item = &SkillInfo> {
        self.project
            .iter()
            .flat_map(|project| &project.skills)
            .chain(&self.skills)
    }

    fn lists_mut(&mut self) -> impl Iterator<Item = &mut Vec<SkillInfo>> {
        self.project
            .iter_mut()
            .map(|project| &mut project.skills)
            .chain([&mut self.skills])
    }

    pub(crate) fn add_usage(&mut self, usage: &Usage) {
        for skill in self.lists_mut().flatten() {
            skill.usage = Some(usage.of(&skill.id, &skill.agents));
        }
    }

    /// Keeps the skills that some agent has, and that are known to have had no use for `age`.
    pub(crate) fn keep_unused(&mut self, age: Duration) {
        for skills in self.lists_mut() {
            skills.retain(|skill| {
                !skill.agents.is_empty()
                    && skill
                        .usage
                        .as_ref()
                        .is_some_and(|usage| usage.is_unused_for(age))
            });
        }
    }
}

/// Lists the skills that pass `filter` in the nearest project and, unless `scope` is that project, in the
/// catalog. Edits in their copies count too.
pub(crate) fn list_installed(
    home: &Home,
    scope: Scope,
    filter: &SkillFilter,
) -> Result<InstalledSkills> {
    let current = home.current()?;
    let project = match scope {
        Scope::Catalog => readable_project(home),
        Scope::Project => Some(load_project(home)?),
    };
    let mut pins = Vec::new();
    if let Some(project) = &project {
        let passing = pins_passing(home, &current, project, filter)?;
        for (id, pin) in project
            .lock
            .pins
            .iter()
            .filter(|(id, _)| passing.contains(id))
        {
            pins.push(describe_pin(home, project, id, pin)?);
        }
    }
    let mut skills = Vec::new();
    if scope == Scope::Catalog {
        skills = match list_where(home, filter) {
            // A source may be known to the project alone.
            Err(error) if error.kind() == ErrorKind::NotFound && !pins.is_empty() => Vec::new(),
            result => result?,
        };
    }

    // Whatever keeps the copies from being read is for `status` to report.
    if let Ok(status) = read_status(home, &StatusOptions::default()) {
        for (infos, scope) in [(&mut skills, Scope::Catalog), (&mut pins, Scope::Project)] {
            let edited = status.edited_copies(scope);
            for info in infos {
                info.edited |= edited.contains(&info.id);
            }
        }
    }
    Ok(InstalledSkills {
        skills,
        project: project.map(|project| ProjectSkills {
            path: project.root,
            skills: pins,
        }),
    })
}
