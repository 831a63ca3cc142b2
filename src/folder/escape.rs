//! Keeping a skill's own git files from acting on the repository that it is committed to.
//!
//! A name that begins `.git`, after any number of `%`, gets one more `%`.

use crate::object::{Name, Node, Tree};
use crate::store::{MAX_DEPTH, Store};
use crate::util::error::{Error, Result};

/// The git files of a folder whose bytes must come back from any clone as they went in.
pub(crate) const GIT_RULES: [(&str, &str); 2] = [
    (".gitattributes", "* -text -filter -ident !working-tree-encoding\n"),
    (
        ".gitignore",
        "# Nothing here is ignored, whatever is elsewhere.\n!*\n/.skillstow/\n__pycache__/\n.DS_Store\n",
    ),
];

pub(crate) fn escape(store: &Store, node: Node) -> Result<Node> {
    rename(store, node, 0, &|name| is_special(name).then(|| [b"%", name].concat()))
}

pub(crate) fn unescape(store: &Store, node: Node) -> Result<Node> {
    rename(store, node, 0, &|name| {
        name.strip_prefix(b"%").filter(|rest| is_special(rest)).map(Vec::from)
    })
}

fn is_special(name: &[u8]) -> bool {
    let marks = name.iter().take_while(|byte| **byte == b'%').count();
    name.get(marks..marks + 4).is_some_and(|start| start.eq_ignore_ascii_case(b".git"))
}

fn rename(
    store: &Store,
    node: Node,
    depth: usize,
    new_name: &dyn Fn(&[u8]) -> Option<Vec<u8>>,
) -> Result<Node> {
    let Some(id) = node.as_folder().filter(|_| depth < MAX_DEPTH) else { return Ok(node) };
    let before = store.tree(id)?;
    let mut after = Tree::default();
    for (name, child) in &before.entries {
        let name = new_name(name.as_bytes()).map_or_else(|| Ok(name.clone()), Name::new)?;
        if after.entries.insert(name.clone(), rename(store, *child, depth + 1, new_name)?).is_some()
        {
            return Err(Error::invalid(
                format!("a folder has both `{name}` and `%{name}`"),
                format!("keep only `%{name}`, which stands for `{name}`"),
            ));
        }
    }
    Ok(if after == before { node } else { Node::Folder(store.draft_tree(&after)) })
}
