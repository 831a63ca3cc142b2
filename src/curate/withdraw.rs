//! Keeping rejected, revoked and purged trees out of the catalog, whichever edit brought them in.

use std::collections::BTreeSet;

use crate::catalog::layout::CatalogDir;
use crate::catalog::{Catalog, Difference, Draft, Repository, Skill};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Notices;

/// Returns `after` without the trees that it refuses, so that it can be exported whole.
pub(super) fn withdraw_refused<'a>(
    before: &Catalog<'a>,
    after: Catalog<'a>,
    notices: &mut Notices,
) -> Result<Catalog<'a>> {
    if !before.may_have_refusals()? && !after.may_have_refusals()? {
        return Ok(after);
    }
    let differences = before.differences(&after)?;
    let has_new_revocations = before.trust.revoked_trees != after.trust.revoked_trees;
    let has_new_decisions = differences
        .iter()
        .any(|difference| difference.dir() == Some(CatalogDir::Decisions));
    let suspects = if has_new_revocations || has_new_decisions {
        after.skills()?
    } else {
        let mut ids: BTreeSet<_> = differences.iter().filter_map(Difference::skill).collect();
        // Earlier releases left refused bases in the catalog.
        for (key, _) in after.entries_in(CatalogDir::Bases)? {
            ids.extend(key.parse::<SkillId>().ok());
        }
        after.skills_among(ids)?
    };

    let mut draft = Draft::new(after.clone());
    for found in suspects {
        let skill = without_refused(&after, found.clone(), notices)?;
        if skill != found {
            draft.put_skill(&skill)?;
        }
    }
    for (name, tree) in after.suites()? {
        if after.refusal(tree)?.is_some() {
            draft.set(CatalogDir::Suites.path(name), None);
        }
    }

    // A verdict quotes the tree that it is about.
    let mut entries = Vec::new();
    if has_new_revocations {
        for dir in [CatalogDir::Verdicts, CatalogDir::Pairs] {
            entries.extend(
                after
                    .entries_in(dir)?
                    .into_iter()
                    .map(|(key, _)| (dir, key)),
            );
        }
    } else {
        entries.extend(
            differences
                .iter()
                .filter_map(|difference| CatalogDir::locate(&difference.path)),
        );
    }
    for (dir, key) in entries {
        if is_about_purged(&after, dir, &key) {
            draft.set(dir.path(key), None);
        }
    }

    draft.finish()
}

/// Whether this entry of the catalog is a model's verdict on a tree that has been purged.
pub(super) fn is_about_purged(catalog: &Catalog<'_>, dir: CatalogDir, key: &str) -> bool {
    let mut trees = key.split('-').filter_map(|id| id.parse::<TreeId>().ok());
    matches!(dir, CatalogDir::Verdicts | CatalogDir::Pairs)
        && trees.any(|tree| catalog.trust.is_purged(tree))
}

fn without_refused(
    catalog: &Catalog<'_>,
    mut skill: Skill,
    notices: &mut Notices,
) -> Result<Skill> {
    for tree in [skill.accepted, skill.pending, skill.upstream]
        .into_iter()
        .flatten()
    {
        if catalog.refusal(tree)?.is_some() {
            skill.withdraw(tree);
        }
    }
    let Some(base) = skill.base else {
        return Ok(skill);
    };
    if catalog.trust.is_purged(base) {
        return Ok(without_base(skill, base, notices));
    }
    // A revoked tree blocks its overlays too.
    if let Some(overlay) = skill.overlay()
        && catalog.trust.revoked_trees.contains_key(&base)
    {
        skill.withdraw(overlay.after);
    }
    // An overlay that is in use needs its base for the next merge.
    if catalog.refusal(base)?.is_some() && skill.overlay().is_none() {
        skill.record.withdrawn_base = Some(base);
    } else if skill.record.withdrawn_base.is_some() && catalog.store.has_tree(base) {
        skill.record.withdrawn_base = None;
    }
    Ok(skill)
}

/// Keeps the user's version of a skill whose base has been purged. It stops following its source,
/// because an update could not be merged without the base and would replace the edits.
fn without_base(mut skill: Skill, base: TreeId, notices: &mut Notices) -> Skill {
    if skill.overlay().is_some() {
        skill = skill.forked_in_place();
        let message = format!(
            "`{}` keeps your version and gets no more updates, since the version that you changed is purged",
            skill.id
        );
        notices.warn(Code::BasePurged, message);
    }
    let license = skill.repository_license(base).map(String::from);
    if let (Some(tree), Some(license)) = (skill.accepted, license) {
        skill.record.repository = Some(Repository { tree, license });
    }
    skill.base = None;
    skill.record.derived_from = None;
    skill
}
