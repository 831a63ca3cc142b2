//! The values that a skill asks for, and filling them in.

use std::collections::BTreeMap;
use std::ops::Range;

use super::capture::is_environment_file;
use super::dotenv;
use super::worktree::Worktree;
use crate::object::TreePath;
use crate::skill::secrets;

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Returns the length and the name of the `{{name}}` that `text` starts with, if it does.
pub(super) fn reference_at_start(text: &str) -> Option<(usize, &str)> {
    let inner = text.strip_prefix("{{")?.trim_start_matches(' ');
    let name_length = inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
    let (name, after_name) = inner.split_at(name_length);
    let rest = after_name.trim_start_matches(' ').strip_prefix("}}")?;
    is_name(name).then_some((text.len() - rest.len(), name))
}

/// Returns each `{{name}}` in `text`, with its place.
pub(super) fn references(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices('{').filter_map(|(start, _)| {
        let (length, name) = reference_at_start(&text[start..])?;
        Some((start..start + length, name))
    })
}

/// One skill's values so far.
#[derive(Default)]
pub(super) struct Values {
    pub(super) known: BTreeMap<String, String>,
    /// The names of those that no record may hold: secrets, and what commands have printed.
    pub(super) private: Vec<String>,
}

impl Values {
    /// `text` with its values. The error is the name of one that is not known.
    pub(super) fn fill(&self, text: &str) -> Result<String, String> {
        let (mut filled, mut done) = (String::new(), 0);
        for (span, name) in references(text) {
            filled.extend([&text[done..span.start], self.known.get(name).ok_or(name)?]);
            done = span.end;
        }
        Ok(filled + &text[done..])
    }

    /// Like [`Self::fill`], for a person to read: a secret or unknown value keeps its name.
    pub(super) fn show(&self, text: &str, secrets: &Secrets) -> String {
        let filled = references(text).fold(text.to_owned(), |filled, (span, name)| {
            self.known
                .get(name)
                .map_or_else(|| filled.clone(), |value| filled.replace(&text[span], value))
        });
        secrets.hide(&filled)
    }

    pub(super) fn is_private(&self, text: &str) -> bool {
        references(text).any(|(_, name)| self.private.iter().any(|private| private == name))
    }
}

/// Secret values by their text, with their names.
#[derive(Clone, Default)]
pub(crate) struct Secrets(pub(super) BTreeMap<String, String>);

impl Secrets {
    /// Adds the credentials in the environment files at the project's root, which a failing
    /// command may well print. A file that cannot be read is passed over.
    pub(super) fn add_environment_files(&mut self, tree: &Worktree) {
        /// Hiding a shorter value would garble ordinary words.
        const MIN_LENGTH: usize = 6;
        for entry in fs_err::read_dir(&*tree.root).into_iter().flatten().flatten() {
            let Ok(path) = TreePath::parse(entry.file_name().as_encoded_bytes()) else { continue };
            if !is_environment_file(&path) {
                continue;
            }
            let Ok(Some(file)) = tree.read(&path) else { continue };
            for line in String::from_utf8_lossy(&file.bytes).lines() {
                if let Some((key, text)) = dotenv::assignment(line)
                    && dotenv::value_of(text).len() >= MIN_LENGTH
                    && secrets::holds_credentials(&path, line.as_bytes())
                {
                    self.0.entry(dotenv::value_of(text).into()).or_insert_with(|| key.into());
                }
            }
        }
    }

    /// Replaces each known secret in `text` with its name, and masks any other credential.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut known: Vec<_> = self.0.iter().collect();
        // The longer go first, since one may hold another.
        known.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        let mut text = text.to_owned();
        for (value, name) in known {
            text = text.replace(value, &format!("{{{{{name}}}}}"));
        }
        secrets::redact(&text).into_owned()
    }
}
