//! Reading a file that git has left conflict markers in.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::merge::Side;

/// What to do about conflict markers.
#[derive(Clone, Copy)]
pub(crate) enum Sides {
    Refuse,
    /// Keep what either side has. Where both have something else, prefer this side, or fail.
    Unite(Option<Side>),
}

/// Our text and theirs, if `text` has markers.
pub(super) fn split(name: &str, text: &str, sides: Sides) -> Result<Option<[String; 2]>> {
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
    let mut texts = [String::new(), String::new()];
    let mut belongs_to = [true, true];
    for line in text.split_inclusive('\n') {
        match marker(line) {
            Some(mark) => belongs_to = [matches!(mark, '<' | '>'), matches!(mark, '=' | '>')],
            None => texts
                .iter_mut()
                .zip(belongs_to)
                .filter(|(_, belongs)| *belongs)
                .for_each(|(text, _)| text.push_str(line)),
        }
    }
    Ok(Some(texts))
}
