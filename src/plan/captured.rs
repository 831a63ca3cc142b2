//! Plans what becomes of the copies whose edits a command takes in.

use std::collections::{BTreeMap, BTreeSet};

use super::destination::{Destination, DestinationScope, find_destinations};
use super::planner::Planner;
use super::request::CapturedCopy;
use crate::deploy::{CopyKind, TargetScan, Wanted};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;

/// Works out which edited copies count as ours again, now that the edit has taken in the skills
/// `taken`.
pub(super) fn note_captured(planner: &mut Planner<'_>, taken: &BTreeSet<SkillId>) -> Result<()> {
    let request = &planner.request.capture;
    planner.uncaptured = request.skills.difference(taken).cloned().collect();
    planner.captured = request.copies.clone();
    planner.captured.retain(|copy| taken.contains(&copy.id));
    if planner.captured.is_empty() || planner.request.is_for_project() {
        return Ok(());
    }

    // A frozen target would get its old version back in place of the edits.
    let after = &planner.catalog.after;
    let scope = DestinationScope::of_profile().only(taken);
    for place in find_destinations(planner.home, after, scope)?.places {
        let Destination {
            root,
            desired: Ok(desired),
            rendered,
            ..
        } = place
        else {
            continue;
        };
        for (folder, wanted) in &desired.wanted {
            let is_this_copy = |copy: &CapturedCopy| copy.root == root && copy.folder == *folder;
            let id = rendered
                .as_ref()
                .map_or(folder, |rendered| rendered.skill_in(folder));
            if planner.captured.iter().any(is_this_copy)
                && after.catalog.known_skill(id)?.accepted != Some(wanted.canonical)
            {
                planner.captured.retain(|copy| !is_this_copy(copy));
                planner.uncaptured.insert(id.clone());
                let message = format!(
                    "`{root}` is frozen at another version of `{id}`, so that copy counts as \
                     edited \
                     until `skillstow assign --follow` unfreezes it"
                );
                planner.notices.warn(Code::Frozen, message);
            }
        }
    }
    Ok(())
}

/// Plans putting the captured copies into the receipts as they are, so that a later `sync` may
/// replace them.
pub(super) fn record_captured(planner: &mut Planner<'_>) -> Result<()> {
    let home = planner.home;
    let folders = planner
        .captured
        .iter()
        .map(|copy| copy.folder.clone())
        .collect();
    let task = planner.begin_checking();
    for place in planner
        .find_destinations(planner.own_targets(), Some(&folders))?
        .places
    {
        let Ok(mut desired) = place.desired else {
            continue;
        };
        let mut as_they_are = BTreeMap::new();
        for copy in planner
            .captured
            .iter()
            .filter(|copy| copy.root == place.root)
        {
            let (owner, kind) = match (
                desired.wanted.get(&copy.folder),
                desired.owners.keys().next(),
            ) {
                (Some(wanted), _) => (wanted.owner.clone(), wanted.kind),
                (None, Some(owner)) => (owner.clone(), CopyKind::Copy),
                (None, None) => continue,
            };
            let wanted = Wanted {
                canonical: copy.canonical,
                deployed: copy.seen,
                owner,
                kind,
            };
            as_they_are.insert(copy.folder.clone(), wanted);
        }
        // A committed copy needs its receipt too, since its pin may have more changes than it does.
        desired.is_committed = false;
        desired.only = Some(as_they_are.keys().cloned().collect());
        desired.wanted = as_they_are;
        let scan = TargetScan::of(&home.store, desired, home.caching(), &task)?;
        planner.disk.dirs.push(scan.into_plan()?.receipts_only());
    }
    Ok(())
}
