//! One thing that a skill did to one file, and how to take it back after others have edited that too.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{Document, Format};
use super::lines::{Digest, Lines, occurrences};
use super::worktree::File;
use crate::curate::overlay::text::merge_text;
use crate::object::Node;
use crate::store::Store;
use crate::util::error::Result;
use crate::util::merge3::Merge3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edit {
    /// In words, with no value filled in. It tells one skill's edits of a file apart.
    pub(crate) what: String,
    #[serde(flatten)]
    pub(crate) change: Change,
    /// It holds a value that is not recorded, and so cannot be made again.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) private: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Change {
    /// Both sides are in the store.
    File {
        before: Option<Node>,
        mode: Option<u32>,
        after: Option<Node>,
    },
    /// The same, by one of its commands. It is no integration point.
    Command {
        before: Option<Node>,
        mode: Option<u32>,
        after: Option<Node>,
    },
    Lines(LineChange),
    /// `old` is the file that has the value which it replaced.
    Value {
        format: Format,
        keys: Vec<String>,
        value: Digest,
        old: Option<Node>,
        kept: Option<usize>,
    },
    /// An element of a list, known by its field `key` if it has one.
    Element {
        format: Format,
        keys: Vec<String>,
        value: Digest,
        key: Option<(String, Digest)>,
        kept: Option<usize>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineChange {
    pub(super) added: Vec<Digest>,
    pub(super) removed: Vec<String>,
    /// The neighbours that no skill had added. A file's start and end are none.
    pub(super) above: Option<Digest>,
    pub(super) below: Option<Digest>,
    /// The key, if it is an environment file's.
    pub(super) variable: Option<String>,
}

/// What comes of taking an edit back.
pub(super) enum Undone {
    /// The file without it. One that `is_hollow` has nothing left but white space or brackets.
    To { file: Option<File>, is_hollow: bool },
    /// Someone has taken it out already.
    Gone,
    /// Someone has changed it.
    Edited,
}

pub(super) fn digest_of(value: &Value) -> Digest {
    Digest::of(value.to_string())
}

impl Change {
    /// Whether both put the same thing there, whatever each found before.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { after, .. }, Self::File { after: theirs, .. }) => after == theirs,
            (Self::Lines(own), Self::Lines(theirs)) => {
                own.added == theirs.added
                    && (!own.added.is_empty() || own.removed == theirs.removed)
            }
            (
                Self::Value { keys, value, .. },
                Self::Value { keys: their_keys, value: theirs, .. },
            )
            | (
                Self::Element { keys, value, .. },
                Self::Element { keys: their_keys, value: theirs, .. },
            ) => (keys, value) == (their_keys, theirs),
            _ => false,
        }
    }

    /// Whether it took the place of something.
    pub(super) fn replaces(&self) -> bool {
        matches!(self, Self::File { before: Some(_), .. } | Self::Value { old: Some(_), .. })
    }

    pub(super) fn stored(&self) -> impl Iterator<Item = Node> {
        match self {
            Self::File { before, after, .. } | Self::Command { before, after, .. } => {
                [*before, *after]
            }
            Self::Value { old, .. } => [*old, None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    /// `skills_lines` are those that any skill has added to the file.
    pub(super) fn undo(
        &self,
        store: &Store,
        now: Option<&File>,
        skills_lines: &[Digest],
    ) -> Result<Undone> {
        let (text, hollow_if) = (now.filter(|file| file.mode.is_some()), |is_hollow, bytes| {
            Undone::To { file: now.map(|file| File { bytes, mode: file.mode }), is_hollow }
        });
        let read = |format| text.and_then(|file| Document::read(format, &file.bytes).ok());
        match self {
            Self::File { before, mode, after } | Self::Command { before, mode, after } => {
                undo_file(store, [*before, *after], *mode, now)
            }
            _ if now.is_none() => Ok(Undone::Gone),
            Self::Lines(change) => {
                let Some(mut lines) = text.and_then(|file| Lines::read(&file.bytes)) else {
                    return Ok(Undone::Edited);
                };
                Ok(change
                    .undo(&mut lines, skills_lines)
                    .unwrap_or_else(|| hollow_if(lines.len() == 0, lines.into_bytes())))
            }
            Self::Value { format, keys, value, old, kept } => {
                let Some(mut document) = read(*format) else { return Ok(Undone::Edited) };
                let old = old.map(|node| File::stored(store, node, None)).transpose()?;
                let old = old.and_then(|file| Document::read(*format, &file.bytes).ok()?.get(keys));
                let done = match (document.get(keys), old) {
                    (now, old) if now.is_none() || now == old => return Ok(Undone::Gone),
                    (Some(now), _) if digest_of(&now) != *value => None,
                    (_, Some(old)) => document.set(keys, &old),
                    (_, None) => document.remove(keys, None),
                };
                Ok(done.map_or(Undone::Edited, |()| {
                    hollow_if(document.prune(&keys[..keys.len() - 1], *kept), document.into_bytes())
                }))
            }
            Self::Element { format, keys, value, key, kept } => {
                let Some(mut document) = read(*format) else { return Ok(Undone::Edited) };
                let Some(Value::Array(all)) = document.get(keys) else { return Ok(Undone::Gone) };
                let has_the_key = |element: &Value| {
                    key.as_ref()
                        .is_some_and(|(field, digest)| digest_of(&element[field]) == *digest)
                };
                Ok(
                    match all
                        .iter()
                        .rposition(|element| digest_of(element) == *value)
                        .and_then(|at| document.remove(keys, Some(at)))
                    {
                        Some(()) => hollow_if(document.prune(keys, *kept), document.into_bytes()),
                        None if all.iter().any(has_the_key) => Undone::Edited,
                        None => Undone::Gone,
                    },
                )
            }
        }
    }
}

fn undo_file(
    store: &Store,
    [before, after]: [Option<Node>; 2],
    mode: Option<u32>,
    now: Option<&File>,
) -> Result<Undone> {
    let read =
        |node: Option<Node>, mode| node.map(|node| File::stored(store, node, mode)).transpose();
    let (found, to) = (now.map(File::node), |file| Undone::To { file, is_hollow: false });
    Ok(match now.filter(|file| file.mode.is_some() && !file.bytes.contains(&0)) {
        _ if found == before => Undone::Gone,
        _ if found == after || found.is_none() => to(read(before, mode)?),
        Some(now) if before.is_some() && after.is_some() => {
            let base = read(after, None)?.map(|file| file.bytes).unwrap_or_default();
            let old = read(before, None)?.map(|file| file.bytes).unwrap_or_default();
            let merged = merge_text(Merge3::new(&base, &now.bytes, &old), None);
            if !merged.is_clean {
                Undone::Edited
            } else if merged.bytes == now.bytes {
                Undone::Gone
            } else {
                to(Some(File { bytes: merged.bytes, mode: now.mode }))
            }
        }
        _ => Undone::Edited,
    })
}

impl LineChange {
    /// For `added` at `at` of `lines`, which have them already.
    pub(super) fn at(lines: &[Digest], at: usize, count: usize, skills_lines: &[Digest]) -> Self {
        let [above, below] =
            neighbours(lines, at..at + count, skills_lines).map(Option::<&Digest>::cloned);
        Self {
            added: lines[at..at + count].into(),
            removed: Vec::new(),
            above,
            below,
            variable: None,
        }
    }

    /// Unset if it has been taken out of `lines` now.
    fn undo(&self, lines: &mut Lines, skills_lines: &[Digest]) -> Option<Undone> {
        let all = lines.digests();
        let fit = |at: usize, count: usize| {
            let [above, below] = neighbours(&all, at..at + count, skills_lines);
            usize::from(above == self.above.as_ref()) + usize::from(below == self.below.as_ref())
        };
        let best = |run: &[Digest]| {
            let places = occurrences(&all, run).into_iter().map(|at| (fit(at, run.len()), at));
            // A blank line, or none at all, is found anywhere.
            places
                .filter(|(fit, _)| *fit == 2 || run.iter().any(|line| *line != Digest::of("")))
                .max()
        };
        let (ours, original) =
            (best(&self.added), best(&Vec::from_iter(self.removed.iter().map(Digest::of))));
        match (ours, &self.variable) {
            (Some((fit, at)), _) if fit > 0 || original.is_none_or(|(fit, _)| fit < 2) => {
                lines.splice(at..at + self.added.len(), &self.removed);
                None
            }
            (_, Some(key)) if lines.variable(key).is_none_or(|(_, value)| value.is_empty()) => {
                Some(Undone::Gone)
            }
            (_, None) if original.is_some() => Some(Undone::Gone),
            _ => Some(Undone::Edited),
        }
    }
}

fn neighbours<'a>(
    lines: &'a [Digest],
    span: std::ops::Range<usize>,
    skills_lines: &[Digest],
) -> [Option<&'a Digest>; 2] {
    let is_own = |line: &&Digest| !skills_lines.contains(line);
    [lines[..span.start].iter().rfind(is_own), lines[span.end..].iter().find(is_own)]
}
