//! Reads the project's environment files around a skill's command, to check what it wrote and to
//! hide their credentials in its output.
//!
//! Shells source such files, so a value that lands there without the right quotes can run as code.
//! The text of a command does not tell where its output goes, so the files are compared before and
//! after it runs.

use std::collections::BTreeMap;
use std::path::Path;

use super::dotenv;
use super::paths::is_dependency_folder;
use super::values::Secrets;
use super::worktree::Worktree;
use crate::folder::is_excluded;
use crate::object::{Name, TreePath};
use crate::skill::secrets;
use crate::util::error::{Error, Result};

/// Checks how one command quotes values. Create it before the command starts, and call
/// [`Self::finish`] once the command has ended, in whatever way.
pub(super) struct QuotingCheck<'a> {
    /// The name of each value that is not safe without quotes, by its text.
    values: &'a BTreeMap<String, String>,
    /// The content of each environment file before the command.
    before: BTreeMap<TreePath, Vec<u8>>,
}

impl<'a> QuotingCheck<'a> {
    /// Returns `None`, and reads no file, if there are no `values`.
    pub(super) fn begin(root: &Path, values: &'a BTreeMap<String, String>) -> Option<Self> {
        if values.is_empty() {
            return None;
        }
        Some(Self {
            values,
            before: read_all(root),
        })
    }

    /// Fails if a new or changed line holds a value without quotes that fit. The error never
    /// repeats the value.
    ///
    /// Each such file is put back as it was. The rollback cannot be left to do that, since it does not
    /// cover new or large ignored files, or what a link leads to.
    pub(super) fn finish(self, root: &Path) -> Result<()> {
        let mut result = Ok(());
        for (path, after) in read_all(root) {
            let Some(name) = self.unquoted_value(&path, &after) else {
                continue;
            };
            match self.before.get(&path) {
                Some(before) => fs_err::write(root.join(&path), before)?,
                None => fs_err::remove_file(root.join(&path))?,
            }
            result = result.and(Err(Error::invalid(
                format!(
                    "its command wrote the value `{name}` into `{path}` without the quotes that \
                     it needs"
                ),
                "have the skill write it with `nc:env-set`",
            )));
        }
        result
    }

    /// Returns the name of a value that the command has left unquoted in the file at `path`.
    fn unquoted_value(&self, path: &TreePath, after: &[u8]) -> Option<&str> {
        let before = String::from_utf8_lossy(self.before.get(path).map_or(&[], Vec::as_slice));
        let after = String::from_utf8_lossy(after);
        for (value, name) in self.values {
            let old_lines = lines_with(&before, value);
            for line in lines_with(&after, value) {
                if !old_lines.contains(&line) && !dotenv::is_quoted_in(line, value) {
                    return Some(name);
                }
            }
        }
        None
    }
}

/// Returns the lines of `text` that contain `value`. Lines that one occurrence spans count as one.
fn lines_with<'t>(text: &'t str, value: &str) -> Vec<&'t str> {
    let mut lines = Vec::new();
    for (at, _) in text.match_indices(value) {
        let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let value_end = at + value.len();
        let end = text[value_end..]
            .find('\n')
            .map_or(text.len(), |length| value_end + length);
        lines.push(&text[start..end]);
    }
    lines
}

/// Reads the environment files beneath `root`, apart from those in version control's folders and in
/// dependency folders. What cannot be read is skipped.
fn read_all(root: &Path) -> BTreeMap<TreePath, Vec<u8>> {
    let mut contents = BTreeMap::new();
    let mut pending = vec![TreePath::default()];
    while let Some(folder) = pending.pop() {
        let Ok(entries) = fs_err::read_dir(root.join(&folder)) else {
            continue;
        };
        for entry in entries.flatten() {
            let Ok(name) = Name::from_os_str(&entry.file_name()) else {
                continue;
            };
            let path = folder.join(&name);
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !is_excluded(&name) && !is_dependency_folder(&entry.path()) {
                    pending.push(path);
                }
            } else if dotenv::is_environment_file(&path)
                && entry.path().is_file()
                && let Ok(bytes) = fs_err::read(entry.path())
            {
                contents.insert(path, bytes);
            }
        }
    }
    contents
}

/// Adds the credentials in the environment files at the project's root to `hidden`, since a failing
/// command may well print them. A file that cannot be read is skipped.
pub(super) fn add_credentials(hidden: &mut Secrets, tree: &Worktree) {
    /// Hiding a shorter value would garble ordinary words.
    const MIN_LENGTH: usize = 6;
    let Ok(entries) = fs_err::read_dir(&*tree.root) else {
        return;
    };
    for entry in entries.flatten() {
        let Ok(path) = TreePath::parse(entry.file_name().as_encoded_bytes()) else {
            continue;
        };
        if !dotenv::is_environment_file(&path) {
            continue;
        }
        let Ok(Some(file)) = tree.read(&path) else {
            continue;
        };
        for line in String::from_utf8_lossy(&file.bytes).lines() {
            let Some((key, text)) = dotenv::assignment(line) else {
                continue;
            };
            let value = dotenv::value_of(text);
            if value.len() >= MIN_LENGTH && secrets::holds_credentials(&path, line.as_bytes()) {
                hidden.0.entry(value.into()).or_insert_with(|| key.into());
            }
        }
    }
}
