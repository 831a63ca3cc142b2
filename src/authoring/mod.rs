//! Skills that are written from a repository: their layout, where they came from, and their gates.

pub(crate) mod evidence;
pub(crate) mod gates;
mod prose;
mod provenance;
pub(crate) mod routing;
pub(crate) mod scaffold;

pub(crate) use provenance::Provenance;

use crate::object::{Node, TreeId, TreePath};
use crate::store::Store;
use crate::util::error::Result;

pub(crate) const PROVENANCE: &str = "references/repo-provenance.md";
pub(crate) const ROUTING: &str = "references/repo-routing-metadata.json";
const SUB_SKILLS: &str = "sub-skills";

/// Real pages and metadata have a few kilobytes.
pub(crate) const MAX_PAGE: u64 = 1 << 20;

/// One file of a stored skill, if it has it.
pub(crate) fn stored_file(store: &Store, tree: TreeId, path: &str) -> Result<Option<Vec<u8>>> {
    let mut node = Some(Node::Folder(tree));
    for name in TreePath::parse(path)?.names() {
        let Some(folder) = node.and_then(Node::as_folder) else {
            return Ok(None);
        };
        node = store.tree(folder)?.entries.get(&name).copied();
    }
    node.and_then(Node::as_file)
        .map(|(blob, _)| store.blob(blob))
        .transpose()
}
