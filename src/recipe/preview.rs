//! A planned change to one file, as a person may see it.

use super::capture::is_environment_file;
use super::values::Secrets;
use super::worktree::File;
use crate::folder::compare::{FileChange, FileChangeKind, MAX_TEXT, hunks};
use crate::object::TreePath;
use crate::skill::secrets;

/// An environment file shows only its keys, and any other file that holds a secret shows no line.
pub(crate) fn preview(
    path: &TreePath,
    [before, after]: &[Option<File>; 2],
    is_private: bool,
    known: &Secrets,
) -> FileChange {
    let change = match (before, after) {
        (None, _) => FileChangeKind::Added,
        (_, None) => FileChangeKind::Deleted,
        (Some(old), Some(new)) if old.bytes == new.bytes => FileChangeKind::Mode,
        _ => FileChangeKind::Changed,
    };
    let shown = |file: &Option<File>| match file.as_ref().map_or(&[][..], |file| &file.bytes) {
        bytes if bytes.contains(&0) || bytes.len() as u64 > MAX_TEXT => None,
        bytes if is_environment_file(path) => Some(
            String::from_utf8_lossy(bytes)
                .lines()
                .map(without_value)
                .collect::<String>()
                .into_bytes(),
        ),
        bytes if is_private || secrets::holds_credentials(path, bytes) => None,
        // Before the diff is cut, since a hunk may show only the middle of a private key.
        bytes => Some(secrets::redact_bytes(bytes).into_owned()),
    };
    let patch = shown(before).zip(shown(after)).map(|(old, new)| known.hide(&hunks(&old, &new)));
    FileChange { path: path.clone(), change, patch }
}

/// A comment or a part of a longer value may be a secret too.
fn without_value(line: &str) -> String {
    match line.split_once('=') {
        Some((key, value))
            if super::values::is_name(key.trim_start_matches("export ").trim())
                && key.len() < 60 =>
        {
            format!("{key}={}\n", if value.trim().is_empty() { "" } else { "…" })
        }
        _ if line.trim().is_empty() => "\n".into(),
        _ => "…\n".into(),
    }
}
