//! Decides for each name in a skill's folder whether it belongs to the skill, and follows links.

use std::collections::HashMap;

use super::{Inventory, Limits, Part, Verdict, link_leaves_source, over_limit, unreadable};
use crate::folder::listing::{Item, Listing, Resolved};
use crate::folder::local::{LocalRules, Role};
use crate::folder::names::{MAX_NAME_BYTES, collision_key, composed, is_excluded, is_unportable};
use crate::object::{Name, TreePath};
use crate::platform::FileKind;
use crate::skill::rules::RuleId;
use crate::skill::{Finding, is_manifest};

impl Inventory {
    /// Chooses the files of the skill at `skill`. For a folder on this machine, `local` tells which
    /// files to leave out.
    pub(crate) fn of(
        listing: &Listing,
        local: Option<LocalRules<'_>>,
        skill: &TreePath,
        limits: &Limits,
    ) -> Verdict<Self> {
        let mut walk = Walk {
            listing,
            local,
            limits,
            open: Vec::new(),
            folders: 0,
            files: Vec::new(),
            findings: Vec::new(),
        };
        let root = walk.folder(skill)?;
        if let Some(error) = walk.local.as_ref().and_then(LocalRules::git_failure) {
            return Err(unreadable(skill, error.with_next_step()));
        }
        Ok(Self {
            root,
            files: walk.files,
            findings: walk.findings,
        })
    }
}

/// Walks a skill's part of a listing, and follows the links in it.
struct Walk<'a> {
    listing: &'a Listing,
    /// `None` for a commit or an archive, which is taken as it is.
    local: Option<LocalRules<'a>>,
    limits: &'a Limits,
    /// The folders being walked, outermost first.
    open: Vec<TreePath>,
    /// How many folders have been entered.
    folders: usize,
    files: Vec<TreePath>,
    findings: Vec<Finding>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &TreePath) -> Verdict<Vec<(Name, Part)>> {
        if self.open.len() >= self.limits.skill_depth {
            return Err(over_limit(
                folder,
                "skill-depth",
                format_args!("{} levels", self.limits.skill_depth),
            ));
        }
        self.open.push(folder.clone());
        self.folders += 1;
        let mut parts = Vec::new();
        let mut taken = HashMap::new();
        for (name, item) in self.listing.entries(folder) {
            let path = folder.join(name);
            if is_excluded(name) {
                self.warn(
                    RuleId::Excluded,
                    &path,
                    "left out: it is tool state or runtime litter",
                );
                continue;
            }
            let Some(part) = self.item(folder, &path, item)? else {
                continue;
            };
            let (final_name, key) = self.portable_name(name, &path)?;
            if let Some(other) = taken.insert(key, name) {
                let message = format!(
                    "it would be the same file as `{other}` on macOS or Windows; rename one"
                );
                return Err(Finding::error(RuleId::NameCollision, &path, message));
            }
            parts.push((final_name, part));
            // Links can multiply even empty folders without end.
            if self.files.len().max(self.folders) > self.limits.skill_files {
                return Err(over_limit(
                    &path,
                    "skill-files",
                    format_args!("{} files", self.limits.skill_files),
                ));
            }
        }
        self.open.pop();
        if self.folders > self.limits.skill_files {
            return Err(over_limit(
                folder,
                "skill-files",
                format_args!("{} folders", self.limits.skill_files),
            ));
        }
        Ok(parts)
    }

    /// Returns what `item` contributes to the skill, or `None` if it is left out.
    fn item(&mut self, parent: &TreePath, path: &TreePath, item: &Item) -> Verdict<Option<Part>> {
        match self.role(path, item) {
            Role::Skill => {}
            Role::FilledIn(node) => return Ok(Some(Part::Deployed(node))),
            Role::Local(reason) => {
                self.findings.push(reason.left_out(path));
                return Ok(None);
            }
        }
        match item {
            Item::File => {
                self.files.push(path.clone());
                Ok(Some(Part::File(self.files.len() - 1)))
            }
            Item::Folder => {
                let parts = self.folder(path)?;
                Ok((!parts.is_empty()).then_some(Part::Folder(parts)))
            }
            Item::Link(text) => self.link(parent, path, text),
            Item::Submodule => {
                self.warn(RuleId::Submodule, path, "left out: it is a git submodule");
                Ok(None)
            }
            Item::Target => {
                self.warn(
                    RuleId::DeployedCopy,
                    path,
                    "left out: skillstow deploys to this folder",
                );
                Ok(None)
            }
            Item::Special => {
                let message = "it is a socket, pipe or device; remove it";
                Err(Finding::error(RuleId::SpecialFile, path, message))
            }
            Item::Unreadable(cause) => Err(unreadable(path, cause)),
        }
    }

    /// Returns what the link at `path` leads to, or `None` if the link is left out.
    fn link(&mut self, parent: &TreePath, path: &TreePath, text: &[u8]) -> Verdict<Option<Part>> {
        let (real, item) = match self.listing.resolve(parent, text) {
            Resolved::Inside(real, item) => (real, item),
            Resolved::Nowhere => {
                self.warn(
                    RuleId::DanglingLink,
                    path,
                    "left out: this link leads nowhere",
                );
                return Ok(None);
            }
            Resolved::Outside if self.is_manifest(path) => {
                return Err(link_leaves_source(path, text));
            }
            Resolved::Outside => {
                let text = String::from_utf8_lossy(text);
                let message = format!("left out: this link to `{text}` leads out of the source");
                self.warn(RuleId::LinkLeavesSource, path, &message);
                return Ok(None);
            }
        };
        if real.contains(parent) || self.open.iter().any(|open| real.contains(open)) {
            self.warn(
                RuleId::LinkLoop,
                path,
                "left out: this link leads to a folder that contains it",
            );
            return Ok(None);
        }

        let Role::Local(reason) = self.role(&real, item) else {
            return self.item(parent, &real, item);
        };
        if self.is_manifest(path) {
            let cause = format!("it is a link to `{real}`, which is a local file");
            return Err(unreadable(path, cause));
        }
        self.findings.push(reason.left_out(path));
        Ok(None)
    }

    /// Whether `path` is the skill's own `SKILL.md`, without which nothing can be taken.
    fn is_manifest(&self, path: &TreePath) -> bool {
        self.open.len() == 1
            && path
                .split_last()
                .is_some_and(|(_, name)| is_manifest(&name))
    }

    fn role(&self, path: &TreePath, item: &Item) -> Role {
        let kind = match item {
            Item::Folder | Item::Unreadable(_) => FileKind::Folder,
            _ => FileKind::File,
        };
        self.local
            .as_ref()
            .map_or(Role::Skill, |local| local.role(path, kind))
    }

    /// The name as it is stored, and its collision key.
    fn portable_name(&mut self, name: &Name, path: &TreePath) -> Verdict<(Name, String)> {
        let refuse = |why| {
            Finding::error(
                RuleId::InvalidFileName,
                path,
                format!("the name {why}; rename it"),
            )
        };
        let text = composed(name.to_str().ok_or_else(|| refuse("is not UTF-8"))?);
        if text.contains('\\') {
            return Err(refuse("has a backslash, which makes it a path on Windows"));
        }
        if is_unportable(&text) {
            self.warn(
                RuleId::UnportableName,
                path,
                "Windows cannot have a file of this name",
            );
        }
        match Name::new(text.as_bytes()) {
            Ok(name) if text.len() <= MAX_NAME_BYTES => Ok((name, collision_key(&text))),
            _ => Err(refuse("is longer than 255 bytes")),
        }
    }

    fn warn(&mut self, rule: RuleId, path: &TreePath, message: &str) {
        self.findings.push(Finding::warning(rule, path, message));
    }
}
