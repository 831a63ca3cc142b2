//! Works out the order in which a recipe's skills are applied.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;

use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// The other skills that one skill refers to.
#[derive(Clone, Default)]
pub(crate) struct Links {
    /// The skills that it lists as a recipe, in order, each with the skills that the recipe says it
    /// needs.
    pub(super) members: Vec<(SkillId, Vec<SkillId>)>,
    /// The skills that must be applied before it.
    pub(super) needs: BTreeSet<SkillId>,
}

/// Returns `roots` and all that they list or need. Each skill comes after what it needs, and
/// otherwise in the listed order. Its links include what recipes say that it needs.
pub(super) fn in_order(
    roots: &[SkillId],
    read: impl FnMut(&SkillId) -> Result<Links>,
) -> Result<Vec<(SkillId, Links)>> {
    let all = read_reachable(roots, read)?;
    let mut ordered = Vec::new();
    let mut placed = BTreeSet::new();
    for root in roots {
        if placed.contains(root) {
            continue;
        }
        // This is a depth-first search with its own stack, since a chain may be of any length.
        let mut path = vec![root];
        while let Some(&id) = path.last() {
            let links = &all[id];
            let members = links.members.iter().map(|(member, _)| member);
            match links
                .needs
                .iter()
                .chain(members)
                .find(|other| !placed.contains(*other))
            {
                Some(other) if path.contains(&other) => return Err(cycle_error(&path, other)),
                Some(other) => path.push(other),
                None => {
                    path.pop();
                    placed.insert(id);
                    ordered.push((id.clone(), links.clone()));
                }
            }
        }
    }
    Ok(ordered)
}

/// Reads the links of `roots`, and of every skill that can be reached from them.
fn read_reachable(
    roots: &[SkillId],
    mut read: impl FnMut(&SkillId) -> Result<Links>,
) -> Result<BTreeMap<SkillId, Links>> {
    let mut all = BTreeMap::new();
    let mut listed = Vec::new();
    let mut pending = roots.to_vec();
    while let Some(id) = pending.pop() {
        let Entry::Vacant(slot) = all.entry(id) else {
            continue;
        };
        let links = read(slot.key())?;
        for (member, needs) in &links.members {
            pending.extend_from_slice(needs);
            pending.push(member.clone());
        }
        pending.extend(links.needs.iter().cloned());
        listed.extend(links.members.clone());
        slot.insert(links);
    }
    for (member, needs) in listed {
        all.entry(member).or_default().needs.extend(needs);
    }
    Ok(all)
}

/// Reports that the last skill of `path` needs `repeated`, which is earlier in it.
fn cycle_error(path: &[&SkillId], repeated: &SkillId) -> Error {
    let cycle = path
        .iter()
        .copied()
        .skip_while(|id| *id != repeated)
        .chain([repeated]);
    let names = cycle.map(|id| format!("`{id}`")).join(" → ");
    Error::invalid(
        format!("the skills need one another in a cycle: {names}"),
        "drop one of those needs",
    )
}
