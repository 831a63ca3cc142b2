//! Merges two versions of one text file, line by line.
//!
//! `similar` does the merge. This file adds the handling of line ends, and turns two kinds of merge
//! that look clean but may lose or misplace a line into conflicts.

use std::borrow::Cow;
use std::collections::HashMap;

use bstr::ByteSlice as _;
use similar::{MergeResolution, TextMerge};

use crate::util::merge3::{Merge3, Side};

// These differ from git's markers, so that a skill which shows those is not taken for unresolved.
const OURS_MARKER: &str = "<<<<<<< ours (local change)";
const BASE_MARKER: &str = "||||||| base";
const SEPARATOR: &str = "=======";
const THEIRS_MARKER: &str = ">>>>>>> theirs (upstream)";

pub(crate) struct MergedText {
    pub(crate) bytes: Vec<u8>,
    /// Whether there was no conflict, not even one that a preferred side has won.
    pub(crate) is_clean: bool,
}

/// Merges a text. A conflict goes to `prefer`, or else gets markers.
///
/// A side that has changed every line end has made one change, and not one to each line.
pub(crate) fn merge_text(sides: Merge3<&[u8]>, prefer: Option<Side>) -> MergedText {
    let styles = sides.map(LineEnds::of);
    if styles.iter().any(|style| *style == LineEnds::Mixed) {
        return merge_lines(sides, prefer);
    }
    let uses_crlf = styles.map(|style| match style {
        // A side without line ends has not changed the base's.
        LineEnds::Absent => styles.base == LineEnds::Crlf,
        _ => style == LineEnds::Crlf,
    });
    let with_line_feeds = sides.map(|side| {
        if side.contains_str("\r\n") {
            Cow::Owned(side.replace("\r\n", "\n"))
        } else {
            Cow::Borrowed(side)
        }
    });

    let mut merged = merge_lines(with_line_feeds.as_ref().map(|side| &**side), prefer);
    if *uses_crlf.resolve_preferring(Side::Ours) {
        merged.bytes = merged.bytes.replace("\n", "\r\n");
    }
    merged
}

/// Whether `text` still has a conflict marker of ours.
pub(crate) fn has_markers(text: &[u8]) -> bool {
    [OURS_MARKER, BASE_MARKER, THEIRS_MARKER]
        .iter()
        .any(|marker| count_lines(text, marker) > 0)
}

/// Whether `text`, a user's resolution of `marked`, still has a conflict's separator. Markdown
/// underlines headings with the same line, so those that came from either side do not count.
pub(crate) fn has_stray_separator(text: &[u8], marked: &[u8]) -> bool {
    let conflicts = count_lines(marked, OURS_MARKER);
    conflicts > 0 && count_lines(text, SEPARATOR) + conflicts > count_lines(marked, SEPARATOR)
}

fn count_lines(text: &[u8], marker: &str) -> usize {
    let lines = text.split(|byte| matches!(byte, b'\n' | b'\r'));
    lines
        .filter(|line| line.trim_ascii_end() == marker.as_bytes())
        .count()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LineEnds {
    Absent,
    Lf,
    Crlf,
    /// Converting to line feeds and back would not restore the text.
    Mixed,
}

impl LineEnds {
    fn of(text: &[u8]) -> Self {
        let all = text.find_iter("\n").count();
        let crlf = text.find_iter("\r\n").count();
        if all == 0 {
            Self::Absent
        } else if crlf == 0 {
            Self::Lf
        } else if crlf == all && !text.contains_str("\r\r\n") {
            Self::Crlf
        } else {
            Self::Mixed
        }
    }
}

/// Corresponding lines of the three texts.
struct Region<'t> {
    lines: Merge3<Vec<&'t [u8]>>,
    /// The side whose lines the merge takes, or `None` for a conflict.
    winner: Option<Side>,
}

impl Region<'_> {
    fn is_changed_by(&self, side: Side) -> bool {
        *self.lines.side(side) != self.lines.base
    }

    fn is_changed(&self) -> bool {
        self.is_changed_by(Side::Ours) || self.is_changed_by(Side::Theirs)
    }
}

fn merge_lines(sides: Merge3<&[u8]>, prefer: Option<Side>) -> MergedText {
    let merge = TextMerge::from_lines(sides.base, sides.ours, sides.theirs);
    let mut regions = Vec::new();
    for region in merge.regions() {
        let lines = Merge3 {
            base: region
                .base_range()
                .filter_map(|at| merge.base_line(at))
                .collect(),
            ours: region
                .ours_range()
                .filter_map(|at| merge.ours_line(at))
                .collect(),
            theirs: region
                .theirs_range()
                .filter_map(|at| merge.theirs_line(at))
                .collect(),
        };
        let winner = match region.resolution() {
            MergeResolution::Conflict => None,
            MergeResolution::Theirs => Some(Side::Theirs),
            _ => Some(Side::Ours),
        };
        regions.push(Region { lines, winner });
    }
    if !merge.is_conflicted() {
        conflict_on_moved_lines(&mut regions);
        conflict_on_ambiguous_runs(&mut regions);
    }

    let mut bytes = Vec::new();
    for region in &regions {
        if let Some(side) = region.winner.or(prefer) {
            push_lines(&mut bytes, region.lines.side(side));
        } else {
            push_marker(&mut bytes, OURS_MARKER);
            push_lines(&mut bytes, &region.lines.ours);
            push_marker(&mut bytes, BASE_MARKER);
            push_lines(&mut bytes, &region.lines.base);
            push_marker(&mut bytes, SEPARATOR);
            push_lines(&mut bytes, &region.lines.theirs);
            push_marker(&mut bytes, THEIRS_MARKER);
        }
    }
    MergedText {
        bytes,
        is_clean: regions.iter().all(|region| region.winner.is_some()),
    }
}

fn push_lines(out: &mut Vec<u8>, lines: &[&[u8]]) {
    for line in lines {
        // One side's last line may have no line end, and now have other lines after it.
        if !matches!(out.last(), None | Some(b'\n' | b'\r')) {
            out.push(b'\n');
        }
        out.extend_from_slice(line);
    }
}

fn push_marker(out: &mut Vec<u8>, marker: &str) {
    push_lines(out, &[format!("{marker}\n").as_bytes()]);
}

/// How often one line occurs in each text, and in the merge.
#[derive(Default)]
struct Occurrences {
    base: usize,
    ours: usize,
    theirs: usize,
    merged: usize,
}

impl Occurrences {
    /// Whether one side has kept the line's count, yet the merge lacks the other side's count.
    fn loses_a_change(&self) -> bool {
        (self.ours == self.base && self.merged != self.theirs)
            || (self.theirs == self.base && self.merged != self.ours)
    }
}

/// A diff sees a moved line as deleted and added, which can silently undo the other side's deletion
/// of it. This makes one conflict of all that lies between the places of such lines.
fn conflict_on_moved_lines(regions: &mut Vec<Region<'_>>) {
    let mut counts = HashMap::<&[u8], Occurrences>::new();
    for Region { lines, winner } in regions.iter() {
        for line in &lines.base {
            counts.entry(line.trim_ascii()).or_default().base += 1;
        }
        for line in &lines.ours {
            counts.entry(line.trim_ascii()).or_default().ours += 1;
        }
        for line in &lines.theirs {
            counts.entry(line.trim_ascii()).or_default().theirs += 1;
        }
        if let Some(winner) = winner {
            for line in lines.side(*winner) {
                counts.entry(line.trim_ascii()).or_default().merged += 1;
            }
        }
    }
    counts.retain(|line, occurrences| !line.is_empty() && occurrences.loses_a_change());

    let has_moved_line = |region: &Region<'_>| {
        region.is_changed()
            && region
                .lines
                .iter()
                .flatten()
                .any(|line| counts.contains_key(line.trim_ascii()))
    };
    if let Some(first) = regions.iter().position(has_moved_line)
        && let Some(last) = regions.iter().rposition(has_moved_line)
    {
        join_into_conflict(regions, first, last);
    }
}

/// A diff cannot tell which of several equal lines a side has added or deleted. If only such a run
/// separates the changes of the two sides, their order would be a guess, so they become a conflict.
fn conflict_on_ambiguous_runs(regions: &mut Vec<Region<'_>>) {
    while let Some(first) = regions.windows(3).position(is_ambiguous_run) {
        join_into_conflict(regions, first, first + 2);
    }
}

fn is_ambiguous_run(window: &[Region<'_>]) -> bool {
    let [before, run, after] = window else {
        return false;
    };
    let Some(repeated) = run.lines.base.first() else {
        return false;
    };
    if run.is_changed() || run.lines.base.iter().any(|line| line != repeated) {
        return false;
    }
    let separates_sides = before.is_changed_by(Side::Ours) != after.is_changed_by(Side::Ours)
        || before.is_changed_by(Side::Theirs) != after.is_changed_by(Side::Theirs);
    let continues_in_a_change = before
        .lines
        .iter()
        .any(|lines| lines.last() == Some(repeated))
        || after
            .lines
            .iter()
            .any(|lines| lines.first() == Some(repeated));
    separates_sides && continues_in_a_change
}

/// Replaces the regions from `first` to `last`, inclusive, with one conflict.
fn join_into_conflict(regions: &mut Vec<Region<'_>>, first: usize, last: usize) {
    let mut lines = Merge3::<Vec<_>>::default();
    for region in regions.drain(first..=last) {
        lines.base.extend(region.lines.base);
        lines.ours.extend(region.lines.ours);
        lines.theirs.extend(region.lines.theirs);
    }
    regions.insert(
        first,
        Region {
            lines,
            winner: None,
        },
    );
}
