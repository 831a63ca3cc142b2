//! Tells the findings of a new version from those that the old one had too.

use super::Finding;

/// Drops from `findings` those that are among `known`, wherever in their file they have moved. The
/// paths of `known` are from the skill's root, and those of `findings` may begin further up.
pub(crate) fn keep_only_new(findings: &mut Vec<Finding>, known: &[Finding]) {
    let mut known = Vec::from_iter(known);
    findings.retain(|new| {
        let same = known.iter().position(|old| {
            (old.rule, &old.message, &old.context) == (new.rule, &new.message, &new.context)
                && new.file.as_ref().ends_with(&old.file)
        });
        same.map(|index| known.swap_remove(index)).is_none()
    });
}
