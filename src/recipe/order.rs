//! The order in which a recipe's skills are applied.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// What one skill says of others.
#[derive(Clone, Default)]
pub(crate) struct Links {
    /// In order, each with those that the recipe says it needs.
    pub(crate) members: Vec<(SkillId, Vec<SkillId>)>,
    pub(crate) needs: BTreeSet<SkillId>,
}

/// `roots` and all that they list or need, each after what it needs, and otherwise as listed. Each
/// comes with its links, which include what recipes say that it needs.
pub(crate) fn in_order(
    roots: &[SkillId],
    read: impl Fn(&SkillId) -> Result<Links>,
) -> Result<Vec<(SkillId, Links)>> {
    let (mut all, mut pending, mut said) = (BTreeMap::new(), roots.to_vec(), Vec::new());
    while let Some(id) = pending.pop() {
        if let Entry::Vacant(slot) = all.entry(id) {
            let links = read(slot.key())?;
            pending.extend(
                links
                    .members
                    .iter()
                    .flat_map(|(member, needs)| needs.iter().chain([member]))
                    .chain(&links.needs)
                    .cloned(),
            );
            said.extend(links.members.clone());
            slot.insert(links);
        }
    }
    for (member, needs) in said {
        all.entry(member).or_default().needs.extend(needs);
    }
    // Without recursion, since a chain may be of any length.
    let (mut done, mut path) = (Vec::new(), Vec::<&SkillId>::new());
    let (mut placed, mut roots) = (BTreeSet::new(), roots.iter());
    while let Some(id) = path.last().copied().or_else(|| {
        roots.by_ref().find(|root| !placed.contains(root)).inspect(|root| path.push(root))
    }) {
        let links = all.get(id).into_iter();
        match links
            .flat_map(|links| {
                links.needs.iter().chain(links.members.iter().map(|(member, _)| member))
            })
            .find(|other| !placed.contains(other))
        {
            Some(other) if path.contains(&other) => {
                let circle: Vec<_> = path
                    .iter()
                    .skip_while(|id| **id != other)
                    .chain([&other])
                    .map(|id| format!("`{id}`"))
                    .collect();
                return Err(Error::invalid(
                    format!("the skills need one another in a cycle: {}", circle.join(" → ")),
                    "drop one of those needs",
                ));
            }
            Some(other) => path.push(other),
            None => {
                placed.insert(id);
                done.extend(
                    path.pop().map(|id| (id.clone(), all.get(id).cloned().unwrap_or_default())),
                );
            }
        }
    }
    Ok(done)
}
