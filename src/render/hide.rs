//! Keeping a skill out of an agent's listing, in a way that can be undone from the files alone.

use super::files::{folder_of_manifest, text_of, with_text};
use super::hide_yaml::{with_flag, with_policy, without_edit};
use crate::object::{Name, Node, TreeId, TreePath};
use crate::skill::links;
use crate::store::{Files, Store};
use crate::util::error::Result;

/// The file in a skill from which Codex reads whether to list it.
pub(super) const POLICY_FILE: &str = "agents/openai.yaml";
/// What a `SKILL.md` is called where agents must not find it.
pub(crate) const UNLISTED: &str = "SKILL.routed.md";

/// Where a skill is marked as hidden.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HideIn {
    Frontmatter,
    /// Codex reads a policy file in place of the frontmatter's flag.
    FrontmatterAndCodexPolicy,
}

/// Which links to a `SKILL.md` follow its renaming.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relink {
    WithinSkill,
    /// The skills beside this one are renamed too.
    ToSiblingsToo,
}

/// Returns the tree with every skill in it hidden. The inner error is a file that cannot be edited
/// safely.
pub(crate) fn hide(store: &Store, tree: TreeId, place: HideIn) -> Result<Result<TreeId, TreePath>> {
    hide_where(store, tree, place, |_| true)
}

/// Like [`hide`], but hides only the skill at the root. This is for a router, whose own frontmatter
/// is sound while that of the skills in it may not be.
pub(crate) fn hide_root(store: &Store, tree: TreeId, place: HideIn) -> Result<TreeId> {
    Ok(hide_where(store, tree, place, TreePath::is_root)?.unwrap_or(tree))
}

/// Hides the skills in `tree` whose folders `should_hide` accepts.
fn hide_where(
    store: &Store,
    tree: TreeId,
    place: HideIn,
    should_hide: fn(&TreePath) -> bool,
) -> Result<Result<TreeId, TreePath>> {
    let mut files = store.files(tree)?;
    let mut manifests = Vec::new();
    for (path, node) in &files {
        if let Some(folder) = folder_of_manifest(path)
            && should_hide(&folder)
        {
            manifests.push((folder, path.clone(), *node));
        }
    }
    for (folder, path, node) in manifests {
        let Some(text) = text_of(store, node)?.and_then(|text| with_flag(&text)) else {
            return Ok(Err(path));
        };
        files.insert(path, with_text(store, node, &text));
        if place == HideIn::FrontmatterAndCodexPolicy {
            let path = folder.join_path(&TreePath::parse(POLICY_FILE)?);
            let Some(policy) = hiding_policy(store, &files, &path)? else {
                return Ok(Err(path));
            };
            files.insert(path, policy);
        }
    }
    Ok(Ok(store.draft_files(files)))
}

/// Returns the policy file to put at `path`: the one among `files` with an edit, or a new one.
/// Returns `None` if it cannot be edited safely, or if another file or a folder is in the way.
fn hiding_policy(store: &Store, files: &Files, path: &TreePath) -> Result<Option<Node>> {
    let node = match files.get(path) {
        Some(node) => *node,
        None => store.draft_file(b""),
    };
    let Some(text) = text_of(store, node)? else {
        return Ok(None);
    };
    let is_in_the_way =
        |other: &TreePath| other != path && (other.contains(path) || path.contains(other));
    if files.keys().any(is_in_the_way) {
        return Ok(None);
    }
    Ok(with_policy(&text).map(|text| with_text(store, node, &text)))
}

/// Undoes [`hide`]. Any other edits stay.
pub(crate) fn reveal(store: &Store, tree: TreeId) -> Result<TreeId> {
    let mut files = Files::new();
    for (path, mut node) in store.files(tree)? {
        let is_policy = path.as_ref().ends_with(POLICY_FILE);
        if (is_policy || folder_of_manifest(&path).is_some())
            && let Some(text) = text_of(store, node)?
            && let Some(revealed) = without_edit(&text)
        {
            // A policy file with nothing else in it was created by `hide`.
            if is_policy && revealed.is_empty() {
                continue;
            }
            node = with_text(store, node, &revealed);
        }
        files.insert(path, node);
    }
    Ok(store.draft_files(files))
}

/// Returns the tree with each `SKILL.md` renamed to [`UNLISTED`], and the links to those files
/// changed to match.
pub(crate) fn unlist(store: &Store, tree: TreeId, relink: Relink) -> Result<TreeId> {
    let before = store.files(tree)?;
    let unlisted_name = Name::new(UNLISTED)?;
    let mut files = Files::new();
    for (path, node) in &before {
        let mut node = *node;
        if path.as_bytes().ends_with(b".md")
            && let Some(text) = text_of(store, node)?
            && text.contains("SKILL.md")
        {
            let relinked = links::rewrite(path, &text, |link| {
                let folder = link.path.strip_suffix("SKILL.md")?;
                let is_renamed = match &link.inside {
                    Some(target) => before.contains_key(target),
                    None => relink == Relink::ToSiblingsToo && link.path.starts_with("../"),
                };
                is_renamed.then(|| format!("{folder}{UNLISTED}{}", link.suffix))
            });
            node = with_text(store, node, &relinked);
        }
        let path = match folder_of_manifest(path) {
            Some(folder) => folder.join(&unlisted_name),
            None => path.clone(),
        };
        files.insert(path, node);
    }
    Ok(store.draft_files(files))
}
