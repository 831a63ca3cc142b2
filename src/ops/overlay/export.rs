//! Exports an overlay as a patch.

use crate::curate::overlay::patch::{Binaries, patch};
use crate::home::Home;
use crate::home::export_guard::refuse_secrets;
use crate::home::scans::lint_report;
use crate::object::TreeId;
use crate::ops::project::nearest::load_project;
use crate::ops::project::overlays::obtain_overlay;
use crate::ops::scope::Scope;
use crate::skill::{Finding, SkillId, secrets};
use crate::util::diff::Diff;
use crate::util::error::Result;

/// Returns a skill's overlay as a patch for `git apply`, with paths from the skill's folder.
pub(crate) fn export_overlay(home: &Home, scope: Scope, id: &SkillId) -> Result<Vec<u8>> {
    let trees = match scope {
        Scope::Catalog => {
            let skill = home.current()?.catalog.known_skill(id)?;
            // The record names even a result that has been withdrawn, which still holds someone's
            // work.
            match &skill.record.derived_from {
                Some(derivation) => Diff::new(derivation.base, derivation.tree),
                None => skill.known_overlay()?,
            }
        }
        Scope::Project => {
            let project = load_project(home)?;
            let pin = obtain_overlay(home, &home.current()?, &project, id)?;
            Diff::new(pin.without_overlay().tree, pin.tree)
        }
    };
    patch_to_share(home, id, trees)
}

/// Returns the patch between `trees`, unless it would show a secret. Masking the
/// secret would leave a patch that does not apply.
pub(crate) fn patch_to_share(home: &Home, id: &SkillId, trees: Diff<TreeId>) -> Result<Vec<u8>> {
    let patch = patch(&home.store, trees, Binaries::Included)?;
    let base = home.store.files(trees.before)?;
    let result = home.store.files(trees.after)?;
    for tree in [trees.before, trees.after] {
        let is_in_patch = |finding: &Finding| {
            secrets::RULES.contains(&finding.rule)
                && base.get(&finding.file) != result.get(&finding.file)
        };
        if lint_report(home, tree, id)?
            .findings
            .iter()
            .any(is_in_patch)
        {
            refuse_secrets(
                home,
                &home.current()?.catalog,
                id,
                tree,
                "cannot be exported as a patch",
            )?;
        }
    }
    Ok(patch)
}
