//! Three-way merges of catalogs, record by record and key by key.

use std::collections::{BTreeSet, HashSet};

use toml_edit::DocumentMut;

use super::layout::CatalogDir;
use super::{Catalog, Difference, Draft, read_bytes};
use crate::object::{Node, SnapshotId, TreePath};
use crate::skill::SkillId;
use crate::store::{History, Store};
use crate::util::error::Result;
use crate::util::merge::{Side, merge_toml};

pub(crate) struct Merged<'a> {
    /// Each conflict has the preferred side's value.
    pub(crate) catalog: Catalog<'a>,
    /// Skill ids, and the paths of other records.
    pub(crate) conflicts: BTreeSet<String>,
    /// A common ancestor whose content is not stored, so that a removal may have been missed.
    pub(crate) lost_base: Option<SnapshotId>,
}

/// Merges the revisions `tips`, of which none is an ancestor of another. The first is "ours".
///
/// A revision whose content is not stored gives way to its nearest ancestors whose content is.
pub(crate) fn merge_revisions<'a>(
    store: &'a Store,
    history: &History,
    tips: &[SnapshotId],
    prefer: Side,
) -> Result<Merged<'a>> {
    let tips = with_content(store, history, tips)?;
    let mut merged = Merged {
        catalog: Catalog::at(store, tips.first().copied())?,
        conflicts: BTreeSet::new(),
        lost_base: None,
    };
    for (index, tip) in tips.iter().enumerate().skip(1) {
        let common = &history.ancestors(tips[..index].iter().copied()) & &history.ancestors([*tip]);
        // Histories that have merged crosswise have several bases, and those merge first.
        let bases = history.tips(common);
        let stored = with_content(store, history, &bases)?;
        merged.lost_base =
            merged.lost_base.or(bases.iter().copied().find(|base| !stored.contains(base)));
        let base = merge_revisions(store, history, &bases, Side::Ours)?.catalog;
        let next = three_way(&base, &merged.catalog, &Catalog::at(store, Some(*tip))?, prefer)?;
        merged.catalog = next.catalog;
        merged.conflicts.extend(next.conflicts);
    }
    Ok(merged)
}

fn with_content(store: &Store, history: &History, tips: &[SnapshotId]) -> Result<Vec<SnapshotId>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut pending: Vec<_> = tips.iter().rev().copied().collect();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        if Catalog::open(store, store.snapshot(id)?.body.catalog).is_ok() {
            found.push(id);
        } else {
            pending.extend(history.parents(id).map(|(parent, _)| parent));
        }
    }
    let highest = history.tips(found.iter().copied());
    found.retain(|id| highest.contains(id));
    Ok(found)
}

pub(crate) fn three_way<'a>(
    base: &Catalog<'a>,
    ours: &Catalog<'a>,
    theirs: &Catalog<'a>,
    prefer: Side,
) -> Result<Merged<'a>> {
    let mut draft = Draft::new(ours.clone());
    draft.trust.unite(&theirs.trust);
    let mut conflicts = BTreeSet::new();
    let mut contested = BTreeSet::new();
    let changed_here: BTreeSet<_> =
        base.differences(ours)?.iter().filter_map(Difference::skill).collect();
    let mut changed_by_both = BTreeSet::new();
    for difference in base.differences(theirs)? {
        let skill = difference.skill();
        changed_by_both.extend(skill.clone().filter(|skill| changed_here.contains(skill)));
        let Difference { path, before, after } = difference;
        let mine = ours.node(&path)?;
        let (node, is_clean) = match mine {
            _ if mine == before || mine == after => (after, true),
            _ => merge_record(ours.store, &path, [before, mine, after], prefer)?
                .unwrap_or((if prefer == Side::Ours { mine } else { after }, false)),
        };
        match skill {
            _ if is_clean => {}
            Some(skill) => _ = contested.insert(skill),
            None => _ = conflicts.insert(path.to_string()),
        }
        draft.set(path, node);
    }
    for id in changed_by_both {
        if contested.contains(&id) || ours.skill(&id)?.is_some() != theirs.skill(&id)?.is_some() {
            // Whole, so that a skill's trees and its provenance still belong together.
            let side = if prefer == Side::Ours { ours } else { theirs };
            for path in CatalogDir::OF_SKILLS.map(|shelf| shelf.path(&id)) {
                draft.set(path.clone(), side.node(&path)?);
            }
            conflicts.insert(id.to_string());
        } else {
            settle(&mut draft, &id)?;
        }
    }
    Ok(Merged { catalog: draft.finish()?, conflicts, lost_base: None })
}

/// The merged file and whether it is clean, unless some side is not a stored TOML record.
fn merge_record(
    store: &Store,
    path: &TreePath,
    nodes: [Option<Node>; 3],
    prefer: Side,
) -> Result<Option<(Option<Node>, bool)>> {
    if !path.as_bytes().ends_with(b".toml")
        || nodes.iter().flatten().any(|node| node.as_file().is_none() || !store.lists(*node))
    {
        return Ok(None);
    }
    let parse = |node| {
        Ok::<_, crate::util::error::Error>(
            String::from_utf8_lossy(&read_bytes(store, node)?.unwrap_or_default())
                .parse::<DocumentMut>()
                .ok(),
        )
    };
    let (Some(base), Some(mut ours), Some(theirs)) =
        (parse(nodes[0])?, parse(nodes[1])?, parse(nodes[2])?)
    else {
        return Ok(None);
    };
    let is_clean = merge_toml(&base, &mut ours, &theirs, prefer).is_empty();
    Ok(Some(((!ours.is_empty()).then(|| store.draft_file(ours.to_string().as_bytes())), is_clean)))
}

/// One side may have accepted the very tree that the other still has waiting.
fn settle(draft: &mut Draft<'_>, id: &SkillId) -> Result<()> {
    let Some(mut skill) =
        draft.skill(id)?.filter(|skill| skill.pending.is_some() && skill.pending == skill.accepted)
    else {
        return Ok(());
    };
    let tree = skill.pending.take();
    skill.record.offers.retain(|_, offer| Some(offer.tree) != tree);
    draft.put_skill(&skill)
}
