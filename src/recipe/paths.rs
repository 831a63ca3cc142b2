//! Checks and compares paths within a project.

use std::collections::BTreeSet;
use std::path::Path;

use crate::folder::{is_excluded, local};
use crate::object::TreePath;
use crate::project::{FILE, LOCK};
use crate::util::error::{Error, ErrorKind, Result};

/// Parses a path that a skill names. Fails if it leaves the project, or belongs to version control
/// or to skillstow.
pub(super) fn project_path(typed: &str) -> Result<TreePath> {
    let outside = |why: &str| {
        Error::new(
            ErrorKind::OutsideProject,
            format!("`{typed}` {why}"),
            "a skill changes only the project's own files; use a relative path without `..`",
        )
    };
    let is_rooted =
        typed.starts_with(['/', '~']) || typed.contains('\\') || typed.get(1..3) == Some(":/");
    let path = match TreePath::parse(typed) {
        Ok(path) if !is_rooted && !path.is_root() => path,
        _ => return Err(outside("is outside the project")),
    };
    let is_ours = [FILE, LOCK]
        .iter()
        .any(|name| path.as_bytes().eq_ignore_ascii_case(name.as_bytes()));
    if is_ours || path.names().any(|name| is_excluded(&name)) {
        return Err(outside("belongs to version control or to skillstow"));
    }
    Ok(path)
}

/// Returns the folders above `path`, outermost first, without the root.
pub(super) fn ancestors(path: &TreePath) -> impl Iterator<Item = TreePath> {
    let above = path.names().take(path.names().count().saturating_sub(1));
    above.scan(TreePath::default(), |folder, name| {
        *folder = folder.join(&name);
        Some(folder.clone())
    })
}

/// Whether `path` is one of `roots`, or is beneath one.
pub(super) fn is_within(roots: &BTreeSet<TreePath>, path: &TreePath) -> bool {
    roots.contains(path) || ancestors(path).any(|above| roots.contains(&above))
}

/// Whether a package manager installs into `folder`. Such a folder does not stay small.
pub(super) fn is_dependency_folder(folder: &Path) -> bool {
    let Ok(entries) = fs_err::read_dir(folder) else {
        return false;
    };
    let names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
    let own_name = folder.file_name().unwrap_or_default();
    local::is_dependency_folder(
        own_name.as_encoded_bytes(),
        names.iter().map(|name| name.as_encoded_bytes()),
    )
}
