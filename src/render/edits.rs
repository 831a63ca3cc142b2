//! Separates a user's edits to a deployed copy from what rendering did to it.

use super::alias::unalias;
use super::hide::reveal;
use super::siblings::restore_links;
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
    for (path, mut node) in store.files(edited)? {
        let original = canonical_files.get(&path).copied();
        let rendered = deployed_files.get(&path).copied();
        // A file that the user has left alone goes back to its canonical form, if it has one.
        if rendered == Some(node) {
            files.extend(original.map(|original| (path, original)));
            continue;
        }
        if let Some(original) = original
            && let Some(rendered) = rendered
        {
            node = restore_links(store, Diff::new(original, rendered), node)?;
        }
        files.insert(path, node);
    }
    let revealed = reveal(store, store.draft_files(files))?;
    unalias(store, revealed, canonical, id)
}
