//! What to tell a user about a skill on its way in.

use std::collections::HashSet;

use super::Source;
use crate::folder::Resolved;
use crate::folder::intake::{Inventory, unreadable};
use crate::object::TreePath;
use crate::skill::references::{Reference, leaving_the_folder};
use crate::skill::{Finding, Frontmatter, MANIFEST, Text, is_manifest};

impl Source {
    /// `together` are the skills taken at the same time, which will be siblings in a target.
    pub(super) fn inspect(
        &self,
        skill: &TreePath,
        inventory: &Inventory,
        together: &HashSet<&TreePath>,
    ) -> Vec<Finding> {
        let Some(manifest) = self.manifest(skill) else {
            return vec![unreadable(skill, "it has no `SKILL.md`")];
        };
        let bytes = match self.read_manifest(&manifest) {
            Ok(bytes) => bytes,
            Err(refusal) => return vec![refusal],
        };
        let (file, text) = (&manifest.shown, Text::decode(&bytes));
        let mut findings = Frontmatter::parse(&text).findings(file, &self.folder_name(skill));
        if !file.as_ref().ends_with(MANIFEST) {
            findings.push(Finding::warning(
                "manifest-case",
                file,
                "most agents look for `SKILL.md` in exactly that spelling",
            ));
        }

        let mut reported = HashSet::new();
        for reference in leaving_the_folder(&text.text) {
            let message = self
                .broken_by_deployment(skill, &reference, together)
                .filter(|_| reported.insert(reference.path));
            findings.extend(message.map(|(rule, message)| {
                Finding::warning(rule, file, message).on_line(reference.line)
            }));
        }

        let is_nested = |path: &&TreePath| {
            Ok(*path) != manifest.real.as_ref()
                && path.split_last().is_some_and(|(_, name)| is_manifest(&name))
        };
        if let nested @ [first, ..] =
            &inventory.files.iter().filter(is_nested).collect::<Vec<_>>()[..]
        {
            let message = format!(
                "it holds {} more `SKILL.md`, such as `{first}`; some agents list those too",
                nested.len()
            );
            findings.push(Finding::warning("nested-skill", skill, message));
        }
        findings
    }

    fn broken_by_deployment(
        &self,
        skill: &TreePath,
        reference: &Reference<'_>,
        together: &HashSet<&TreePath>,
    ) -> Option<(&'static str, String)> {
        let path = reference.path;
        let outside = || {
            (
                "outside-reference",
                format!("`{path}` is outside the skill, and will not be in its copies"),
            )
        };
        let Resolved::Inside(real, _) = self.listing.resolve(skill, path.as_bytes()) else {
            return (reference.is_link || path.ends_with(MANIFEST)).then(outside);
        };
        // A bare `../` is more often a shell example than a reference.
        if skill.contains(&real) || real.contains(skill) {
            return None;
        }
        let mut owner = Some(real);
        while let Some(folder) = owner.take_if(|folder| self.manifest(folder).is_none()) {
            owner = folder
                .split_last()
                .map(|(parent, _)| parent)
                .filter(|parent| !parent.contains(skill));
        }
        let Some(owner) = owner else { return Some(outside()) };
        let parent = |path: &TreePath| path.split_last().map(|(parent, _)| parent);
        if parent(&owner) != parent(skill) {
            return Some((
                "outside-reference",
                format!(
                    "`{path}` is in the skill at `{owner}`, which has another place in a target"
                ),
            ));
        }
        let name = self.folder_name(&owner);
        (!together.contains(&owner)).then(|| {
            (
                "needs-sibling",
                format!("`{path}` needs the skill `{name}`, which is not part of this addition"),
            )
        })
    }
}
