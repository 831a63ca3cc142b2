//! Three-way merging of one text file.

use std::borrow::Cow;

use similar::{MergeResolution, TextMerge};

use crate::base::merge::Side;

/// They differ from git's, so that a skill which shows git's markers is not taken for unresolved.
const MARKERS: [&str; 4] =
    ["<<<<<<< ours (local change)", "||||||| base", "=======", ">>>>>>> theirs (upstream)"];

/// The merged bytes, and whether they are clean. A conflict goes to `prefer`, or else gets markers.
///
/// A side that has changed every line end has made one change, and not one to each line.
pub(super) fn merge_text(sides: [&[u8]; 3], prefer: Option<Side>) -> (Vec<u8>, bool) {
    let styles = sides.map(has_crlf);
    let [Some(base), Some(ours), Some(theirs)] =
        styles.map(|style| style.map(|own| own.or(styles[0].flatten()).unwrap_or(false)))
    else {
        return merge_lines(sides, prefer);
    };
    let plain = sides.map(|side| {
        if base || ours || theirs { Cow::Owned(replace(side, b"\r\n", b"\n")) } else { side.into() }
    });
    let (merged, is_clean) = merge_lines(plain.each_ref().map(|side| &**side), prefer);
    let wants_crlf = if ours == base { theirs } else { ours };
    (if wants_crlf { replace(&merged, b"\n", b"\r\n") } else { merged }, is_clean)
}

/// The outer `None` is for mixed line ends, and the inner for none at all.
fn has_crlf(text: &[u8]) -> Option<Option<bool>> {
    match (
        memchr::memmem::find_iter(text, b"\r\n").count(),
        memchr::memchr_iter(b'\n', text).count(),
    ) {
        (_, 0) => Some(None),
        (0, _) => Some(Some(false)),
        (crlf, all) => {
            (crlf == all && memchr::memmem::find(text, b"\r\r\n").is_none()).then_some(Some(true))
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

fn merge_lines([base, ours, theirs]: [&[u8]; 3], prefer: Option<Side>) -> (Vec<u8>, bool) {
    let merge = TextMerge::from_lines(base, ours, theirs);
    let mut lines: Vec<&[u8]> = Vec::new();
    for region in merge.regions() {
        let ours = region.ours_range().filter_map(|at| merge.ours_line(at));
        let theirs = region.theirs_range().filter_map(|at| merge.theirs_line(at));
        match (region.resolution(), prefer) {
            (MergeResolution::Theirs, _) | (MergeResolution::Conflict, Some(Side::Theirs)) => {
                lines.extend(theirs)
            }
            (MergeResolution::Conflict, None) => {
                let base = region.base_range().filter_map(|at| merge.base_line(at));
                let [first, second, third, last] = MARKERS.map(|marker| [marker.as_bytes()]);
                lines.extend(
                    first
                        .into_iter()
                        .chain(ours)
                        .chain(second)
                        .chain(base)
                        .chain(third)
                        .chain(theirs)
                        .chain(last),
                );
                lines.push(b"");
            }
            _ => lines.extend(ours),
        }
    }
    let mut merged = Vec::new();
    for line in lines {
        // One side's last line may now have others after it.
        merged.extend(merged.last().filter(|last| !matches!(last, b'\n' | b'\r')).map(|_| b'\n'));
        merged.extend(line);
    }
    (merged, !merge.is_conflicted())
}

pub(crate) fn has_markers(text: &[u8]) -> bool {
    let is_marker = |line: &[u8]| {
        [MARKERS[0], MARKERS[1], MARKERS[3]]
            .iter()
            .any(|marker| line.trim_ascii_end() == marker.as_bytes())
    };
    text.split(|byte| matches!(byte, b'\n' | b'\r')).any(is_marker)
}
