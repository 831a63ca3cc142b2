//! Warns of what a `SKILL.md` refers to outside its folder. Only the source can tell whether that
//! is another skill, some other file, or nothing.

use std::collections::HashSet;

use super::Source;
use crate::folder::Resolved;
use crate::object::TreePath;
use crate::skill::references::{Reference, leaving_the_folder};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, MANIFEST};
use crate::util::encoding::Text;

impl Source {
    /// Returns a warning for each path in the `SKILL.md` of `skill` that will lead nowhere from a
    /// deployed copy. `siblings` are the skills that are read with it, and will lie beside it.
    pub(super) fn outside_references(
        &self,
        skill: &TreePath,
        siblings: &HashSet<&TreePath>,
    ) -> Vec<Finding> {
        let Some((file, bytes)) = self.manifest_text(skill) else {
            return Vec::new();
        };
        let text = Text::decode(&bytes);
        let mut findings = Vec::new();
        let mut reported = HashSet::new();
        for reference in leaving_the_folder(&text.text) {
            if let Some(finding) = self.check_reference(skill, &file, &reference, siblings)
                && reported.insert(reference.path)
            {
                findings.push(finding.on_line(reference.line));
            }
        }
        findings
    }

    fn check_reference(
        &self,
        skill: &TreePath,
        file: &TreePath,
        reference: &Reference<'_>,
        siblings: &HashSet<&TreePath>,
    ) -> Option<Finding> {
        let path = reference.path;
        let outside = || {
            let message = format!("`{path}` is outside the skill, and will not be in its copies");
            Finding::warning(RuleId::OutsideReference, file, message)
        };
        let Resolved::Inside(real, _) = self.listing.resolve(skill, path.as_bytes()) else {
            return (reference.is_link || path.ends_with(MANIFEST)).then(outside);
        };
        // A bare `../` is more often a shell example than a reference.
        if skill.contains(&real) || real.contains(skill) {
            return None;
        }

        let Some(owner) = self.other_skill_around(real, skill) else {
            return Some(outside());
        };
        if parent(&owner) != parent(skill) {
            let message = format!(
                "`{path}` is in the skill at `{owner}`, which has another place in a target"
            );
            return Some(Finding::warning(RuleId::OutsideReference, file, message));
        }
        if siblings.contains(&owner) {
            return None;
        }
        let name = self.folder_name(&owner);
        let message =
            format!("`{path}` needs the skill `{name}`, which is not part of this addition");
        Some(Finding::warning(RuleId::NeedsSibling, file, message))
    }

    /// Returns the nearest skill at or above `path` that does not hold `skill` too.
    fn other_skill_around(&self, mut path: TreePath, skill: &TreePath) -> Option<TreePath> {
        while self.manifest(&path).is_none() {
            path = parent(&path)?;
            if path.contains(skill) {
                return None;
            }
        }
        Some(path)
    }
}

fn parent(path: &TreePath) -> Option<TreePath> {
    path.split_last().map(|(parent, _)| parent)
}
