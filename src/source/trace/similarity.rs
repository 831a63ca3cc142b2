//! Measures how much a copy resembles a version of a skill.

use std::collections::HashSet;
use std::ops::AddAssign;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::skill::Frontmatter;
use crate::util::encoding::Text;

/// How many lines a whole file counts for. People delete or replace a file in one act, however long
/// it is.
const LINES_PER_FILE: usize = 10;

/// The lines by which a copy differs from a version.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Difference {
    /// The number of lines that only the version has.
    pub(super) removed: usize,
    /// The number of lines that only the copy has.
    added: usize,
}

impl Difference {
    pub(super) const FILE_ADDED: Self = Self {
        removed: 0,
        added: LINES_PER_FILE,
    };
    pub(super) const FILE_REMOVED: Self = Self {
        removed: LINES_PER_FILE,
        added: 0,
    };
    pub(super) const FILE_REPLACED: Self = Self {
        removed: LINES_PER_FILE,
        added: LINES_PER_FILE,
    };

    /// Compares two texts line by line, whatever their encodings and line ends.
    pub(super) fn of_texts(version: &[u8], copy: &[u8]) -> Self {
        let version = Text::decode(version).text;
        let copy = Text::decode(copy).text;
        let version: Vec<_> = version.lines().collect();
        let copy: Vec<_> = copy.lines().collect();
        // A diff that passes the deadline is coarser, so the counts can only be too high.
        let deadline = Some(Instant::now() + Duration::from_secs(1));
        let mut difference = Self::default();
        for step in
            similar::capture_diff_slices_deadline(Algorithm::Myers, &version, &copy, deadline)
        {
            if step.tag() != DiffTag::Equal {
                difference.removed += step.old_range().len();
                difference.added += step.new_range().len();
            }
        }
        difference
    }

    pub(super) fn size(self) -> usize {
        self.removed + self.added
    }
}

impl AddAssign for Difference {
    fn add_assign(&mut self, other: Self) {
        self.removed += other.removed;
        self.added += other.added;
    }
}

/// Returns the share, from 0 to 1, of the lines of instructions in the `SKILL.md` `original` that
/// `copy` has too.
pub(crate) fn share_kept(original: &[u8], copy: &[u8]) -> f64 {
    let original = instructions(original);
    let copy = instructions(copy);
    original.intersection(&copy).count() as f64 / original.len().max(1) as f64
}

/// Returns the lines after the frontmatter that have words in them.
fn instructions(manifest: &[u8]) -> HashSet<String> {
    let decoded = Text::decode(manifest);
    let start = Frontmatter::parse(&decoded).span.map_or(0, |span| span.end);
    let lines = decoded.text[start..].lines().map(str::trim);
    lines
        .filter(|line| line.contains(char::is_alphanumeric))
        .map(String::from)
        .collect()
}
