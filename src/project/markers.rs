//! Splits a file that git has left conflict markers in into the texts of the two sides.

use crate::util::error::{Error, ErrorKind, Result};
use crate::util::merge3::Side;

/// What to do about conflict markers.
#[derive(Clone, Copy)]
pub(crate) enum Sides {
    Refuse,
    /// Keep the changes of both sides. A true conflict goes to this side, or with `None` is an
    /// error.
    Unite(Option<Side>),
}

/// The texts in a file with markers.
#[derive(Default)]
pub(super) struct Conflict {
    pub(super) ours: String,
    pub(super) theirs: String,
    /// Every line of either side, which keeps all comments and may be invalid.
    pub(super) both: String,
    /// The text of the merge base, if git still knows it.
    pub(super) base: Option<String>,
}

/// Splits the text of the file `name`. Returns `None` if it has no conflict markers.
pub(super) fn split(
    name: &str,
    text: &str,
    sides: Sides,
    base: impl FnOnce() -> Option<String>,
) -> Result<Option<Conflict>> {
    let is_outer_marker =
        |line| matches!(section_after(line), Some(Section::Ours | Section::Common));
    let Some(first) = text.lines().position(is_outer_marker) else {
        return Ok(None);
    };
    if matches!(sides, Sides::Refuse) {
        return Err(Error::new(
            ErrorKind::Conflicted,
            format!(
                "`{name}` has git's conflict markers, from line {}",
                first + 1
            ),
            "run `skillstow lock`, which keeps the pins of both sides",
        ));
    }

    let mut conflict = Conflict {
        base: base(),
        ..Conflict::default()
    };
    let mut section = Section::Common;
    for line in text.split_inclusive('\n') {
        if let Some(next) = section_after(line) {
            section = next;
            continue;
        }
        if matches!(section, Section::Common | Section::Ours) {
            conflict.ours.push_str(line);
        }
        if matches!(section, Section::Common | Section::Theirs) {
            conflict.theirs.push_str(line);
        }
        if !matches!(section, Section::Base) {
            conflict.both.push_str(line);
        }
    }
    Ok(Some(conflict))
}

/// Whose lines a part of the file holds.
#[derive(Clone, Copy)]
enum Section {
    Common,
    Ours,
    Base,
    Theirs,
}

/// Returns the section that `line` begins, if it is a conflict marker.
fn section_after(line: &str) -> Option<Section> {
    match line.get(..7)? {
        "<<<<<<<" => Some(Section::Ours),
        "|||||||" => Some(Section::Base),
        "=======" => Some(Section::Theirs),
        ">>>>>>>" => Some(Section::Common),
        _ => None,
    }
}
