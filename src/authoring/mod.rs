//! Skills that are written from a repository: their layout, their provenance, and their lint rules.

pub(crate) mod evidence;
mod fields;
pub(crate) mod gates;
mod prose;
mod provenance;
mod reachable;
pub(crate) mod routing;
pub(crate) mod scaffold;

pub(crate) use provenance::Provenance;

use crate::object::{Node, TreeId, TreePath};
use crate::store::Store;
use crate::util::error::Result;

pub(crate) const PROVENANCE: &str = "references/repo-provenance.md";
pub(crate) const ROUTING: &str = "references/repo-routing-metadata.json";
const SUB_SKILLS: &str = "sub-skills";

/// The size of the largest page or metadata file that is parsed. Real ones have a few kilobytes.
pub(crate) const MAX_PAGE: u64 = 1 << 20;

/// Reads the file at `path` of a stored skill. Returns `None` if there is no such file.
pub(crate) fn stored_file(store: &Store, tree: TreeId, path: &str) -> Result<Option<Vec<u8>>> {
    let mut node = Some(Node::Folder(tree));
    for name in TreePath::parse(path)?.names() {
        let Some(folder) = node.and_then(Node::as_folder) else {
            return Ok(None);
        };
        node = store.tree(folder)?.entries.get(&name).copied();
    }
    match node.and_then(Node::as_file) {
        Some((blob, _)) => Ok(Some(store.blob(blob)?)),
        None => Ok(None),
    }
}
