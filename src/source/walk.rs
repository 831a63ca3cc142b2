//! Walks the folders of a source in search of skills, and notes what it does not search.

use std::collections::BTreeSet;

use super::Source;
use super::manifest::Manifest;
use crate::folder::intake::unreadable;
use crate::folder::local::is_dependency_folder;
use crate::folder::{Item, Resolved, is_excluded};
use crate::object::{Name, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, Summary, is_manifest};

/// The walk goes no deeper than this. No real skill is so deep.
const MAX_DEPTH: usize = 64;

/// A folder that has a `SKILL.md`.
pub(super) struct SkillFolder {
    pub(super) path: TreePath,
    /// The skill that this one is nested in, if any.
    pub(super) parent: Option<TreePath>,
    pub(super) manifest: Manifest,
}

/// Searches `roots`, which are at or beneath `scope`. Returns the skills, and a warning for each
/// place that was skipped.
pub(super) fn find_skills(
    source: &Source,
    scope: &TreePath,
    roots: &[TreePath],
) -> (Vec<SkillFolder>, Vec<Finding>) {
    let mut walk = Walk {
        source,
        scope,
        roots,
        visited: BTreeSet::new(),
        skills: Vec::new(),
        findings: Vec::new(),
    };
    for root in roots {
        walk.visit_folder(root, None, 0);
    }
    (walk.skills, walk.findings)
}

struct Walk<'a> {
    source: &'a Source,
    scope: &'a TreePath,
    roots: &'a [TreePath],
    visited: BTreeSet<TreePath>,
    skills: Vec<SkillFolder>,
    findings: Vec<Finding>,
}

impl Walk<'_> {
    /// `parent` is the outermost skill around `folder`. A skill at the root of the scope does not
    /// count as one, unless it is a library.
    fn visit_folder(&mut self, folder: &TreePath, mut parent: Option<TreePath>, depth: usize) {
        if depth > MAX_DEPTH {
            self.skip(
                RuleId::TooDeep,
                folder,
                "not searched: it is over 64 folders deep",
            );
            return;
        }
        if !self.visited.insert(folder.clone()) {
            return;
        }
        let manifest = self.source.manifest(folder);
        let is_in_skill = manifest.is_some() || parent.is_some();
        if let Some(manifest) = manifest {
            let owns_nested_skills = folder != self.scope || self.is_library(&manifest);
            self.skills.push(SkillFolder {
                path: folder.clone(),
                parent: parent.clone(),
                manifest,
            });
            if parent.is_none() && owns_nested_skills {
                parent = Some(folder.clone());
            }
        }

        for (name, item) in self
            .source
            .listing
            .entries(folder)
            .filter(|(name, _)| !is_excluded(name))
        {
            match item {
                Item::File | Item::Special => {}
                Item::Folder => {
                    let path = folder.join(name);
                    let holds_dependencies = self.holds_dependencies(&path, name);
                    if holds_dependencies && !is_in_skill {
                        let message = "not searched: name a folder in it as the source instead";
                        self.skip(RuleId::Dependencies, &path, message);
                    } else if holds_dependencies && self.source.is_users_folder() {
                        // Intake leaves the folder out of the skill, and says so.
                    } else {
                        self.visit_folder(&path, parent.clone(), depth + 1);
                    }
                }
                // Inside a skill, intake reports the rest.
                _ if parent.is_some() => {}
                Item::Link(_) => self.visit_link(folder, name, depth),
                Item::Submodule => self.skip(
                    RuleId::Submodule,
                    &folder.join(name),
                    "not searched: it is a git submodule",
                ),
                Item::Target => self.skip(
                    RuleId::DeployedCopy,
                    &folder.join(name),
                    "not searched: skillstow deploys to it",
                ),
                Item::Unreadable(cause) => {
                    self.findings.push(unreadable(&folder.join(name), cause));
                }
            }
        }
    }

    /// Follows a link only if the walk would not reach its destination anyway.
    fn visit_link(&mut self, folder: &TreePath, name: &Name, depth: usize) {
        match self.source.listing.resolve(folder, name.as_bytes()) {
            Resolved::Inside(real, Item::Folder)
                if !self
                    .roots
                    .iter()
                    .any(|root| root.contains(&real) || real.contains(root)) =>
            {
                self.visit_folder(&real, None, depth + 1);
            }
            Resolved::Inside(..) => {}
            Resolved::Nowhere => {
                let message = "not followed: this link leads nowhere";
                self.skip(RuleId::DanglingLink, &folder.join(name), message);
            }
            Resolved::Outside if is_manifest(name) => {}
            Resolved::Outside => {
                let message = "not followed: this link leads out of the source";
                self.skip(RuleId::LinkLeavesSource, &folder.join(name), message);
            }
        }
    }

    fn is_library(&self, manifest: &Manifest) -> bool {
        if let Ok(path) = &manifest.real {
            // If this fails, it will fail again after the walk, and be reported then.
            let _ = self.source.contents.prefetch(&mut std::iter::once(path));
        }
        let bytes = self.source.read_manifest(manifest).unwrap_or_default();
        Summary::of_manifest(&bytes).library().is_some()
    }

    /// Whether `folder`, whose last name is `name`, is one such as `node_modules`.
    fn holds_dependencies(&self, folder: &TreePath, name: &Name) -> bool {
        let entries = self
            .source
            .listing
            .entries(folder)
            .map(|(entry, _)| entry.as_bytes());
        is_dependency_folder(name.as_bytes(), entries)
    }

    fn skip(&mut self, rule: RuleId, path: &TreePath, message: &str) {
        self.findings.push(Finding::warning(rule, path, message));
    }
}
