//! Parses the values that a provenance file holds.

use crate::git::GitRef;
use crate::object::TreePath;

/// Parses a commit's id, which may be abbreviated.
pub(super) fn commit_id(text: &str) -> Option<GitRef> {
    let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_hex || !(7..=64).contains(&text.len()) {
        return None;
    }
    text.to_ascii_lowercase().parse().ok()
}

/// Parses a path from a repository's root. Returns `None` if it leads out of the repository.
pub(super) fn repository_path(text: &str) -> Option<TreePath> {
    let is_absolute = text.starts_with('/') || text.starts_with("~/") || text.contains(":\\");
    if is_absolute {
        return None;
    }
    TreePath::parse(text).ok()
}
