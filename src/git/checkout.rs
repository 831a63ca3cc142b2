//! Asks git about a work tree of the user's, without changing it.

use std::path::Path;

use super::command::Git;

/// Runs git in `folder`, and returns its output. Returns `None` if git is missing or fails.
pub(crate) fn read_in(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    Git::in_work_tree(folder).run(arguments, b"").ok()
}

/// Like [`read_in`], for output that is text.
pub(crate) fn read_text_in(folder: &Path, arguments: &[&str]) -> Option<String> {
    String::from_utf8(read_in(folder, arguments)?).ok()
}

impl Git {
    /// Finds the repository that `folder` is in. Also returns the folder's path in the repository,
    /// which ends in a slash unless it is empty.
    pub(crate) fn around(folder: &Path) -> Option<(Self, String)> {
        let text = read_text_in(
            folder,
            &["rev-parse", "--absolute-git-dir", "--show-prefix"],
        )?;
        let (git_dir, prefix) = text.split_once('\n')?;
        Some((
            Self::at_git_dir(git_dir),
            prefix.trim_end_matches('\n').into(),
        ))
    }

    /// Whether `folder` is in a repository that would leave it out of commits.
    pub(crate) fn ignores(folder: &Path) -> bool {
        read_in(folder, &["check-ignore", "--quiet", "."]).is_some()
    }

    /// Returns the common ancestor's text of the file `name` in `folder`, if it has a conflict.
    pub(crate) fn merge_base_of(folder: &Path, name: &str) -> Option<String> {
        read_text_in(folder, &["cat-file", "blob", &format!(":1:./{name}")])
    }
}
