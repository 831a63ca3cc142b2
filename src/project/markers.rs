//! Reading a file that git has left conflict markers in.

use crate::util::error::{Error, ErrorKind, Result};
use crate::util::merge::Side;
use std::collections::BTreeSet;

/// What to do about conflict markers.
#[derive(Clone, Copy)]
pub(crate) enum Sides {
    Refuse,
    /// Keep the changes of both sides. Where both have something else, prefer this side, or fail.
    Unite(Option<Side>),
}

/// The texts in a file with markers.
pub(super) struct Conflict {
    pub(super) ours: String,
    pub(super) theirs: String,
    /// Every line of either side, which keeps all comments and may be invalid.
    pub(super) both: String,
    /// What the sides have come from, if git still knows.
    pub(super) base: Option<String>,
}

/// What either side has, but for what the other has removed from `base`.
pub(super) fn unite<T: Ord + Clone>([base, ours, theirs]: [BTreeSet<T>; 3]) -> BTreeSet<T> {
    &(&ours & &theirs) | &(&(&ours | &theirs) - &base)
}

/// Takes the text of the file `name` apart, if it has markers.
pub(super) fn split(
    name: &str,
    text: &str,
    sides: Sides,
    base: impl FnOnce() -> Option<String>,
) -> Result<Option<Conflict>> {
    let marker = |line: &str| {
        ['<', '|', '=', '>'].into_iter().find(|mark| {
            line.len() >= 7 && line.bytes().take(7).all(|byte| char::from(byte) == *mark)
        })
    };
    let Some(first) = text.lines().position(|line| matches!(marker(line), Some('<' | '>'))) else {
        return Ok(None);
    };
    if matches!(sides, Sides::Refuse) {
        return Err(Error::new(
            ErrorKind::Conflicted,
            format!("`{name}` has git's conflict markers, from line {}", first + 1),
            "run `skillstow lock`, which keeps the pins of both sides",
        ));
    }
    let mut texts = [String::new(), String::new(), String::new()];
    let mut belongs_to = [true; 3];
    for line in text.split_inclusive('\n') {
        match marker(line) {
            Some(mark) => {
                belongs_to = [matches!(mark, '<' | '>'), matches!(mark, '=' | '>'), mark != '|']
            }
            None => texts
                .iter_mut()
                .zip(belongs_to)
                .filter(|(_, belongs)| *belongs)
                .for_each(|(text, _)| text.push_str(line)),
        }
    }
    let [ours, theirs, both] = texts;
    Ok(Some(Conflict { ours, theirs, both, base: base() }))
}
