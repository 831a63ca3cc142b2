//! Finds the `{{name}}` references in a skill's text, fills them in, and hides secret values.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::skill::secrets;
use crate::util::error::Result;

/// Whether `text` can name a value or an environment variable.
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

/// The values that one skill has been given or has captured so far.
#[derive(Default)]
pub(super) struct Values {
    pub(super) known: BTreeMap<String, String>,
    /// The names of the values that no record may hold: secrets, and the output of commands.
    pub(super) private: Vec<String>,
}

impl Values {
    /// Replaces each `{{name}}` in `text` with its value. The error is the name of a value that is
    /// not known.
    pub(super) fn fill(&self, text: &str) -> Result<String, String> {
        let mut filled = String::new();
        let mut copied = 0;
        for (span, name) in references(text) {
            filled.push_str(&text[copied..span.start]);
            filled.push_str(self.known.get(name).ok_or(name)?);
            copied = span.end;
        }
        Ok(filled + &text[copied..])
    }

    /// Like [`Self::fill`], for a person to read: a secret or unknown value keeps its name.
    pub(super) fn show(&self, text: &str, secrets: &Secrets) -> String {
        let mut filled = text.to_owned();
        for (span, name) in references(text) {
            if let Some(value) = self.known.get(name) {
                filled = filled.replace(&text[span], value);
            }
        }
        secrets.hide(&filled)
    }

    /// Whether `text` refers to a private value.
    pub(super) fn is_private(&self, text: &str) -> bool {
        references(text).any(|(_, name)| self.private.iter().any(|private| private == name))
    }
}

/// Maps the text of each secret value to its name.
#[derive(Clone, Default)]
pub(crate) struct Secrets(pub(super) BTreeMap<String, String>);

impl Secrets {
    /// Replaces each known secret in `text` with its name, and masks any other credential.
    pub(super) fn hide(&self, text: &str) -> String {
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
