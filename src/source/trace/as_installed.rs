//! What installing does to a skill, which must not be taken for its user's edits.

use std::collections::BTreeMap;

use super::Sought;
use super::rewrites::{MAX_LINK_LENGTH, without_rewrites};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::secrets;
use crate::source::recorded::GitId;
use crate::store::{Files, Store};
use crate::util::error::Result;

/// Returns `original` with those differences of the copy that come from installing it, from checking it
/// out on another system, or from adopting it. What an installer rewrites is undone in the copy instead.
///
/// `links` are the symbolic links that git has in that version, with the ids of their texts.
pub(super) fn as_installed(
    store: &Store,
    original: TreeId,
    links: &BTreeMap<TreePath, GitId>,
    sought: &Sought<'_>,
) -> Result<TreeId> {
    let Sought { copy, tool, left_out, .. } = *sought;
    let copied = store.files(without_rewrites(store, tool, original, copy)?)?;
    let mut installed = Files::new();
    for (path, node) in store.files(original)? {
        match copied.get(&path) {
            None if tool == Some("skills") && path.as_ref().ends_with("metadata.json") => {}
            // Adopting left it out as local. A skill that had no origin then has no list of those.
            None if left_out.iter().any(|local| local.contains(&path))
                || secrets::is_credentials_file(&path) => {}
            Some(&copied) if copied != node => {
                installed.insert(path, file_as_installed(store, node, copied)?);
            }
            _ => {
                installed.insert(path, node);
            }
        }
    }
    if tool == Some("gh skill") {
        // It writes each link as a plain file that holds the link's text.
        for (path, text_id) in links {
            if let Some(node) = copied.get(path)
                && let Some((blob, size)) = node.as_file()
                && size <= MAX_LINK_LENGTH
                && GitId::of_blob(&store.blob(blob)?) == *text_id
            {
                installed.retain(|file, _| !path.contains(file));
                installed.insert(path.clone(), *node);
            }
        }
    }
    for (path, node) in copied {
        if path.as_bytes() == b".skillshare-meta.json" {
            installed.insert(path, node);
        }
    }
    Ok(store.draft_files(installed))
}

fn file_as_installed(store: &Store, original: Node, copy: Node) -> Result<Node> {
    let (Some((original_blob, _)), Some((copy_blob, _))) = (original.as_file(), copy.as_file())
    else {
        return Ok(original);
    };
    let mut bytes = store.blob(original_blob)?;
    let copied = store.blob(copy_blob)?;
    if let (Ok(text), Ok(copied)) = (str::from_utf8(&bytes), str::from_utf8(&copied))
        && !text.contains('\r')
        && copied.contains("\r\n")
        && !copied.replace("\r\n", "").contains('\n')
    {
        // Git for Windows checks text out so.
        bytes = text.replace('\n', "\r\n").into_bytes();
    }
    // Tools that download file by file lose the execute bit. Setting it is an edit.
    let is_executable = original.is_executable() && copy.is_executable();
    Ok(Node::file(store.draft_blob(&bytes), bytes.len() as u64, is_executable))
}
