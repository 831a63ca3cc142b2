//! Brings a user's edit of one variant of a skill into the others, so that it reaches every agent.

use std::collections::HashSet;

use itertools::Itertools as _;

use super::merge::merge_trees;
use crate::object::TreeId;
use crate::render::{Variants, edits_of};
use crate::skill::{SkillId, VARIANTS_FOLDER, VariantName};
use crate::store::Store;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::Result;
use crate::util::merge3::Merge3;
use crate::util::notice::Notices;

/// Returns `canonical` with the edits in a copy of the skill `id`. `copy` is what was deployed, and
/// what the user has changed that into.
pub(crate) fn with_edits_of_copy(
    store: &Store,
    canonical: TreeId,
    copy: Diff<TreeId>,
    id: &SkillId,
    notices: &mut Notices,
) -> Result<TreeId> {
    if canonical == copy.before {
        return Ok(copy.after);
    }
    let variants = Variants::of(store, canonical)?;
    if variants.others.is_empty() {
        return edits_of(store, canonical, copy, id);
    }
    let deployed = nearest_variant(store, &variants, copy.before)?;
    let edited = edits_of(store, deployed, copy, id)?;
    spread(store, variants, Diff::new(deployed, edited), id, notices)
}

/// Returns `edit.after`, with what the edit has changed in the generic skill also changed in its
/// variants.
pub(crate) fn with_edit_in_all_variants(
    store: &Store,
    edit: Diff<TreeId>,
    id: &SkillId,
    notices: &mut Notices,
) -> Result<TreeId> {
    let after = Variants::of(store, edit.after)?;
    if after.others.is_empty() {
        return Ok(edit.after);
    }
    let before = Variants::of(store, edit.before)?;
    let change = Diff::new(before.generic, after.generic);
    spread(store, after, change, id, notices)
}

/// Merges `change` into every variant where it fits, and warns of those where it does not.
fn spread(
    store: &Store,
    mut variants: Variants,
    change: Diff<TreeId>,
    id: &SkillId,
    notices: &mut Notices,
) -> Result<TreeId> {
    let generic_name = VariantName::generic();
    let generic = (&generic_name, &mut variants.generic);
    let mut missed = Vec::new();
    for (name, tree) in [generic].into_iter().chain(&mut variants.others) {
        let sides = Merge3::new(change.before, change.after, *tree);
        match merge_trees(store, sides, None)?.clean() {
            Some(merged) => *tree = merged,
            None => missed.push(name.clone()),
        }
    }
    if !missed.is_empty() {
        let message = format!(
            "the variants of `{id}` for {} have other text where it was edited, and stay as they \
             are; `skillstow edit {id}` shows their own files in `{VARIANTS_FOLDER}`",
            missed.iter().join(", ")
        );
        notices.warn(Code::Conflict, message);
    }
    variants.join(store)
}

/// Returns the variant that `deployed` was rendered from, which is the one that differs least.
fn nearest_variant(store: &Store, variants: &Variants, deployed: TreeId) -> Result<TreeId> {
    let mut nearest = variants.generic;
    let mut least = distance(store, nearest, deployed)?;
    for tree in variants.others.values() {
        let distance = distance(store, *tree, deployed)?;
        if distance < least {
            nearest = *tree;
            least = distance;
        }
    }
    Ok(nearest)
}

/// Counts the files that differ between two trees, and the lines that only one side of them has.
fn distance(store: &Store, one: TreeId, other: TreeId) -> Result<usize> {
    let one = store.files(one)?;
    let other = store.files(other)?;
    let mut distance = 0;
    for path in one.keys().chain(other.keys()).unique() {
        if one.get(path) == other.get(path) {
            continue;
        }
        distance += 1;
        if let Some((first, _)) = one.get(path).and_then(|node| node.as_file())
            && let Some((second, _)) = other.get(path).and_then(|node| node.as_file())
        {
            let first = store.blob(first)?;
            let second = store.blob(second)?;
            distance += lines(&first).symmetric_difference(&lines(&second)).count();
        }
    }
    Ok(distance)
}

fn lines(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| *byte == b'\n').collect()
}
