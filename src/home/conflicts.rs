//! Resolving an overlay that does not merge with its upstream.

use super::plan::Request;
use super::project::{PinEdit, Pinnable};
use super::{Home, Plan, SyncOptions};
use crate::curate::overlay::edits::OverlayEdit;
use crate::curate::overlay::merge::{Conflict, SUFFIXES, merge_trees};
use crate::curate::overlay::text::{has_markers, has_stray_separator};
use crate::curate::triage::Selection;
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};
use crate::util::merge::Side;
use crate::util::notice::{Need, Notices};
use crate::util::path::RealPath;

/// An overlay that does not merge with what its source has now.
pub(crate) struct Unmerged {
    pub(super) id: SkillId,
    /// Base, ours and theirs.
    sides: [TreeId; 3],
    /// The new base, if it is a project's pin that is to move.
    pin: Option<Pinnable>,
    pub(super) marked: TreeId,
    conflicts: Vec<Conflict>,
}

impl Unmerged {
    /// In order of path.
    pub(crate) fn conflicts(&self) -> &[Conflict] {
        &self.conflicts
    }
}

impl Home {
    /// The conflict that `update` has met in a skill's overlay.
    pub(crate) fn unmerged(&self, id: &SkillId) -> Result<Unmerged> {
        self.unmerged_of(id, self.current()?.catalog.known_skill(id)?.known_conflict()?, None)
    }

    /// The same for a pin of the nearest project. It fetches the pin's origin.
    pub(crate) fn unmerged_pin(&self, id: &SkillId) -> Result<Unmerged> {
        let mut check = self.check_project_sources(&Selection::Named(vec![id.clone()]))?;
        match (check.conflicts.pop(), check.notices.needs.pop()) {
            (Some((sides, pin)), _) => self.unmerged_of(id, sides, Some(pin)),
            (None, Some(need)) => Err(Error::refused(need, "mend that first")),
            (None, None) => Err(Error::not_found(
                format!("the pin of `{id}` has no conflict"),
                format!("run `skillstow update {id} --project`"),
            )),
        }
    }

    fn unmerged_of(
        &self,
        id: &SkillId,
        sides: [TreeId; 3],
        pin: Option<Pinnable>,
    ) -> Result<Unmerged> {
        let merged = merge_trees(&self.store, sides, None)?;
        Ok(Unmerged {
            id: id.clone(),
            sides,
            pin,
            marked: merged.tree,
            conflicts: merged.conflicts,
        })
    }

    /// Plans accepting the merge with every conflict decided for `side`. All other changes of both stay.
    pub(crate) fn plan_resolve_for(
        &self,
        unmerged: &Unmerged,
        side: Side,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        let tree = merge_trees(&self.store, unmerged.sides, Some(side))?.tree;
        self.plan_resolution(unmerged, Some(tree), Notices::default(), sync)
    }

    /// A need for each conflict that is still marked in `tree`, which was read from `folder`.
    pub(super) fn unresolved(
        &self,
        unmerged: &Unmerged,
        folder: &RealPath,
        tree: TreeId,
    ) -> Result<Vec<Need>> {
        let (marked, mut needs) = (self.store.files(unmerged.marked)?, Vec::new());
        let [ours, theirs] = [1, 2].map(|side| self.store.files(unmerged.sides[side]));
        let (ours, theirs) = (ours?, theirs?);
        for (path, node) in self.store.files(tree)? {
            // A side's own file may be about such markers.
            let is_new = [&ours, &theirs].iter().all(|side| side.get(&path) != Some(&node));
            let has_suffix = path.names().any(|name| {
                SUFFIXES.iter().any(|suffix| name.as_bytes().ends_with(suffix.as_bytes()))
            });
            let Some((blob, _)) = node.as_file().filter(|_| is_new) else { continue };
            let text = self.store.blob(blob)?;
            let what = if has_suffix && !ours.contains_key(&path) && !theirs.contains_key(&path) {
                "is one side's version; rename it to keep it, or delete it"
            } else if has_markers(&text) {
                "still has conflict markers"
            } else if let Some((before, _)) = marked.get(&path).and_then(|node| node.as_file())
                && has_stray_separator(&text, &self.store.blob(before)?)
            {
                "still has a conflict's `=======` line; delete it, or lengthen it if it is meant"
            } else {
                continue;
            };
            needs.push(Need::rerun("unresolved", format!("`{folder}/{path}` {what}"), &[]));
        }
        Ok(needs)
    }

    pub(super) fn plan_resolution(
        &self,
        unmerged: &Unmerged,
        tree: Option<TreeId>,
        notices: Notices,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        match (tree.filter(|_| notices.needs.is_empty()), &unmerged.pin) {
            (None, _) => self.plan(Request {
                notices: Notices { stops: true, ..notices },
                ..Request::default()
            }),
            (Some(tree), Some(base)) => self.plan_pins(
                PinEdit::Move(vec![Pinnable::with_overlay(base.clone(), tree)]),
                sync,
                notices,
            ),
            (Some(tree), None) => self.plan(Request::of(
                OverlayEdit::Resolve { id: unmerged.id.clone(), sides: unmerged.sides, tree },
                sync,
            )),
        }
    }
}
