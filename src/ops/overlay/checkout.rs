//! Checks skills out for a person to edit. A checkout stays in the home until its edits have been
//! taken in.

use std::path::{Path, PathBuf};

use super::capture::Capture;
use super::conflicts::{Unmerged, plan_resolution, unresolved_conflicts};
use super::read_edits::read_edits;
use crate::curate::overlay::edits::{Revise, Revision};
use crate::curate::overlay::merge::merge_trees;
use crate::curate::overlay::variants::with_edit_in_all_variants;
use crate::folder::compare::{Detail, Version};
use crate::home::Home;
use crate::home::copies::write_copy;
use crate::object::TreeId;
use crate::ops::editable::write_back::request_for_edits;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request, SyncOptions};
use crate::skill::SkillId;
use crate::store::durable::{delete_folder_patiently, rename_patiently};
use crate::util::diff::Diff;
use crate::util::error::{Error, IoContext as _, Result, if_found};
use crate::util::merge3::{Merge3, Side};
use crate::util::notice::Notices;
use crate::util::path::RealPath;

/// A skill's files in a scratch folder. `edit` and `resolve` open one, let the user change it, and
/// pass it to `plan_checkout_edits`.
pub(crate) struct EditCheckout {
    id: SkillId,
    /// The tree that was checked out.
    start: TreeId,
    purpose: Purpose,
    folder: PathBuf,
    is_resumed: bool,
    others: Vec<PathBuf>,
    /// The temporary folder that holds the checkout in a dry run.
    _scratch: Option<tempfile::TempDir>,
}

enum Purpose {
    /// The user edits the skill. The side, if any, wins a conflict.
    Edit(Option<Side>),
    Resolve(Box<Unmerged>),
}

impl EditCheckout {
    /// Returns the skill's folder.
    pub(crate) fn path(&self) -> &Path {
        &self.folder
    }

    /// Returns whether an earlier command made this checkout.
    pub(crate) fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    /// Returns the other unfinished checkouts of the same skill, which this one does not continue.
    pub(crate) fn others(&self) -> &[PathBuf] {
        &self.others
    }

    /// Deletes the checkout, with any edits.
    pub(crate) fn discard(self) -> Result<()> {
        Ok(delete_folder_patiently(self.parent())?)
    }

    /// Moves the checkout to where no command opens it again, and returns that folder.
    pub(crate) fn set_aside(self) -> Result<PathBuf> {
        let named = |number: u32| {
            self.parent()
                .with_file_name(format!("{}.kept.{number}", self.id))
        };
        let kept = named(
            (1..u32::MAX)
                .find(|number| !named(*number).exists())
                .unwrap_or_default(),
        );
        rename_patiently(self.parent(), &kept)?;
        Ok(kept.join(self.id.as_str()))
    }

    fn parent(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }
}

/// Checks out the accepted version of a skill, or finds the checkout whose edits still wait.
///
/// `prefer` wins where they conflict with what has been accepted since. Ours is the edit.
pub(crate) fn open_for_edit(
    home: &Home,
    id: &SkillId,
    prefer: Option<Side>,
) -> Result<EditCheckout> {
    let accepted = home.current()?.catalog.known_skill(id)?.accepted;
    let accepted = accepted.ok_or_else(|| {
        Error::invalid(
            format!("`{id}` has no accepted version"),
            format!("run `skillstow accept {id}` first"),
        )
    })?;
    let earlier = list_checkouts(home, &format!("{id}.edit."))?;
    let start = earlier
        .iter()
        .find_map(|path| path.extension()?.to_str()?.parse().ok());
    edit_checkout(
        home,
        id.clone(),
        start.unwrap_or(accepted),
        Purpose::Edit(prefer),
    )
}

/// Checks out a merge with its conflicts marked, or finds the checkout in which it is being
/// resolved.
pub(crate) fn open_for_resolving(home: &Home, unmerged: Unmerged) -> Result<EditCheckout> {
    edit_checkout(
        home,
        unmerged.id.clone(),
        unmerged.marked,
        Purpose::Resolve(unmerged.into()),
    )
}

/// Returns the folders in `edits/` whose names begin with `prefix`, in order. Staging folders are
/// left out.
pub(crate) fn list_checkouts(home: &Home, prefix: &str) -> Result<Vec<PathBuf>> {
    let Some(entries) = if_found(fs_err::read_dir(home.store.layout().edits()))? else {
        return Ok(Vec::new());
    };
    let mut paths = Vec::new();
    for entry in entries.flatten() {
        if let Some(name) = entry.file_name().to_str()
            && name.starts_with(prefix)
            && !name.starts_with('.')
        {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// Checks the tree `start` out, unless an earlier command has left a checkout of it.
fn edit_checkout(
    home: &Home,
    id: SkillId,
    start: TreeId,
    purpose: Purpose,
) -> Result<EditCheckout> {
    let layout = home.store.layout();
    let prefix = match purpose {
        Purpose::Edit(_) => format!("{id}.edit."),
        Purpose::Resolve(_) => format!("{id}.merge."),
    };
    let mut parent = layout.edits().join(format!("{prefix}{start}"));
    let mut others = list_checkouts(home, &prefix)?;
    others.retain(|other| *other != parent);
    let is_resumed = parent.exists();
    let mut scratch = None;
    if !is_resumed {
        let within = if layout.is_read_only() {
            tempfile::env::temp_dir()
        } else {
            layout.create()?;
            layout.edits()
        };
        fs_err::create_dir_all(&within)?;
        // Half a checkout must never pass for one from which files were deleted.
        let staged = tempfile::tempdir_in(&within).with_path("create a folder in", &within)?;
        write_copy(&home.store, start, staged.path(), &id)?;
        if layout.is_read_only() {
            parent = staged.path().into();
            scratch = Some(staged);
        } else {
            rename_patiently(staged.path(), &parent)?;
        }
    }
    let folder = parent.join(id.as_str());
    Ok(EditCheckout {
        id,
        start,
        purpose,
        folder,
        is_resumed,
        others,
        _scratch: scratch,
    })
}

/// Returns whether anything in the checkout has been changed.
pub(crate) fn has_edits(home: &Home, checkout: &EditCheckout) -> Result<bool> {
    checkout_differs(home, checkout, checkout.start)
}

fn checkout_differs(home: &Home, checkout: &EditCheckout, tree: TreeId) -> Result<bool> {
    let live = Version::live(
        &home.store,
        checkout.parent(),
        checkout.id.as_str(),
        Some(tree),
    )?;
    Ok(!Version::stored(&home.store, Some(tree))?
        .changes_to(&live, Detail::Names)?
        .is_empty())
}

/// Plans accepting a checkout as it is now: edits as `plan_capture` does a copy's, and a merge
/// unless some conflict is still marked.
pub(crate) fn plan_checkout_edits<'a>(
    home: &'a Home,
    checkout: &EditCheckout,
    sync: Option<SyncOptions>,
) -> Result<Capture<'a>> {
    let mut notices = Notices::default();
    let mut findings = Vec::new();
    let id = checkout.id.clone();
    let from = checkout.start;
    let current = home.current()?;
    let folder = RealPath::resolve(&checkout.folder)?;
    let tree = read_edits(
        home,
        &current,
        &folder,
        &id,
        from,
        &mut notices,
        &mut findings,
    )?;
    let mut is_partial = match tree {
        Some(tree) => checkout_differs(home, checkout, tree)?,
        None => true,
    };
    let plan = match &checkout.purpose {
        Purpose::Resolve(unmerged) => {
            if let Some(tree) = tree {
                notices
                    .needs
                    .extend(unresolved_conflicts(home, unmerged, &folder, tree)?);
            }
            plan_resolution(home, unmerged, tree, notices, sync)?
        }
        Purpose::Edit(prefer) => {
            let accepted = current.catalog.skill(&id)?.and_then(|skill| skill.accepted);
            if let (Some(Side::Theirs), Some(tree), Some(accepted)) = (prefer, tree, accepted) {
                let merged = merge_trees(&home.store, Merge3::new(from, tree, accepted), None)?;
                is_partial |= merged.clean().is_none();
            }
            let mut revisions = Vec::new();
            if let Some(tree) = tree {
                let edit = Diff::new(from, tree);
                let tree = with_edit_in_all_variants(&home.store, edit, &id, &mut notices)?;
                revisions.push(Revision { id, from, tree });
            }
            let edit = Revise {
                revisions,
                prefer: *prefer,
                verb: "Edit",
            };
            let request = Request {
                deployment: sync.map_or(Deployment::None, Deployment::Sync),
                ..request_for_edits(home, &current, edit, notices)?
            };
            make_plan(home, request)?
        }
    };
    Ok(Capture {
        plan,
        findings,
        is_partial,
    })
}
