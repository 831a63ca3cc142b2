//! Puts staged content in place. Each step can be run again after a crash at any point in it.
//!
//! What a swap displaces is hashed only afterwards, when no editor can reach it by its old path. If
//! it is not what was rescued, it goes back.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use tracing::debug;

use super::intent::{Step, Transition};
use super::local_files::{LateFiles, link_local_files, move_late_files};
use super::locked_dir::LockedDir;
use super::plan::SkipReason;
use super::stage::{Stage, remove_entry};
use crate::folder::checkout::{Manifests, rename_manifests};
use crate::folder::local::LocalFile;
use crate::folder::scan::{Local, scan_except};
use crate::folder::{Content, ExecuteBits};
use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::platform::files::{is_busy, open_real_folder};
use crate::store::durable::{self, Place, retry_if_busy};
use crate::store::{Hashing, Store};
use crate::util::error::{Error, ErrorKind, IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;

/// Whether an intent is being carried out for the first time, or finished after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attempt {
    First,
    /// Some steps may be done, or half done.
    Resumed,
    /// Someone deleted the stage after a crash, so only the target tells what was done.
    StageLost,
}

/// The result of one step: `None` if it is done, or else why it was skipped. An error leaves the
/// intent armed, for the next writer.
type Outcome = Result<Option<SkipReason>>;

/// Carries out the steps of one intent.
pub(super) struct Swapper<'a> {
    pub(super) store: &'a Store,
    pub(super) dir: &'a LockedDir,
    pub(super) stage: &'a Stage,
    /// The intent's token, which names what is kept from deletion.
    pub(super) token: &'a str,
    pub(super) attempt: Attempt,
}

/// The three places of one step.
#[derive(Clone, Copy)]
struct Places<'a> {
    store: &'a Store,
    /// Where agents find the copy.
    live: Place<'a>,
    /// Where the new copy is staged. An exchange puts the old copy here.
    new: Place<'a>,
    /// Where a plain rename puts the old copy.
    old: Place<'a>,
    /// The full path of `live`.
    shown: &'a Path,
    /// The local files that are carried over, and do not count in any of the three.
    local: &'a [TreePath],
}

impl Places<'_> {
    fn holds(&self, place: Place<'_>, content: &Content) -> bool {
        holds(self.store, place, Some(content), self.local)
    }
}

impl Swapper<'_> {
    /// Returns one outcome for each step, once the swaps are durable.
    pub(super) fn swap_all(&self, steps: &[Step]) -> Result<Vec<Option<SkipReason>>> {
        let mut outcomes = vec![None; steps.len()];
        // Removals go first, since a file may be giving way to a folder of the same name.
        let is_removal = |step: &Step| step.incoming().is_none();
        self.swap_matching(steps, &mut outcomes, is_removal)?;
        for step in steps.iter().filter(|step| is_removal(step)) {
            self.remove_empty_parents(step.path.as_ref());
        }
        self.swap_matching(steps, &mut outcomes, |step| !is_removal(step))?;

        let parents: BTreeSet<_> = steps
            .iter()
            .flat_map(|step| step.path.as_ref().ancestors().skip(1))
            .collect();
        for parent in parents {
            let parent = Path::new(".").join(parent);
            if_found(durable::sync_entry("swap-sync", &self.dir.folder, parent))
                .with_path("write in", &self.dir.root)?;
        }
        Ok(outcomes)
    }

    /// Runs the steps that are `chosen` in parallel, and fills in their `outcomes`.
    fn swap_matching(
        &self,
        steps: &[Step],
        outcomes: &mut [Option<SkipReason>],
        chosen: impl Fn(&Step) -> bool + Sync,
    ) -> Result<()> {
        let due = steps
            .par_iter()
            .zip(outcomes)
            .filter(|(step, _)| chosen(step));
        due.try_for_each(|(step, outcome)| {
            *outcome = self.swap(step)?;
            Ok(())
        })
    }

    fn remove_empty_parents(&self, path: &Path) {
        for parent in path.ancestors().skip(1) {
            // Removing fails for the first folder that is not empty.
            if parent.as_os_str().is_empty() || self.dir.folder.remove_dir(parent).is_err() {
                break;
            }
        }
    }

    fn swap(&self, step: &Step) -> Outcome {
        let Some(files) = &step.files else {
            return Ok(None);
        };
        let shown = self.dir.root.join(&step.path);
        let opened = match self.attempt {
            Attempt::First => self.dir.parent_of(step.path.as_ref()),
            Attempt::Resumed | Attempt::StageLost => self.dir.guarded_parent_of(step.path.as_ref()),
        };
        let (parent, name) = match opened {
            Ok(opened) => opened,
            Err(error) => return skip_or_fail(error, &shown),
        };
        let number = step.number.to_string();
        let places = Places {
            store: self.store,
            live: Place {
                folder: &parent,
                name,
            },
            new: Place {
                folder: &self.stage.new,
                name: number.as_ref(),
            },
            old: Place {
                folder: &self.stage.old,
                name: number.as_ref(),
            },
            shown: &shown,
            local: &step.local,
        };
        if self.attempt == Attempt::StageLost {
            let is_done = holds(self.store, places.live, step.incoming(), places.local);
            return Ok(if is_done {
                None
            } else {
                Some(stage_damaged(&shown))
            });
        }

        let outcome = self.reveal_and_swap(places, files);
        // The stage outlasts an error, and may be where agents look.
        if outcome.is_err()
            && let Err(error) = self.rename_staged_manifests(places, Manifests::Disguised)
        {
            debug!(%error, "could not disguise a staged copy again");
        }
        let outcome = outcome?;

        self.move_late_files(places)
            .with_path("keep the local files of", &shown)?;
        if self.is_stage_exposed() && files.before.is_some() && outcome.is_none() {
            // Without this sync, a power cut could bring the old copy back, half deleted.
            durable::sync_entry("swap-sync", &parent, ".").with_path("write in", &self.dir.root)?;
            self.discard(places)
                .with_path("remove a folder in", &self.stage.path)?;
        }
        Ok(outcome)
    }

    /// Whether the stage is inside the target, where agents would find skills in it.
    fn is_stage_exposed(&self) -> bool {
        self.stage.manifests == Manifests::Disguised
    }

    fn rename_staged_manifests(&self, places: Places<'_>, to: Manifests) -> Result<()> {
        let Place { folder, name } = places.new;
        if self.is_stage_exposed() && folder.symlink_metadata(name).is_ok_and(|new| new.is_dir()) {
            let copy = folder
                .open_dir(name)
                .with_path("write in", &self.stage.path)?;
            rename_manifests(&copy, to).with_path("write in", &self.stage.path)?;
        }
        Ok(())
    }

    fn reveal_and_swap(&self, places: Places<'_>, files: &Transition<Content>) -> Outcome {
        self.rename_staged_manifests(places, Manifests::Named)?;
        match (&files.before, &files.after) {
            (None, None) => Ok(None),
            (None, Some(after)) => self.install(places, after),
            (Some(before), None) => self.move_out(places, before),
            (Some(before), Some(after)) => self.replace(places, before, after),
        }
    }

    /// Moves the staged copy to a path where nothing should be.
    fn install(&self, places: Places<'_>, after: &Content) -> Outcome {
        if self.attempt == Attempt::Resumed {
            if !places.new.is_taken()? {
                return Ok(None);
            }
            if !places.holds(places.new, after) {
                return Ok(Some(stage_damaged(places.shown)));
            }
        }
        match retry_if_busy(|| places.new.move_to(places.live)) {
            Ok(()) => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Ok(Some(SkipReason::Foreign))
            }
            Err(error) => skip_or_fail(error, places.shown),
        }
    }

    /// Moves the copy into the stage, and back again if it turns out not to be `before`.
    fn move_out(&self, places: Places<'_>, before: &Content) -> Outcome {
        if !places.old.is_taken()? {
            match retry_if_busy(|| places.live.move_to(places.old)) {
                Ok(()) => failpoint("moved-out")?,
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                Err(error) => return skip_or_fail(error, places.shown),
            }
        }
        if places.holds(places.old, before) {
            Ok(None)
        } else {
            Ok(Some(self.move_back(places)?.unwrap_or(SkipReason::Drifted)))
        }
    }

    /// Undoes [`Self::move_out`]. If the path has been taken meanwhile, the old copy is kept
    /// elsewhere.
    fn move_back(&self, places: Places<'_>) -> Outcome {
        match retry_if_busy(|| places.old.move_to(places.live)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.keep(places.old, places.shown)
            }
            Err(error) => Err(error).with_path("put back", places.shown),
            Ok(()) => Ok(None),
        }
    }

    /// Exchanges the staged copy with the one in place.
    fn replace(&self, places: Places<'_>, before: &Content, after: &Content) -> Outcome {
        if self.attempt == Attempt::Resumed {
            if !places.new.is_taken()? {
                return Ok(None);
            }
            if places.old.is_taken()? {
                return self.replace_in_two_moves(places, before, after);
            }
            if !places.holds(places.new, after) {
                let is_old_in_place = places.holds(places.live, before);
                return if is_old_in_place && places.holds(places.new, before) {
                    Ok(Some(SkipReason::Drifted))
                } else if is_old_in_place {
                    // The new copy may have been edited in its moment in place, and then swapped
                    // back.
                    self.keep(places.new, places.shown)
                } else {
                    self.check_displaced(places, before, after)
                };
            }
        }
        if let Err(error) = self.link_local_files(places) {
            return skip_or_fail(error, places.shown);
        }
        match retry_if_busy(|| places.new.exchange(places.live)) {
            Ok(true) => {
                failpoint("exchanged")?;
                self.check_displaced(places, before, after)
            }
            Ok(false) => self.replace_in_two_moves(places, before, after),
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.install(places, after),
            Err(error) => skip_or_fail(error, places.shown),
        }
    }

    fn link_local_files(&self, places: Places<'_>) -> io::Result<()> {
        if places.local.is_empty() {
            return Ok(());
        }
        // Another tool's link has its local files in the folder that it leads to.
        let Some(from) = if_found(durable::open_folder(places.shown))? else {
            return Ok(());
        };
        link_local_files(
            &from,
            &places.new.folder.open_dir(places.new.name)?,
            places.local,
        )
    }

    /// Saves what was written to the local files of whichever copy is about to be deleted.
    fn move_late_files(&self, places: Places<'_>) -> io::Result<()> {
        if places.local.is_empty() {
            return Ok(());
        }
        let late = if self.attempt == Attempt::First {
            LateFiles::MissingOrNewer
        } else {
            LateFiles::Missing
        };
        let open = |place: Place<'_>| open_real_folder(place.folder, place.name).ok();
        let Some(live) = open(places.live) else {
            return Ok(());
        };
        for displaced in [places.new, places.old].into_iter().filter_map(open) {
            for path in places.local {
                move_late_files(&displaced, &live, path.as_ref(), late)?;
            }
        }
        Ok(())
    }

    /// Checks after an exchange that the old copy is `before`, and otherwise exchanges the two
    /// again.
    fn check_displaced(&self, places: Places<'_>, before: &Content, after: &Content) -> Outcome {
        if places.holds(places.new, before) {
            return Ok(None);
        }
        let swapped_back = match retry_if_busy(|| places.new.exchange(places.live)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            result => result.with_path("put back", places.shown)?,
        };
        // The new copy was in place for a moment, or since a crash, and may have been edited too.
        if swapped_back && places.holds(places.new, after) {
            Ok(Some(SkipReason::Drifted))
        } else {
            self.keep(places.new, places.shown)
        }
    }

    /// Replaces a copy on a system that cannot exchange. The path is absent between the two
    /// renames.
    fn replace_in_two_moves(
        &self,
        places: Places<'_>,
        before: &Content,
        after: &Content,
    ) -> Outcome {
        if let Some(reason) = self.move_out(places, before)? {
            return Ok(Some(reason));
        }
        let reason = self.install(places, after)?;
        if reason.is_some() && places.old.is_taken()? {
            return Ok(self.move_back(places)?.or(reason));
        }
        Ok(reason)
    }

    /// Saves from deletion what is in no store and cannot go back to its place.
    fn keep(&self, place: Place<'_>, shown: &Path) -> Outcome {
        let name = format!("skillstow-kept-{:.8}-{}", self.token, place.name.display());
        let kept = self.stage.path.with_file_name(&name);
        place
            .move_to(Place {
                folder: &self.stage.parent,
                name: name.as_ref(),
            })
            .with_path("create", &kept)?;
        Ok(Some(SkipReason::Failed(Error::new(
            ErrorKind::Busy,
            format!(
                "`{}` was edited while it was being replaced",
                shown.with_slashes()
            ),
            format!(
                "a second edited version is at `{}`; keep what you need of it",
                kept.with_slashes()
            ),
        ))))
    }

    /// Deletes what was displaced at once, where agents would find it. It is renamed first, so
    /// that a resumed run cannot take a half-deleted copy for an edited one.
    fn discard(&self, places: Places<'_>) -> io::Result<()> {
        let name = format!("discarded-{}", places.new.name.display());
        let bin = Place {
            folder: &self.stage.folder,
            name: name.as_ref(),
        };
        for place in [places.new, places.old] {
            if place.is_taken()? {
                remove_entry(bin)?;
                retry_if_busy(|| place.move_to(bin))?;
            }
        }
        // What cannot be deleted is reported when the stage goes.
        if let Err(error) = remove_entry(bin) {
            debug!(path = %places.shown.display(), %error, "could not delete a displaced copy");
        }
        Ok(())
    }
}

/// Whether exactly `content` is at `place`, apart from the paths in `local`. Returns `false` if the
/// place cannot be read.
pub(super) fn holds(
    store: &Store,
    place: Place<'_>,
    content: Option<&Content>,
    local: &[TreePath],
) -> bool {
    let local: Vec<_> = local
        .iter()
        .map(|path| LocalFile {
            path: path.clone(),
            stands_for: None,
        })
        .collect();
    let bits = content
        .map(|content| ExecuteBits::of_node(store, content.exact))
        .unwrap_or_default();
    match (
        scan_except(
            place,
            place.name,
            Local::Listed(&local),
            &bits,
            &mut Hashing,
        ),
        content,
    ) {
        (Ok(Some(found)), Some(content)) => {
            found.content.exact == content.exact && found.special.is_empty()
        }
        (Ok(None), None) => true,
        _ => false,
    }
}

/// Turns the error of a swap into its outcome. What is wrong with one path skips that step. What is
/// wrong with the disk ends the run, so that the next writer finishes all of it.
fn skip_or_fail(error: io::Error, shown: &Path) -> Outcome {
    let is_busy = is_busy(&error);
    Err(error).with_path("swap", shown).or_else(|mut error| {
        if error.is_disk_fault() {
            return Err(error);
        }
        if is_busy {
            error = error.with_hint("stop what holds or mounts it, then run `skillstow sync`");
        }
        Ok(Some(SkipReason::Failed(error)))
    })
}

fn stage_damaged(shown: &Path) -> SkipReason {
    let message = format!(
        "what was staged for `{}` has been damaged",
        shown.with_slashes()
    );
    SkipReason::Failed(Error::new(
        ErrorKind::Damaged,
        message,
        "run `skillstow sync`",
    ))
}
