//! Shows a planned change to one file without showing any secret.

use super::dotenv::is_environment_file;
use super::file::{File, FileDiff};
use super::values::{Secrets, is_name};
use crate::folder::compare::{FileChange, FileChangeKind, MAX_TEXT, hunks};
use crate::object::TreePath;
use crate::skill::secrets;
use crate::util::diff::Diff;

/// Describes a change for a plan. An environment file shows only its keys, and any other file that
/// holds a secret shows no line.
pub(super) fn preview(
    path: &TreePath,
    diff: &FileDiff,
    privacy: Privacy,
    known: &Secrets,
) -> FileChange {
    let change = match (&diff.before, &diff.after) {
        (None, _) => FileChangeKind::Added,
        (_, None) => FileChangeKind::Deleted,
        (Some(old), Some(new)) if old.bytes == new.bytes => FileChangeKind::Mode,
        _ => FileChangeKind::Changed,
    };
    let shown = diff
        .as_ref()
        .map(|file| shown_text(path, file.as_ref(), privacy));
    let patch = match shown {
        Diff {
            before: Some(old),
            after: Some(new),
        } => Some(known.hide(&hunks(&old, &new))),
        _ => None,
    };
    FileChange {
        path: path.clone(),
        change,
        patch,
    }
}

/// Whether a skill has put a value into a file that may not be shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Privacy {
    Public,
    Private,
}

/// Returns the text that may be shown of one side, or `None` if none may.
fn shown_text(path: &TreePath, file: Option<&File>, privacy: Privacy) -> Option<Vec<u8>> {
    let bytes: &[u8] = file.map_or(&[], |file| &file.bytes);
    if bytes.contains(&0) || bytes.len() as u64 > MAX_TEXT {
        return None;
    }
    if is_environment_file(path) {
        let keys: String = String::from_utf8_lossy(bytes)
            .lines()
            .map(without_value)
            .collect();
        return Some(keys.into_bytes());
    }
    if privacy == Privacy::Private || secrets::holds_credentials(path, bytes) {
        return None;
    }
    // Redact before the diff is cut, since a hunk may show only the middle of a private key.
    Some(secrets::redact_bytes(bytes).into_owned())
}

/// Reduces a line of an environment file to its key. Any other line is hidden, since a comment or a
/// part of a longer value may be a secret too.
fn without_value(line: &str) -> String {
    match line.split_once('=') {
        Some((key, value))
            if is_name(key.trim_start_matches("export ").trim()) && key.len() < 60 =>
        {
            format!("{key}={}\n", if value.trim().is_empty() { "" } else { "…" })
        }
        _ if line.trim().is_empty() => "\n".into(),
        _ => "…\n".into(),
    }
}
