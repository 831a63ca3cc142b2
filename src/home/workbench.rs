//! Checkouts for a person to edit. Each stays in the home until its edits have been taken in.

use std::path::{Path, PathBuf};

use super::plan::Request;
use super::project::{PinEdit, Pinnable};
use super::{Capture, Home, Plan, SyncOptions};
use crate::base::error::{Error, IoContext as _, Result, if_found};
use crate::base::merge::Side;
use crate::base::notice::{Need, Notices};
use crate::base::path::RealPath;
use crate::curate::overlay::edits::{OverlayEdit, Revise, Revision};
use crate::curate::overlay::merge::{Conflict, SUFFIXES, merge_trees};
use crate::curate::overlay::text::has_markers;
use crate::curate::triage::Selection;
use crate::folder::checkout::{Manifests, check_out};
use crate::folder::compare::{Detail, Version};
use crate::object::{Node, TreeId};
use crate::skill::SkillId;
use crate::store::durable::{Place, open_folder};

/// A skill's files in a scratch folder.
pub struct Workbench {
    id: SkillId,
    /// The tree that was checked out.
    start: TreeId,
    folder: PathBuf,
    is_resumed: bool,
    /// In a dry run, the folder that it is in.
    _scratch: Option<tempfile::TempDir>,
}

impl Workbench {
    /// The skill's folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Whether it has been there since an earlier command.
    pub fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    /// Deletes it, with any edits.
    pub fn discard(self) -> Result<()> {
        Ok(self.folder.parent().map_or(Ok(()), fs_err::remove_dir_all)?)
    }
}

/// An overlay that does not merge with what its source has now.
pub struct Unmerged {
    id: SkillId,
    /// Base, ours and theirs.
    sides: [TreeId; 3],
    /// The new base, if it is a project's pin that is to move.
    pin: Option<Pinnable>,
    marked: TreeId,
    conflicts: Vec<Conflict>,
}

impl Unmerged {
    /// In order of path.
    pub fn conflicts(&self) -> &[Conflict] {
        &self.conflicts
    }
}

impl Home {
    /// Checks out the accepted version of a skill, or finds the checkout whose edits still wait.
    pub fn open_for_edit(&self, id: &SkillId) -> Result<Workbench> {
        let accepted = self.current()?.catalog.known_skill(id)?.accepted;
        let accepted = accepted.ok_or_else(|| {
            Error::invalid(
                format!("`{id}` has no accepted version"),
                format!("run `skillstow accept {id}` first"),
            )
        })?;
        let names = if_found(fs_err::read_dir(self.store.layout().edits()))?
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        let mut earlier = names
            .filter_map(|name| name.to_str()?.strip_prefix(&format!("{id}.edit."))?.parse().ok());
        self.workbench(id, "edit", earlier.next().unwrap_or(accepted))
    }

    /// Checks out a merge with its conflicts marked, or finds the checkout in which it is being resolved.
    pub fn open_for_resolving(&self, unmerged: &Unmerged) -> Result<Workbench> {
        self.workbench(&unmerged.id, "merge", unmerged.marked)
    }

    fn workbench(&self, id: &SkillId, purpose: &str, start: TreeId) -> Result<Workbench> {
        let layout = self.store.layout();
        let mut parent = layout.edits().join(format!("{id}.{purpose}.{start}"));
        let (is_resumed, mut scratch) = (parent.exists(), None);
        if !is_resumed {
            let within = if layout.is_read_only() {
                tempfile::env::temp_dir()
            } else {
                layout.create().map(|_| layout.edits())?
            };
            fs_err::create_dir_all(&within)?;
            // Half a checkout must never pass for one from which files were deleted.
            let staged = tempfile::tempdir_in(&within).at("create a folder in", &within)?;
            let place = Place {
                folder: &open_folder(staged.path()).at("open", staged.path())?,
                name: id.as_str().as_ref(),
            };
            check_out(&self.store, &Node::Folder(start).into(), &[place], Manifests::Named)?;
            if layout.is_read_only() {
                (parent, scratch) = (staged.path().into(), Some(staged));
            } else {
                fs_err::rename(staged.path(), &parent)?;
            }
        }
        Ok(Workbench {
            id: id.clone(),
            start,
            folder: parent.join(id.as_str()),
            is_resumed,
            _scratch: scratch,
        })
    }

    /// Whether anything in it has been changed.
    pub fn has_edits(&self, workbench: &Workbench) -> Result<bool> {
        let live = Version::live(
            &self.store,
            workbench.folder.parent().unwrap_or(&workbench.folder),
            workbench.id.as_str(),
        )?;
        Ok(!Version::stored(&self.store, Some(workbench.start))?
            .changes_to(&live, Detail::Names)?
            .is_empty())
    }

    /// Plans accepting a checkout's edits, as [`Self::plan_capture`] does a copy's.
    pub fn plan_edit(
        &self,
        workbench: &Workbench,
        prefer: Option<Side>,
        sync: Option<SyncOptions>,
    ) -> Result<Capture<'_>> {
        let (mut notices, mut findings) = (Notices::default(), Vec::new());
        let (id, from) = (workbench.id.clone(), workbench.start);
        let tree = self.read_edits(
            &self.current()?,
            &RealPath::resolve(&workbench.folder)?,
            (&id, from),
            &mut notices,
            &mut findings,
        )?;
        let edit = Revise {
            revisions: Vec::from_iter(tree.map(|tree| Revision { id, from, tree })),
            prefer,
            verb: "Edit",
        };
        Ok(Capture { plan: self.plan(Request { notices, ..Request::of(edit, sync) })?, findings })
    }

    /// The conflict that `update` has met in a skill's overlay.
    pub fn unmerged(&self, id: &SkillId) -> Result<Unmerged> {
        self.unmerged_of(id, self.current()?.catalog.known_skill(id)?.known_conflict()?, None)
    }

    /// The same for a pin of the nearest project. It fetches the pin's origin.
    pub fn unmerged_pin(&self, id: &SkillId) -> Result<Unmerged> {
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
    pub fn plan_resolve_for(
        &self,
        unmerged: &Unmerged,
        side: Side,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        let tree = merge_trees(&self.store, unmerged.sides, Some(side))?.tree;
        self.plan_resolution(unmerged, Some(tree), Notices::default(), sync)
    }

    /// Plans accepting the merge as it is in `workbench`, unless some conflict is still marked there.
    pub fn plan_resolve(
        &self,
        unmerged: &Unmerged,
        workbench: &Workbench,
        sync: Option<SyncOptions>,
    ) -> Result<Capture<'_>> {
        let (mut notices, mut findings) = (Notices::default(), Vec::new());
        let folder = RealPath::resolve(&workbench.folder)?;
        let tree = self.read_edits(
            &self.current()?,
            &folder,
            (&unmerged.id, unmerged.marked),
            &mut notices,
            &mut findings,
        )?;
        let [ours, theirs] = [1, 2].map(|side| self.store.files(unmerged.sides[side]));
        let (ours, theirs) = (ours?, theirs?);
        for (path, node) in tree.map(|tree| self.store.files(tree)).transpose()?.unwrap_or_default()
        {
            // A side's own file may be about such markers.
            let is_new = [&ours, &theirs].iter().all(|side| side.get(&path) != Some(&node));
            let has_suffix = path.names().any(|name| {
                SUFFIXES.iter().any(|suffix| name.as_bytes().ends_with(suffix.as_bytes()))
            });
            let what = match node.as_file().filter(|_| is_new) {
                Some(_)
                    if has_suffix && !ours.contains_key(&path) && !theirs.contains_key(&path) =>
                {
                    "is one side's version; rename it to keep it, or delete it"
                }
                Some((blob, _)) if has_markers(&self.store.blob(blob)?) => {
                    "still has conflict markers"
                }
                _ => continue,
            };
            notices.needs.push(Need::rerun("unresolved", format!("`{folder}/{path}` {what}"), &[]));
        }
        Ok(Capture { plan: self.plan_resolution(unmerged, tree, notices, sync)?, findings })
    }

    fn plan_resolution(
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
                PinEdit::Move(vec![Pinnable::over(base.clone(), tree)]),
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
