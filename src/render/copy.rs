//! Turns a skill's accepted tree into the tree of a plain copy.

use super::alias::alias;
use super::siblings::relink;
use super::variant::Variants;
use crate::object::TreeId;
use crate::skill::{Adjustments, SkillId};
use crate::store::Store;
use crate::util::error::Result;

/// Returns the copy of the skill `id`. Of its variants, if it has any, the first that
/// `wanted_variants` names is taken.
pub(crate) fn copy_of(
    store: &Store,
    mut tree: TreeId,
    id: &SkillId,
    adjustments: &Adjustments,
    wanted_variants: &[&str],
) -> Result<TreeId> {
    if adjustments.has_variants {
        let variants = Variants::of(store, tree)?;
        tree = variants.tree(&variants.choose(wanted_variants));
    }
    if !adjustments.siblings.is_empty() {
        tree = relink(store, tree, &adjustments.siblings)?;
    }
    if adjustments.alias {
        tree = alias(store, tree, id)?;
    }
    Ok(tree)
}

/// Like [`copy_of`], for a tree that goes into a catalog again. It keeps all of its variants, and
/// each is adjusted.
pub(crate) fn adjust_every_variant(
    store: &Store,
    tree: TreeId,
    id: &SkillId,
    adjustments: &Adjustments,
) -> Result<TreeId> {
    let each = Adjustments {
        has_variants: false,
        ..adjustments.clone()
    };
    if !adjustments.has_variants {
        return copy_of(store, tree, id, &each, &[]);
    }
    let mut variants = Variants::of(store, tree)?;
    for tree in variants.others.values_mut().chain([&mut variants.generic]) {
        *tree = copy_of(store, *tree, id, &each, &[])?;
    }
    variants.join(store)
}
