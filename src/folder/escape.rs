//! Renames a skill's own git files, so that they do not act on the repository it is committed to.
//!
//! A name that begins `.git`, after any number of `%`, gets one more `%`.

use crate::object::{Name, Node, Tree};
use crate::store::{MAX_DEPTH, Store};
use crate::util::error::{Error, Result};

/// The names and texts of the git files for a folder whose bytes must come back from any clone as
/// they went in.
pub(crate) const GIT_RULES: [(&str, &str); 2] = [
    (
        ".gitattributes",
        "* -text -filter -ident !working-tree-encoding\n",
    ),
    (
        ".gitignore",
        "# Nothing here is ignored, whatever is elsewhere.\n!*\n\
         /.skillstow/\n__pycache__/\n.DS_Store\n",
    ),
];

/// Returns `node` with its git files renamed, at any depth.
pub(crate) fn escape(store: &Store, node: Node) -> Result<Node> {
    rename(store, node, 0, &|name| {
        needs_escape(name).then(|| [b"%", name].concat())
    })
}

/// Undoes [`escape`].
pub(crate) fn unescape(store: &Store, node: Node) -> Result<Node> {
    rename(store, node, 0, &|name| {
        name.strip_prefix(b"%")
            .filter(|rest| needs_escape(rest))
            .map(Vec::from)
    })
}

fn needs_escape(name: &[u8]) -> bool {
    let prefix_length = name.iter().take_while(|byte| **byte == b'%').count();
    name.get(prefix_length..prefix_length + 4)
        .is_some_and(|start| start.eq_ignore_ascii_case(b".git"))
}

/// Renames each entry beneath `node` for which `new_name` returns a name.
fn rename(
    store: &Store,
    node: Node,
    depth: usize,
    new_name: &dyn Fn(&[u8]) -> Option<Vec<u8>>,
) -> Result<Node> {
    let Node::Folder(id) = node else {
        return Ok(node);
    };
    if depth >= MAX_DEPTH {
        return Ok(node);
    }
    let before = store.tree(id)?;
    let mut after = Tree::default();
    for (name, child) in &before.entries {
        let name = match new_name(name.as_bytes()) {
            Some(renamed) => Name::new(renamed)?,
            None => name.clone(),
        };
        let child = rename(store, *child, depth + 1, new_name)?;
        if after.entries.insert(name.clone(), child).is_some() {
            return Err(Error::invalid(
                format!("a folder has both `{name}` and `%{name}`"),
                format!("keep only `%{name}`, which stands for `{name}`"),
            ));
        }
    }
    Ok(if after == before {
        node
    } else {
        Node::Folder(store.draft_tree(&after))
    })
}
