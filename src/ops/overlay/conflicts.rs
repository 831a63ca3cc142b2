//! Resolving an overlay that does not merge with its upstream.

use crate::curate::overlay::edits::OverlayEdit;
use crate::curate::overlay::merge::{Conflict, SUFFIXES, merge_trees};
use crate::curate::overlay::text::{has_markers, has_stray_separator};
use crate::curate::triage::Selection;
use crate::home::Home;
use crate::object::TreeId;
use crate::ops::project::commands::{check_project_sources, plan_pins};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::edit::{PinEdit, Pinnable};
use crate::plan::request::Request;
use crate::plan::request::SyncOptions;
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::merge3::Merge3;
use crate::util::merge3::Side;
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// An overlay that does not merge with what its source has now.
pub(crate) struct Unmerged {
    pub(crate) id: SkillId,
    /// Base, ours and theirs.
    sides: Merge3<TreeId>,
    /// The new base, if it is a project's pin that is to move.
    pin: Option<Pinnable>,
    pub(crate) marked: TreeId,
    conflicts: Vec<Conflict>,
}

impl Unmerged {
    /// In order of path.
    pub(crate) fn conflicts(&self) -> &[Conflict] {
        &self.conflicts
    }
}

/// The conflict that `update` has met in a skill's overlay.
pub(crate) fn unmerged_skill(home: &Home, id: &SkillId) -> Result<Unmerged> {
    unmerged_from(home, id, home.current()?.catalog.known_skill(id)?.known_conflict()?, None)
}

/// The same for a pin of the nearest project. It fetches the pin's origin.
pub(crate) fn unmerged_pin(home: &Home, id: &SkillId) -> Result<Unmerged> {
    let mut check = check_project_sources(home, &Selection::Named(vec![id.clone()]))?;
    match (check.conflicts.pop(), check.notices.needs.pop()) {
        (Some((sides, pin)), _) => unmerged_from(home, id, sides, Some(pin)),
        (None, Some(need)) => Err(Error::refused(need, "mend that first")),
        (None, None) => Err(Error::not_found(
            format!("the pin of `{id}` has no conflict"),
            format!("run `skillstow update {id} --project`"),
        )),
    }
}

fn unmerged_from(
    home: &Home,
    id: &SkillId,
    sides: Merge3<TreeId>,
    pin: Option<Pinnable>,
) -> Result<Unmerged> {
    let merged = merge_trees(&home.store, sides, None)?;
    Ok(Unmerged { id: id.clone(), sides, pin, marked: merged.tree, conflicts: merged.conflicts })
}

/// Plans accepting the merge with every conflict decided for `side`. All other changes of both stay.
pub(crate) fn plan_resolve_for<'a>(
    home: &'a Home,
    unmerged: &Unmerged,
    side: Side,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let tree = merge_trees(&home.store, unmerged.sides, Some(side))?.tree;
    plan_resolution(home, unmerged, Some(tree), Notices::default(), sync)
}

/// A need for each conflict that is still marked in `tree`, which was read from `folder`.
pub(crate) fn unresolved_conflicts(
    home: &Home,
    unmerged: &Unmerged,
    folder: &RealPath,
    tree: TreeId,
) -> Result<Vec<Need>> {
    let (marked, mut needs) = (home.store.files(unmerged.marked)?, Vec::new());
    let ours = home.store.files(unmerged.sides.ours)?;
    let theirs = home.store.files(unmerged.sides.theirs)?;
    for (path, node) in home.store.files(tree)? {
        // A side's own file may be about such markers.
        let is_new = [&ours, &theirs].iter().all(|side| side.get(&path) != Some(&node));
        let has_suffix = path
            .names()
            .any(|name| SUFFIXES.iter().any(|suffix| name.as_bytes().ends_with(suffix.as_bytes())));
        let Some((blob, _)) = node.as_file().filter(|_| is_new) else { continue };
        let text = home.store.blob(blob)?;
        let what = if has_suffix && !ours.contains_key(&path) && !theirs.contains_key(&path) {
            "is one side's version; rename it to keep it, or delete it"
        } else if has_markers(&text) {
            "still has conflict markers"
        } else if let Some((before, _)) = marked.get(&path).and_then(|node| node.as_file())
            && has_stray_separator(&text, &home.store.blob(before)?)
        {
            "still has a conflict's `=======` line; delete it, or lengthen it if it is meant"
        } else {
            continue;
        };
        needs.push(Need::rerun(Code::Unresolved, format!("`{folder}/{path}` {what}"), &[]));
    }
    Ok(needs)
}

pub(crate) fn plan_resolution<'a>(
    home: &'a Home,
    unmerged: &Unmerged,
    tree: Option<TreeId>,
    notices: Notices,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    match (tree.filter(|_| notices.needs.is_empty()), &unmerged.pin) {
        (None, _) => make_plan(
            home,
            Request { notices: Notices { stops: true, ..notices }, ..Request::default() },
        ),
        (Some(tree), Some(base)) => plan_pins(
            home,
            PinEdit::Move(vec![Pinnable::with_overlay(base.clone(), tree)]),
            sync,
            notices,
        ),
        (Some(tree), None) => make_plan(
            home,
            Request::of(
                OverlayEdit::Resolve { id: unmerged.id.clone(), sides: unmerged.sides, tree },
                sync,
            ),
        ),
    }
}
