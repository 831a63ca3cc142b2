//! Walks over the links between skills.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Relations;
use crate::skill::SkillId;

/// Returns `starts`, and every skill that `edges` lead to from them.
pub(crate) fn reach<'a>(
    starts: impl IntoIterator<Item = &'a SkillId>,
    edges: impl IntoIterator<Item = (&'a SkillId, &'a SkillId)>,
) -> BTreeSet<SkillId> {
    let mut next = BTreeMap::<_, Vec<_>>::new();
    for (from, to) in edges {
        next.entry(from).or_default().push(to);
    }
    let mut pending = Vec::from_iter(starts);
    let mut found = BTreeSet::new();
    while let Some(id) = pending.pop() {
        found.insert(id.clone());
        pending.extend(next.remove(id).unwrap_or_default());
    }
    found
}

/// Returns a shortest chain of requirements from `start` back to it, with `start` at both ends.
pub(crate) fn cycle<'a>(
    start: &'a SkillId,
    relations: &'a BTreeMap<SkillId, Relations>,
) -> Option<Vec<&'a SkillId>> {
    let mut came_from = BTreeMap::new();
    let mut queue = VecDeque::from([start]);
    while let Some(id) = queue.pop_front() {
        let Some(links) = relations.get(id) else {
            continue;
        };
        for needed in &links.requires {
            if needed == start {
                let mut chain: Vec<_> =
                    std::iter::successors(Some(id), |id| came_from.get(id).copied()).collect();
                chain.reverse();
                chain.push(start);
                return Some(chain);
            }
            if let Entry::Vacant(entry) = came_from.entry(needed) {
                entry.insert(id);
                queue.push_back(needed);
            }
        }
    }
    None
}
