//! Applies to a version of a skill what installing does to it, so that this is not taken for its
//! user's edits.

use std::collections::BTreeMap;

use super::copy::AdoptedCopy;
use super::rewrites::{MAX_LINK_LENGTH, undo_rewrites};
use crate::git::GitId;
use crate::object::{Node, TreeId, TreePath};
use crate::skill::secrets;
use crate::source::hub_skill::{is_clawhub_record, is_generated};
use crate::source::importers::Installer;
use crate::store::{Files, Store};
use crate::util::error::Result;

/// Returns `original` with those differences of the copy that come from installing it, from
/// checking it out on another system, or from adopting it. What an installer rewrites is undone in
/// the copy instead.
///
/// `links` are the symbolic links that git has in that version, with the ids of their texts.
pub(super) fn as_installed(
    store: &Store,
    original: TreeId,
    links: &BTreeMap<TreePath, GitId>,
    adopted: &AdoptedCopy<'_>,
) -> Result<TreeId> {
    let AdoptedCopy { copy, tool, .. } = *adopted;
    let copied = store.files(undo_rewrites(store, tool, original, copy)?)?;
    let mut installed = Files::new();
    for (path, node) in store.files(original)? {
        match copied.get(&path) {
            // This tool does not install such files.
            None if tool == Some(Installer::Skills) && path.as_ref().ends_with("metadata.json") => {
            }
            // Adopting left it out as local. A skill that had no origin then has no list of those.
            None if adopted.is_left_out(&path) || secrets::is_credentials_file(&path) => {}
            Some(&copied) if copied != node => {
                installed.insert(path, file_as_installed(store, node, copied)?);
            }
            _ => {
                installed.insert(path, node);
            }
        }
    }
    if tool == Some(Installer::GhSkill) {
        // gh writes each link as a plain file that holds the link's text.
        for (path, text_id) in links {
            if let Some(node) = copied.get(path)
                && let Some((blob, size)) = node.as_file()
                && size <= MAX_LINK_LENGTH
                && GitId::of_blob(text_id.format(), &store.blob(blob)?) == *text_id
            {
                installed.retain(|file, _| !path.contains(file));
                installed.insert(path.clone(), *node);
            }
        }
    }
    let is_from_clawhub = copied.keys().any(is_clawhub_record);
    for (path, node) in copied {
        // skillshare and ClawHub add these files.
        if path.as_bytes() == b".skillshare-meta.json" || is_clawhub_record(&path) {
            installed.insert(path, node);
        } else if is_from_clawhub && is_generated(&path) {
            installed.entry(path).or_insert(node);
        }
    }
    Ok(store.draft_files(installed))
}

/// Returns the file `original` with the line ends and the lost execute bit of its `copy`.
fn file_as_installed(store: &Store, original: Node, copy: Node) -> Result<Node> {
    let Some((original_blob, _)) = original.as_file() else {
        return Ok(original);
    };
    let Some((copy_blob, _)) = copy.as_file() else {
        return Ok(original);
    };
    let mut bytes = store.blob(original_blob)?;
    let copied = store.blob(copy_blob)?;
    if let Ok(text) = str::from_utf8(&bytes)
        && let Ok(copied) = str::from_utf8(&copied)
        && !text.contains('\r')
        && copied.contains("\r\n")
        && !copied.replace("\r\n", "").contains('\n')
    {
        // Git for Windows checks text out so.
        bytes = text.replace('\n', "\r\n").into_bytes();
    }
    // Tools that download file by file lose the execute bit. Setting it is an edit.
    let is_executable = original.is_executable() && copy.is_executable();
    Ok(Node::file(
        store.draft_blob(&bytes),
        bytes.len() as u64,
        is_executable,
    ))
}
