//! Telling a file that has moved from one that was deleted and another that was added.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::object::{Node, TreePath};
use crate::store::{Files, Store};
use crate::util::error::Result;

/// Past these, only a file that has moved unchanged is noticed.
const MAX_PAIRS: usize = 100_000;
const MAX_SIZE: u64 = 1 << 20;
/// Outranks 100 percent, which a file also gets if only the order of its lines has changed.
const IDENTICAL: usize = 101;

/// Each path of `base` that has another in `side`. As in git, half of its content must have stayed.
pub(super) fn renames<'f>(
    store: &Store,
    base: &'f Files,
    side: &'f Files,
) -> Result<BTreeMap<&'f TreePath, &'f TreePath>> {
    let only_in = |one: &'f Files, other: &Files| -> Vec<_> {
        one.iter()
            .filter(|(path, node)| {
                !other.contains_key(path) && node.as_file().is_some_and(|(_, size)| size > 0)
            })
            .collect()
    };
    let (gone, new) = (only_in(base, side), only_in(side, base));
    if gone.is_empty() || new.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut by_blob = BTreeMap::<_, Vec<_>>::new();
    new.iter().for_each(|(path, node)| by_blob.entry(node.as_file()).or_default().push(*path));
    let mut pairs = Vec::new();
    for (from, node) in &gone {
        pairs.extend(
            by_blob
                .get(&node.as_file())
                .into_iter()
                .flatten()
                .take(MAX_PAIRS / gone.len() + 1)
                .map(|to| (IDENTICAL, *from, *to)),
        );
    }
    if gone.len() * new.len() <= MAX_PAIRS {
        let [before, after] = [&gone, &new].map(|files| {
            files.iter().map(|(_, node)| lines(store, **node)).collect::<Result<Vec<_>>>()
        });
        let after = after?;
        for ((from, _), old) in gone.iter().zip(before?) {
            pairs.extend(
                new.iter()
                    .zip(&after)
                    .map(|((to, _), new)| (percent_alike(&old, new), *from, *to))
                    .filter(|(percent, ..)| *percent >= 50),
            );
        }
    }
    // Of equals, a file that has kept its name is the likelier.
    pairs.sort_by_key(|(percent, from, to)| {
        (std::cmp::Reverse(*percent), from.as_ref().file_name() != to.as_ref().file_name())
    });
    let (mut found, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (_, from, to) in pairs {
        if !found.contains_key(from) && taken.insert(to) {
            found.insert(from, to);
        }
    }
    Ok(found)
}

/// How many bytes each distinct line takes up.
type Lines = HashMap<blake3::Hash, usize>;

fn lines(store: &Store, node: Node) -> Result<Lines> {
    let bytes = node
        .as_file()
        .filter(|(_, size)| *size <= MAX_SIZE)
        .map(|(blob, _)| store.blob(blob))
        .transpose()?
        .unwrap_or_default();
    let mut lines = Lines::new();
    for line in bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end) {
        *lines.entry(blake3::hash(line)).or_default() += line.len();
    }
    Ok(lines)
}

fn percent_alike(one: &Lines, other: &Lines) -> usize {
    let common: usize =
        one.iter().filter_map(|(line, size)| Some(*size.min(other.get(line)?))).sum();
    100 * common
        / [one, other].map(|lines| lines.values().sum::<usize>()).into_iter().fold(1, usize::max)
}
