//! Parses the hunks of an `nc:patch` block, and finds their places in a file.

use super::lines::{Digest, occurrences};
use crate::util::error::Result;

/// One change of lines, found by the lines around it and not by their number.
#[derive(Clone, Default)]
pub(crate) struct Hunk {
    /// The context before the change.
    pub(super) above: Vec<String>,
    pub(super) removed: Vec<String>,
    pub(super) added: Vec<String>,
    /// The context after the change.
    pub(super) below: Vec<String>,
}

impl Hunk {
    /// Parses a patch. Each line begins with `-`, `+` or a space, and `@@` separates hunks.
    pub(super) fn read_all(body: &[&str]) -> Result<Vec<Self>, &'static str> {
        let mut hunks = Vec::new();
        for lines in body
            .split(|line| line.starts_with("@@"))
            .filter(|lines| !lines.is_empty())
        {
            let mut hunk = Self::default();
            for line in lines {
                let mut chars = line.chars();
                let sign = chars.next().unwrap_or(' ');
                let text = chars.as_str().to_owned();
                if sign != ' ' && !hunk.below.is_empty() {
                    // A second change starts a new hunk. The lines between are context for both.
                    let above = hunk.below.clone();
                    hunks.push(hunk);
                    hunk = Self {
                        above,
                        ..Self::default()
                    };
                }
                match sign {
                    ' ' if hunk.is_empty() => hunk.above.push(text),
                    ' ' => hunk.below.push(text),
                    '-' => hunk.removed.push(text),
                    '+' => hunk.added.push(text),
                    _ => return Err("each line of a patch begins with `-`, `+` or a space"),
                }
            }
            if hunk.is_empty() || hunk.above.len() + hunk.removed.len() + hunk.below.len() == 0 {
                return Err("each hunk needs a change, and a line to find its place by");
            }
            hunks.push(hunk);
        }
        Ok(hunks)
    }

    fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty()
    }

    /// Returns each index of `lines` at which `middle` stands between this hunk's context.
    /// `foreign` lines, such as those that other skills added, may lie within the context.
    pub(super) fn places(
        &self,
        middle: &[String],
        lines: &[Digest],
        foreign: &[Digest],
    ) -> Vec<usize> {
        let wanted: Vec<_> = self
            .above
            .iter()
            .chain(middle)
            .chain(&self.below)
            .map(Digest::of)
            .collect();
        let wanted_middle = &wanted[self.above.len()..][..middle.len()];

        let mut own_lines = Vec::new();
        let mut own_indices = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            if !foreign.contains(line) || wanted.contains(line) {
                own_lines.push(line.clone());
                own_indices.push(index);
            }
        }

        let mut places = Vec::new();
        for start in occurrences(&own_lines, &wanted) {
            let at = own_indices
                .get(start + self.above.len())
                .copied()
                .unwrap_or(lines.len());
            if lines[at..].starts_with(wanted_middle) {
                places.push(at);
            }
        }
        places
    }
}
