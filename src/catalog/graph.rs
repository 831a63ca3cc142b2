//! Walks over the links between skills.

use std::collections::{BTreeMap, BTreeSet};

use super::Relations;
use crate::skill::SkillId;

/// `starts`, and all that `edges` lead to from them.
pub(crate) fn reach<'a>(
    starts: impl IntoIterator<Item = &'a SkillId>,
    edges: impl IntoIterator<Item = (&'a SkillId, &'a SkillId)>,
) -> BTreeSet<SkillId> {
    let mut next = BTreeMap::<_, Vec<_>>::new();
    edges.into_iter().for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut pending, mut found) = (Vec::from_iter(starts), BTreeSet::new());
    while let Some(id) = pending.pop() {
        found.insert(id.clone());
        pending.extend(next.remove(id).unwrap_or_default());
    }
    found
}

/// A shortest chain of requirements that leads from `start` back to it, with both ends.
pub(crate) fn cycle<'a>(
    start: &'a SkillId,
    relations: &'a BTreeMap<SkillId, Relations>,
) -> Option<Vec<&'a SkillId>> {
    let (mut came_from, mut queue) = (BTreeMap::new(), std::collections::VecDeque::from([start]));
    while let Some(id) = queue.pop_front() {
        for needed in relations.get(id).into_iter().flat_map(|relations| &relations.requires) {
            if needed == start {
                let mut chain: Vec<_> =
                    std::iter::successors(Some(id), |id| came_from.get(id).copied()).collect();
                chain.reverse();
                chain.push(start);
                return Some(chain);
            }
            came_from.entry(needed).or_insert_with(|| {
                queue.push_back(needed);
                id
            });
        }
    }
    None
}
