//! Three-way merging of one text file.

use std::borrow::Cow;
use std::collections::HashMap;

use similar::{MergeResolution, TextMerge};

use crate::util::merge::Side;

/// They differ from git's, so that a skill which shows git's markers is not taken for unresolved.
const MARKERS: [&str; 4] =
    ["<<<<<<< ours (local change)", "||||||| base", "=======", ">>>>>>> theirs (upstream)"];

/// The merged bytes, and whether they are clean. A conflict goes to `prefer`, or else gets markers.
///
/// A side that has changed every line end has made one change, and not one to each line.
pub(crate) fn merge_text(sides: [&[u8]; 3], prefer: Option<Side>) -> (Vec<u8>, bool) {
    let styles = sides.map(LineEnds::of);
    if styles.contains(&LineEnds::Mixed) {
        return merge_lines(sides, prefer);
    }
    // A side without line ends has not changed the base's.
    let [base, ours, theirs] = styles
        .map(|own| if own == LineEnds::Absent { styles[0] } else { own })
        .map(|style| style == LineEnds::Crlf);
    let plain = sides.map(|side| {
        if base || ours || theirs { Cow::Owned(replace(side, b"\r\n", b"\n")) } else { side.into() }
    });
    let (merged, is_clean) = merge_lines(plain.each_ref().map(|side| &**side), prefer);
    let wants_crlf = if ours == base { theirs } else { ours };
    (if wants_crlf { replace(&merged, b"\n", b"\r\n") } else { merged }, is_clean)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LineEnds {
    Absent,
    Lf,
    Crlf,
    Mixed,
}

impl LineEnds {
    fn of(text: &[u8]) -> Self {
        let crlf = memchr::memmem::find_iter(text, b"\r\n").count();
        match memchr::memchr_iter(b'\n', text).count() {
            0 => Self::Absent,
            _ if crlf == 0 => Self::Lf,
            all if crlf == all && memchr::memmem::find(text, b"\r\r\n").is_none() => Self::Crlf,
            _ => Self::Mixed,
        }
    }
}

fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let (mut replaced, mut done) = (Vec::with_capacity(text.len()), 0);
    for at in memchr::memmem::find_iter(text, from) {
        replaced.extend([&text[done..at], to].concat());
        done = at + from.len();
    }
    [&replaced, &text[done..]].concat()
}

/// A stretch of the three texts, and whose lines it comes to unless it is a conflict.
struct Stretch<'t> {
    sides: [Vec<&'t [u8]>; 3],
    winner: Option<Side>,
}

impl<'t> Stretch<'t> {
    /// Whether ours has changed it, and whether theirs has.
    fn changed_by(&self) -> [bool; 2] {
        [1, 2].map(|side| self.sides[side] != self.sides[0])
    }

    fn lines_of(&self, side: Side) -> &[&'t [u8]] {
        &self.sides[if side == Side::Ours { 1 } else { 2 }]
    }
}

fn merge_lines([base, ours, theirs]: [&[u8]; 3], prefer: Option<Side>) -> (Vec<u8>, bool) {
    let merge = TextMerge::from_lines(base, ours, theirs);
    let stretches = merge.regions().iter().map(|region| Stretch {
        sides: [
            region.base_range().filter_map(|at| merge.base_line(at)).collect(),
            region.ours_range().filter_map(|at| merge.ours_line(at)).collect(),
            region.theirs_range().filter_map(|at| merge.theirs_line(at)).collect(),
        ],
        winner: match region.resolution() {
            MergeResolution::Conflict => None,
            MergeResolution::Theirs => Some(Side::Theirs),
            _ => Some(Side::Ours),
        },
    });
    let mut stretches: Vec<_> = stretches.collect();
    if !merge.is_conflicted() {
        doubt_moved_lines(&mut stretches);
        doubt_runs(&mut stretches);
    }
    let mut merged = Vec::new();
    let mut write = |line: &[u8]| {
        // One side's last line may now have others after it.
        merged.extend(merged.last().filter(|last| !matches!(last, b'\n' | b'\r')).map(|_| b'\n'));
        merged.extend(line);
    };
    for stretch in &stretches {
        if let Some(side) = stretch.winner.or(prefer) {
            stretch.lines_of(side).iter().for_each(|line| write(line));
            continue;
        }
        let [base, ours, theirs] = &stretch.sides;
        for (marker, lines) in MARKERS.into_iter().zip([ours, base, theirs, &Vec::new()]) {
            write(format!("{marker}\n").as_bytes());
            lines.iter().for_each(|line| write(line));
        }
    }
    (merged, stretches.iter().all(|stretch| stretch.winner.is_some()))
}

/// A diff sees a moved line as deleted and added, which can undo the other side's deletion of it without
/// any conflict. All that lies between the places of such a line becomes one.
fn doubt_moved_lines(stretches: &mut Vec<Stretch<'_>>) {
    let mut counts = HashMap::<_, [usize; 4]>::new();
    for stretch in stretches.iter() {
        let sides = stretch
            .sides
            .iter()
            .map(Vec::as_slice)
            .chain(stretch.winner.map(|side| stretch.lines_of(side)));
        sides.enumerate().for_each(|(side, lines)| {
            lines.iter().for_each(|line| counts.entry(line.trim_ascii()).or_default()[side] += 1)
        });
    }
    counts.retain(|line, [base, ours, theirs, merged]| {
        !line.is_empty()
            && ((ours == base && merged != theirs) || (theirs == base && merged != ours))
    });
    let is_doubtful = |stretch: &Stretch<'_>| {
        stretch.changed_by() != [false; 2]
            && stretch.sides.iter().flatten().any(|line| counts.contains_key(line.trim_ascii()))
    };
    if let Some((first, last)) =
        stretches.iter().position(is_doubtful).zip(stretches.iter().rposition(is_doubtful))
    {
        conflate(stretches, first, last);
    }
}

fn count_lines(text: &[u8], marker: &str) -> usize {
    let lines = text.split(|byte| matches!(byte, b'\n' | b'\r'));
    lines.filter(|line| line.trim_ascii_end() == marker.as_bytes()).count()
}

pub(crate) fn has_markers(text: &[u8]) -> bool {
    [MARKERS[0], MARKERS[1], MARKERS[3]].iter().any(|marker| count_lines(text, marker) > 0)
}

/// Markdown underlines headings with the same line, so only those that `marked` did not have from a side count.
pub(crate) fn has_stray_separator(text: &[u8], marked: &[u8]) -> bool {
    let conflicts = count_lines(marked, MARKERS[0]);
    conflicts > 0 && count_lines(text, MARKERS[2]) + conflicts > count_lines(marked, MARKERS[2])
}

/// Which of several equal lines a side has added or deleted cannot be told. If only such a run parts the
/// changes of the two sides, their order would be a guess.
fn doubt_runs(stretches: &mut Vec<Stretch<'_>>) {
    let is_doubtful = |window: &[Stretch<'_>]| {
        let [before, between, after] = window else { return false };
        let (run, edges) = (
            &between.sides[0],
            before
                .sides
                .iter()
                .map(|side| side.last())
                .chain(after.sides.iter().map(|side| side.first())),
        );
        between.changed_by() == [false; 2]
            && before.changed_by() != after.changed_by()
            && run.iter().all(|line| Some(line) == run.first())
            && edges.flatten().any(|line| Some(line) == run.first())
    };
    while let Some(first) = stretches.windows(3).position(is_doubtful) {
        conflate(stretches, first, first + 2);
    }
}

fn conflate(stretches: &mut Vec<Stretch<'_>>, first: usize, last: usize) {
    let sides = [0, 1, 2].map(|side| {
        stretches[first..=last].iter().flat_map(|stretch| stretch.sides[side].clone()).collect()
    });
    stretches.splice(first..=last, [Stretch { sides, winner: None }]);
}
