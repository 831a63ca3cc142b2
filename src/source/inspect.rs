//! What a `SKILL.md` names outside its folder, which only its source can tell apart.

use std::collections::HashSet;

use super::Source;
use crate::folder::Resolved;
use crate::object::TreePath;
use crate::skill::references::{Reference, leaving_the_folder};
use crate::skill::{Finding, MANIFEST};
use crate::util::encoding::Text;

impl Source {
    /// `together` are the skills taken at the same time, which will be siblings in a target.
    pub(super) fn outside_references(
        &self,
        skill: &TreePath,
        together: &HashSet<&TreePath>,
    ) -> Vec<Finding> {
        let Some((file, bytes)) = self.manifest_text(skill) else { return Vec::new() };
        let (file, text, mut findings) = (&file, Text::decode(&bytes), Vec::new());
        let mut reported = HashSet::new();
        for reference in leaving_the_folder(&text.text) {
            let message = self
                .broken_by_deployment(skill, &reference, together)
                .filter(|_| reported.insert(reference.path));
            findings.extend(message.map(|(rule, message)| {
                Finding::warning(rule, file, message).on_line(reference.line)
            }));
        }

        findings
    }

    /// The path and the bytes of a skill's `SKILL.md`, if it can be read.
    pub(crate) fn manifest_text(&self, skill: &TreePath) -> Option<(TreePath, Vec<u8>)> {
        let manifest = self.manifest(skill)?;
        let bytes = self.read_manifest(&manifest).ok()?;
        Some((manifest.shown, bytes))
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
