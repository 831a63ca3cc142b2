//! Describes one thing that a skill did to one file, and takes it back even after others have
//! edited that file too.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{Document, Format};
use super::file::{File, is_as_recorded};
use super::lines::{Digest, Lines, occurrences};
use crate::curate::overlay::text::merge_text;
use crate::object::Node;
use crate::store::Store;
use crate::util::diff::Diff;
use crate::util::error::Result;
use crate::util::merge3::Merge3;

/// One recorded edit of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edit {
    /// The edit in words, with no value filled in. It also tells one skill's edits of a file apart.
    pub(super) what: String,
    #[serde(flatten)]
    pub(super) change: Change,
    /// Whether the edit holds a value that is not recorded, so that it cannot be made again.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) private: bool,
}

/// What an edit changed, in enough detail to find it again and take it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Change {
    /// A whole file was written or deleted. Both sides are in the store, and `mode` is that of
    /// `before`.
    File {
        before: Option<Node>,
        mode: Option<u32>,
        after: Option<Node>,
    },
    /// Like `File`, but done by one of the skill's commands. It is not an integration point.
    Command {
        before: Option<Node>,
        mode: Option<u32>,
        after: Option<Node>,
    },
    Lines(LineChange),
    /// A value was set at `keys` in a JSON or TOML file. `old` is the stored file that has the
    /// value which it replaced. `kept` is how many of `keys` led to a table that was empty already,
    /// and so stays.
    Value {
        format: Format,
        keys: Vec<String>,
        value: Digest,
        old: Option<Node>,
        kept: Option<usize>,
    },
    /// An element was added to the list at `keys`. `key` is the field that identifies it, with the
    /// digest of that field's value.
    Element {
        format: Format,
        keys: Vec<String>,
        value: Digest,
        key: Option<(String, Digest)>,
        kept: Option<usize>,
    },
}

/// Lines that were added in place of others, which may be none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineChange {
    pub(super) added: Vec<Digest>,
    pub(super) removed: Vec<String>,
    /// The nearest line above that no skill had added. It is `None` at the start of the file.
    pub(super) above: Option<Digest>,
    /// The nearest such line below. It is `None` at the end of the file.
    pub(super) below: Option<Digest>,
    /// The key that the line sets, if it is in an environment file.
    pub(super) variable: Option<String>,
}

/// The result of trying to take an edit back.
pub(super) enum UndoResult {
    /// The edit was there, and `file` is the file without it. `is_empty` says that nothing but
    /// white space or brackets is left.
    To { file: Option<File>, is_empty: bool },
    /// Someone has taken the edit out already.
    Gone,
    /// Someone has changed the edited part, so it cannot be taken back.
    Edited,
}

pub(super) fn digest_of(value: &Value) -> Digest {
    Digest::of(value.to_string())
}

impl Change {
    /// Whether both changes put the same thing there, whatever each found before.
    pub(super) fn is_equivalent(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { after, .. }, Self::File { after: theirs, .. }) => after == theirs,
            (Self::Lines(own), Self::Lines(theirs)) => {
                own.added == theirs.added
                    && (!own.added.is_empty() || own.removed == theirs.removed)
            }
            (
                Self::Value { keys, value, .. },
                Self::Value {
                    keys: their_keys,
                    value: theirs,
                    ..
                },
            )
            | (
                Self::Element { keys, value, .. },
                Self::Element {
                    keys: their_keys,
                    value: theirs,
                    ..
                },
            ) => (keys, value) == (their_keys, theirs),
            _ => false,
        }
    }

    /// Whether the change replaced a file or a value that was there before.
    pub(super) fn replaces(&self) -> bool {
        matches!(
            self,
            Self::File {
                before: Some(_),
                ..
            } | Self::Value { old: Some(_), .. }
        )
    }

    /// Returns the stored files that the change refers to.
    pub(super) fn stored(&self) -> Vec<Node> {
        match self {
            Self::File { before, after, .. } | Self::Command { before, after, .. } => {
                before.iter().chain(after).copied().collect()
            }
            Self::Value { old: Some(old), .. } => vec![*old],
            _ => Vec::new(),
        }
    }

    /// Whether the change sets a key of an environment file.
    pub(super) fn sets_variable(&self) -> bool {
        matches!(self, Self::Lines(lines) if lines.variable.is_some())
    }

    /// Computes the file `now` without this change. `skills_lines` are the lines that any skill has
    /// added to the file.
    pub(super) fn undo(
        &self,
        store: &Store,
        now: Option<&File>,
        skills_lines: &[Digest],
    ) -> Result<UndoResult> {
        match (self, now) {
            (
                Self::File {
                    before,
                    mode,
                    after,
                }
                | Self::Command {
                    before,
                    mode,
                    after,
                },
                _,
            ) => undo_file(store, Diff::new(*before, *after), *mode, now),
            (_, None) => Ok(UndoResult::Gone),
            (_, Some(File { mode: None, .. })) => Ok(UndoResult::Edited),
            (Self::Lines(change), Some(now)) => Ok(change.undo(now, skills_lines)),
            (
                Self::Value {
                    format,
                    keys,
                    value,
                    old,
                    kept,
                },
                Some(now),
            ) => {
                let Ok(document) = Document::read(*format, &now.bytes) else {
                    return Ok(UndoResult::Edited);
                };
                let old_file = File::stored_if_any(store, *old, None)?;
                let old =
                    old_file.and_then(|file| Document::read(*format, &file.bytes).ok()?.get(keys));
                Ok(undo_value(now, document, keys, value, old, *kept))
            }
            (
                Self::Element {
                    format,
                    keys,
                    value,
                    key,
                    kept,
                },
                Some(now),
            ) => {
                let Ok(document) = Document::read(*format, &now.bytes) else {
                    return Ok(UndoResult::Edited);
                };
                Ok(undo_element(
                    now,
                    document,
                    keys,
                    value,
                    key.as_ref(),
                    *kept,
                ))
            }
        }
    }
}

/// Takes back the replacement of a whole file. Later edits of a text file are merged in.
fn undo_file(
    store: &Store,
    change: Diff<Option<Node>>,
    mode: Option<u32>,
    now: Option<&File>,
) -> Result<UndoResult> {
    if is_as_recorded(now, change.before) {
        return Ok(UndoResult::Gone);
    }
    if is_as_recorded(now, change.after) || now.is_none() {
        let file = File::stored_if_any(store, change.before, mode)?;
        return Ok(UndoResult::To {
            file,
            is_empty: false,
        });
    }
    let (Some(now), Some(before), Some(after)) = (now, change.before, change.after) else {
        return Ok(UndoResult::Edited);
    };
    if !now.is_text() {
        return Ok(UndoResult::Edited);
    }

    let written = File::stored(store, after, None)?;
    let original = File::stored(store, before, None)?;
    let merged = merge_text(
        Merge3::new(&written.bytes, &now.bytes, &original.bytes),
        None,
    );
    Ok(if !merged.is_clean {
        UndoResult::Edited
    } else if merged.bytes == now.bytes {
        UndoResult::Gone
    } else {
        UndoResult::To {
            file: Some(now.with_bytes(merged.bytes)),
            is_empty: false,
        }
    })
}

/// Puts `old` back at `keys`, or removes that key, if it still has the value that was `written`.
fn undo_value(
    now: &File,
    mut document: Document,
    keys: &[String],
    written: &Digest,
    old: Option<Value>,
    kept: Option<usize>,
) -> UndoResult {
    let Some(found) = document.get(keys) else {
        return UndoResult::Gone;
    };
    if old.as_ref() == Some(&found) {
        return UndoResult::Gone;
    }
    if digest_of(&found) != *written {
        return UndoResult::Edited;
    }
    let done = match old {
        Some(old) => document.set(keys, &old),
        None => document.remove(keys, None),
    };
    if done.is_none() {
        return UndoResult::Edited;
    }
    let is_empty = document.prune(&keys[..keys.len() - 1], kept);
    UndoResult::To {
        file: Some(now.with_bytes(document.into_bytes())),
        is_empty,
    }
}

/// Removes the element that was `written` from the list at `keys`.
fn undo_element(
    now: &File,
    mut document: Document,
    keys: &[String],
    written: &Digest,
    key: Option<&(String, Digest)>,
    kept: Option<usize>,
) -> UndoResult {
    let Some(Value::Array(elements)) = document.get(keys) else {
        return UndoResult::Gone;
    };
    if let Some(at) = elements
        .iter()
        .rposition(|element| digest_of(element) == *written)
        && document.remove(keys, Some(at)).is_some()
    {
        let is_empty = document.prune(keys, kept);
        return UndoResult::To {
            file: Some(now.with_bytes(document.into_bytes())),
            is_empty,
        };
    }
    if let Some((field, digest)) = key
        && elements
            .iter()
            .any(|element| digest_of(&element[field]) == *digest)
    {
        return UndoResult::Edited;
    }
    UndoResult::Gone
}

/// A place where some lines occur. Of two places, the greater is the likelier one for an edit.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    /// How many of the edit's two neighbours are beside the lines there.
    neighbours: usize,
    at: usize,
}

/// Returns the last of `lines` that no skill has added.
fn last_own<'a>(lines: &'a [Digest], skills_lines: &[Digest]) -> Option<&'a Digest> {
    lines.iter().rfind(|line| !skills_lines.contains(line))
}

/// Returns the first of `lines` that no skill has added.
fn first_own<'a>(lines: &'a [Digest], skills_lines: &[Digest]) -> Option<&'a Digest> {
    lines.iter().find(|line| !skills_lines.contains(line))
}

impl LineChange {
    /// Records the `count` lines from index `at` of `lines` as added.
    pub(super) fn at(lines: &[Digest], at: usize, count: usize, skills_lines: &[Digest]) -> Self {
        Self {
            added: lines[at..at + count].into(),
            removed: Vec::new(),
            above: last_own(&lines[..at], skills_lines).cloned(),
            below: first_own(&lines[at + count..], skills_lines).cloned(),
            variable: None,
        }
    }

    /// Computes the file `now` without these lines, and with those that they replaced.
    fn undo(&self, now: &File, skills_lines: &[Digest]) -> UndoResult {
        let Some(mut lines) = Lines::read(&now.bytes) else {
            return UndoResult::Edited;
        };
        let digests = lines.digests();
        let removed: Vec<_> = self.removed.iter().map(Digest::of).collect();
        let original = self.best_occurrence(&removed, &digests, skills_lines);
        let is_original_in_place = original.as_ref().is_some_and(|found| found.neighbours == 2);

        if let Some(added) = self.best_occurrence(&self.added, &digests, skills_lines)
            && (added.neighbours > 0 || !is_original_in_place)
        {
            lines.splice(added.at..added.at + self.added.len(), &self.removed);
            let is_empty = lines.len() == 0;
            return UndoResult::To {
                file: Some(now.with_bytes(lines.into_bytes())),
                is_empty,
            };
        }
        let is_gone = match &self.variable {
            Some(key) => lines
                .variable(key)
                .is_none_or(|(_, value)| value.is_empty()),
            None => original.is_some(),
        };
        if is_gone {
            UndoResult::Gone
        } else {
            UndoResult::Edited
        }
    }

    /// Finds the occurrence of `run` in `lines` that best fits this change's neighbours.
    fn best_occurrence(
        &self,
        run: &[Digest],
        lines: &[Digest],
        skills_lines: &[Digest],
    ) -> Option<Occurrence> {
        // A blank line, or no line at all, occurs anywhere, so it needs both neighbours.
        let is_blank = run.iter().all(|line| *line == Digest::of(""));
        let mut best = None;
        for at in occurrences(lines, run) {
            let fits_above = last_own(&lines[..at], skills_lines) == self.above.as_ref();
            let fits_below =
                first_own(&lines[at + run.len()..], skills_lines) == self.below.as_ref();
            let neighbours = usize::from(fits_above) + usize::from(fits_below);
            if neighbours == 2 || !is_blank {
                best = best.max(Some(Occurrence { neighbours, at }));
            }
        }
        best
    }
}
