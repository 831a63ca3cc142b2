//! Separates a user's edits to a deployed copy from what rendering did to it.

use super::alias::unalias;
use super::hide::reveal;
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::store::{Files, Store};
use crate::util::diff::Diff;
use crate::util::error::Result;

/// Returns `canonical` with the user's edits. `copy` is what it was rendered as for the skill `id`, and
/// what the user has changed that into.
pub(crate) fn edits_of(
    store: &Store,
    canonical: TreeId,
    copy: Diff<TreeId>,
    id: &SkillId,
) -> Result<TreeId> {
    let Diff {
        before: deployed,
        after: edited,
    } = copy;
    if canonical == deployed {
        return Ok(edited);
    }
    let canonical_files = store.files(canonical)?;
    let deployed_files = store.files(deployed)?;
    let mut files = Files::new();
    for (path, node) in store.files(edited)? {
        // A file that the user has left alone goes back to its canonical form, if it has one.
        if deployed_files.get(&path) != Some(&node) {
            files.insert(path, node);
        } else if let Some(original) = canonical_files.get(&path) {
            files.insert(path, *original);
        }
    }
    let revealed = reveal(store, store.draft_files(files))?;
    unalias(store, revealed, canonical, id)
}
