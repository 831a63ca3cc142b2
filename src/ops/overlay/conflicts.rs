//! Implements `resolve`, for an overlay that does not merge with its upstream.

use crate::curate::overlay::edits::OverlayEdit;
use crate::curate::overlay::merge::{Conflict, SUFFIXES, merge_trees};
use crate::curate::overlay::text::{has_markers, has_stray_separator};
use crate::curate::selection::Selection;
use crate::home::Home;
use crate::object::TreeId;
use crate::ops::project::pins::plan_pins;
use crate::ops::scope::Scope;
use crate::ops::skills::update::check_sources;
use crate::ops::skills::update::report::CheckOptions;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::project::edit::{PinEdit, Pinnable};
use crate::plan::request::{Request, SyncOptions};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::merge3::{Merge3, Side};
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// An overlay that does not merge with what its source has now.
pub(crate) struct Unmerged {
    pub(crate) id: SkillId,
    /// The overlay's base, its result, and the new upstream version.
    sides: Merge3<TreeId>,
    /// The new base, if it is a project's pin that is to move.
    pin: Option<Pinnable>,
    /// The merged tree, with its conflicts marked.
    pub(crate) marked: TreeId,
    conflicts: Vec<Conflict>,
}

impl Unmerged {
    /// Returns the conflicts in order of path.
    pub(crate) fn conflicts(&self) -> &[Conflict] {
        &self.conflicts
    }
}

/// Returns the conflict between a skill's overlay and its upstream. The catalog has recorded that
/// conflict during `update`. A lock has not, so the pin's origin is fetched.
pub(crate) fn unmerged_skill(home: &Home, scope: Scope, id: &SkillId) -> Result<Unmerged> {
    let (sides, pin) = match scope {
        Scope::Catalog => (
            home.current()?.catalog.known_skill(id)?.known_conflict()?,
            None,
        ),
        Scope::Project => {
            let (sides, pin) = fetch_pin_conflict(home, id)?;
            (sides, Some(pin))
        }
    };
    let merged = merge_trees(&home.store, sides, None)?;
    Ok(Unmerged {
        id: id.clone(),
        sides,
        pin,
        marked: merged.tree,
        conflicts: merged.conflicts,
    })
}

/// Returns the three sides of a pin's conflict, and the pin of its new base.
fn fetch_pin_conflict(home: &Home, id: &SkillId) -> Result<(Merge3<TreeId>, Pinnable)> {
    let mut check = check_sources(
        home,
        Scope::Project,
        &Selection::Named(vec![id.clone()]),
        &CheckOptions::default(),
    )?;
    if let Some(conflict) = check.conflicts.pop() {
        return Ok(conflict);
    }
    Err(match check.notices.needs.pop() {
        Some(need) => Error::refused(need, "mend that first"),
        None => Error::not_found(
            format!("the pin of `{id}` has no conflict"),
            format!("run `skillstow update {id} --project`"),
        ),
    })
}

/// Plans accepting the merge with every conflict decided for `side`. All other changes of both
/// stay.
pub(crate) fn plan_resolve_for<'a>(
    home: &'a Home,
    unmerged: &Unmerged,
    side: Side,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let tree = merge_trees(&home.store, unmerged.sides, Some(side))?.tree;
    plan_resolution(home, unmerged, Some(tree), Notices::default(), sync)
}

/// Returns a need for each conflict that is still marked in `tree`, which was read from `folder`.
pub(crate) fn unresolved_conflicts(
    home: &Home,
    unmerged: &Unmerged,
    folder: &RealPath,
    tree: TreeId,
) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    let marked = home.store.files(unmerged.marked)?;
    let ours = home.store.files(unmerged.sides.ours)?;
    let theirs = home.store.files(unmerged.sides.theirs)?;
    for (path, node) in home.store.files(tree)? {
        // A file that comes unchanged from one side may show such markers on purpose.
        if ours.get(&path) == Some(&node) || theirs.get(&path) == Some(&node) {
            continue;
        }
        let has_suffix = path.names().any(|name| {
            SUFFIXES
                .iter()
                .any(|suffix| name.as_bytes().ends_with(suffix.as_bytes()))
        });
        let Some((blob, _)) = node.as_file() else {
            continue;
        };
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
        needs.push(Need::rerun(
            Code::Unresolved,
            format!("`{folder}/{path}` {what}"),
            &[],
        ));
    }
    Ok(needs)
}

/// Plans accepting `tree` as the result of the merge. The plan stops if there is no tree, or if
/// `notices` has needs.
pub(super) fn plan_resolution<'a>(
    home: &'a Home,
    unmerged: &Unmerged,
    tree: Option<TreeId>,
    mut notices: Notices,
    sync: Option<SyncOptions>,
) -> Result<Plan<'a>> {
    let tree = match tree {
        Some(tree) if notices.needs.is_empty() => tree,
        _ => {
            notices.stops = true;
            return make_plan(
                home,
                Request {
                    notices,
                    ..Request::default()
                },
            );
        }
    };
    if let Some(base) = &unmerged.pin {
        let pin = Pinnable::with_overlay(base.clone(), tree);
        return plan_pins(home, PinEdit::moving(vec![pin]), sync, notices);
    }
    let edit = OverlayEdit::Resolve {
        id: unmerged.id.clone(),
        sides: unmerged.sides,
        tree,
    };
    make_plan(home, Request::of(edit, sync))
}
