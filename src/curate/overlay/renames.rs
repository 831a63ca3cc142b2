//! Detects renames: tells a file that has moved from one that was deleted and another that was
//! added.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use bstr::ByteSlice as _;

use crate::object::{Node, TreePath};
use crate::store::{Files, Store};
use crate::util::error::Result;

/// With more pairs of files to compare than this, only a file that has moved unchanged is noticed.
const MAX_PAIRS: usize = 100_000;
/// A file larger than this is noticed only if it has moved unchanged.
const MAX_SIZE: u64 = 1 << 20;
/// The score of identical files. It outranks 100 percent, which a file also gets if only the order
/// of its lines has changed.
const IDENTICAL: usize = 101;

/// Maps each path of `base` that `side` has renamed to its new path. As in git, half of a file's
/// content must have stayed.
pub(super) fn renames<'f>(
    store: &Store,
    base: &'f Files,
    side: &'f Files,
) -> Result<BTreeMap<&'f TreePath, &'f TreePath>> {
    let deleted = only_in(base, side);
    let added = only_in(side, base);
    if deleted.is_empty() || added.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut candidates = identical_pairs(&deleted, &added);
    if deleted.len() * added.len() <= MAX_PAIRS {
        candidates.extend(similar_pairs(store, &deleted, &added)?);
    }

    // Take the best pairs first. Among equals, a file that has kept its name is the likelier.
    candidates.sort_by_key(|pair| {
        let has_new_name = pair.from.as_ref().file_name() != pair.to.as_ref().file_name();
        (Reverse(pair.score), has_new_name)
    });
    let mut renames = BTreeMap::new();
    let mut taken = BTreeSet::new();
    for Candidate { from, to, .. } in candidates {
        if !renames.contains_key(from) && taken.insert(to) {
            renames.insert(from, to);
        }
    }
    Ok(renames)
}

type File<'f> = (&'f TreePath, &'f Node);

/// A possible rename.
struct Candidate<'f> {
    from: &'f TreePath,
    to: &'f TreePath,
    /// The percentage of content that has stayed, or [`IDENTICAL`].
    score: usize,
}

/// Returns the files of `one` whose paths `other` lacks. Empty files are left out, as all are
/// alike.
fn only_in<'f>(one: &'f Files, other: &Files) -> Vec<File<'f>> {
    let has_content = |node: &Node| node.as_file().is_some_and(|(_, size)| size > 0);
    one.iter()
        .filter(|(path, node)| !other.contains_key(path) && has_content(node))
        .collect()
}

fn identical_pairs<'f>(deleted: &[File<'f>], added: &[File<'f>]) -> Vec<Candidate<'f>> {
    let mut added_by_blob = BTreeMap::<_, Vec<_>>::new();
    for &(path, node) in added {
        added_by_blob.entry(node.as_file()).or_default().push(path);
    }
    let mut pairs = Vec::new();
    for &(from, node) in deleted {
        let Some(paths) = added_by_blob.get(&node.as_file()) else {
            continue;
        };
        for &to in paths.iter().take(MAX_PAIRS / deleted.len() + 1) {
            pairs.push(Candidate {
                from,
                to,
                score: IDENTICAL,
            });
        }
    }
    pairs
}

fn similar_pairs<'f>(
    store: &Store,
    deleted: &[File<'f>],
    added: &[File<'f>],
) -> Result<Vec<Candidate<'f>>> {
    let mut added_lines = Vec::new();
    for &(path, node) in added {
        added_lines.push((path, lines(store, *node)?));
    }
    let mut pairs = Vec::new();
    for &(from, node) in deleted {
        let old = lines(store, *node)?;
        for (to, new) in &added_lines {
            let score = percent_alike(&old, new);
            if score >= 50 {
                pairs.push(Candidate { from, to, score });
            }
        }
    }
    Ok(pairs)
}

/// How many bytes each distinct line takes up.
type Lines = HashMap<blake3::Hash, usize>;

fn lines(store: &Store, node: Node) -> Result<Lines> {
    let bytes = match node.as_file() {
        Some((blob, size)) if size <= MAX_SIZE => store.blob(blob)?,
        _ => Vec::new(),
    };
    let mut lines = Lines::new();
    for line in bytes.split_str("\n").map(<[u8]>::trim_ascii_end) {
        *lines.entry(blake3::hash(line)).or_default() += line.len();
    }
    Ok(lines)
}

fn percent_alike(one: &Lines, other: &Lines) -> usize {
    let common: usize = one
        .iter()
        .filter_map(|(line, size)| Some(*size.min(other.get(line)?)))
        .sum();
    let size = |lines: &Lines| lines.values().sum::<usize>();
    100 * common / size(one).max(size(other)).max(1)
}
