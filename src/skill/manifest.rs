//! Finds a skill's manifest, which is its `SKILL.md`, and reads single keys from it.

use serde_json::Value;

use super::fields::Fields;
use super::{Frontmatter, secrets};
use crate::object::{BlobId, Name, Tree, TreeId};
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;

pub(crate) const MANIFEST: &str = "SKILL.md";

/// Whether `name` is `SKILL.md` in any letter case.
pub(crate) fn is_manifest(name: &Name) -> bool {
    name.as_bytes().eq_ignore_ascii_case(MANIFEST.as_bytes())
}

/// Returns the name and the blob of a stored skill's `SKILL.md`, in whatever letter case it has.
pub(crate) fn manifest_of(tree: &Tree) -> Option<(&Name, BlobId)> {
    for (name, node) in &tree.entries {
        if is_manifest(name)
            && let Some((blob, _)) = node.as_file()
        {
            return Some((name, blob));
        }
    }
    None
}

/// Reads a stored skill's `SKILL.md`. The result is empty if the skill has none.
pub(crate) fn manifest_bytes(store: &Store, tree: TreeId) -> Result<Vec<u8>> {
    match manifest_of(&store.tree(tree)?) {
        Some((_, blob)) => store.blob(blob),
        None => Ok(Vec::new()),
    }
}

/// Returns the `metadata` in the frontmatter of `manifest`, or null if there is none.
pub(crate) fn metadata(manifest: &[u8]) -> Value {
    let text = Text::decode(manifest);
    Fields::new(&text.text, Frontmatter::parse(&text).span)
        .get("metadata")
        .unwrap_or_default()
}

/// Returns the value of `key` in the frontmatter of `manifest`, if it is a string.
pub(crate) fn field_text(manifest: &str, key: &str) -> Option<String> {
    let text = Text::decode(manifest.as_bytes());
    Fields::new(&text.text, Frontmatter::parse(&text).span).text(key)
}

/// Returns the description of a stored skill with its secrets masked, or an empty string.
pub(crate) fn description(store: &Store, tree: TreeId) -> Result<String> {
    let bytes = manifest_bytes(store, tree)?;
    let description = Frontmatter::parse(&Text::decode(&bytes))
        .description
        .unwrap_or_default();
    Ok(secrets::redact(&description).into_owned())
}
