//! Putting staged content in place. Each step can be run again after a crash at any point in it.
//!
//! What a swap displaces is hashed only afterwards, when no editor can reach it by its old path.
//! If it is not what was rescued, it goes back.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::Duration;

use rayon::prelude::*;

use super::carry::{Late, link_local_files, move_late_files};
use super::intent::{Step, Transition};
use super::plan::SkipReason;
use super::site::LockedDir;
use super::stage::{Stage, remove_entry};
use crate::folder::Content;
use crate::folder::checkout::{Manifests, rename_manifests};
use crate::folder::local::LocalFile;
use crate::folder::scan::{Local, scan_except};
use crate::object::TreePath;
use crate::platform::files::open_real_folder;
use crate::store::Hashing;
use crate::store::durable::{self, Place};
use crate::util::error::{Error, ErrorKind, IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;

const RETRIES: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Run {
    First,
    /// Some steps may be done, or half done.
    Resumed,
    /// Someone deleted the stage after a crash, so only the target tells what was done.
    StageLost,
}

/// `None` if the step is done. An error leaves the intent armed, for the next writer.
type Outcome = Result<Option<SkipReason>>;

pub(super) struct Swapper<'a> {
    pub(super) site: &'a LockedDir,
    pub(super) stage: &'a Stage,
    pub(super) token: &'a str,
    pub(super) run: Run,
}

/// The three places of one step.
#[derive(Clone, Copy)]
struct Places<'a> {
    live: Place<'a>,
    new: Place<'a>,
    old: Place<'a>,
    shown: &'a Path,
    /// The local files that are carried over, and do not count in any of the three.
    local: &'a [TreePath],
}

impl Places<'_> {
    fn holds(&self, place: Place<'_>, content: &Content) -> bool {
        holds(place, Some(content), self.local)
    }
}

impl Swapper<'_> {
    /// Gives one outcome for each step, once the swaps are durable.
    pub(super) fn swap_all(&self, steps: &[Step]) -> Result<Vec<Option<SkipReason>>> {
        // Removals go first, since a file may be giving way to a folder of the same name.
        let mut outcomes = vec![None; steps.len()];
        for removing in [true, false] {
            let due = |step: &Step| step.incoming().is_none() == removing;
            let work = steps.par_iter().zip(&mut outcomes).filter(|(step, _)| due(step));
            work.try_for_each(|(step, outcome)| self.swap(step).map(|result| *outcome = result))?;
            if removing {
                steps
                    .iter()
                    .filter(|step| due(step))
                    .for_each(|step| self.prune_parents(step.path.as_ref()));
            }
        }
        let parents: BTreeSet<_> =
            steps.iter().flat_map(|step| step.path.as_ref().ancestors().skip(1)).collect();
        let sync = |parent: &Path| {
            let parent = Path::new(".").join(parent);
            if_found(durable::sync_entry("swap-sync", &self.site.folder, parent)).map(drop)
        };
        parents.into_iter().try_for_each(sync).with_path("write in", &self.site.root)?;
        Ok(outcomes)
    }

    fn prune_parents(&self, path: &Path) {
        let parents = path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
        // Only an empty folder can be removed, and the first that is not ends it.
        let _ = parents.into_iter().try_for_each(|parent| self.site.folder.remove_dir(parent));
    }

    fn swap(&self, step: &Step) -> Outcome {
        let Some(Transition { before, after }) = &step.files else { return Ok(None) };
        let shown = self.site.root.join(&step.path);
        let parent_of = if self.run == Run::First {
            LockedDir::parent_of
        } else {
            LockedDir::guarded_parent_of
        };
        let (parent, name) = match parent_of(self.site, step.path.as_ref()) {
            Ok(place) => place,
            Err(error) => return refused(error, &shown),
        };
        let number = step.number.to_string();
        let staged = |folder| Place { folder, name: number.as_ref() };
        let places = Places {
            live: Place { folder: &parent, name },
            new: staged(&self.stage.new),
            old: staged(&self.stage.old),
            shown: &shown,
            local: &step.local,
        };
        if self.run == Run::StageLost {
            return Ok((!holds(places.live, after.as_deref(), places.local)).then(|| lost(&shown)));
        }
        let is_exposed = self.stage.manifests == Manifests::Disguised;
        let rename_manifests = |to: Manifests| {
            let is_folder = is_exposed
                && self.stage.new.symlink_metadata(&number).is_ok_and(|found| found.is_dir());
            let renamed =
                is_folder.then(|| rename_manifests(&self.stage.new.open_dir(&number)?, to));
            renamed.unwrap_or(Ok(())).with_path("write in", &self.stage.path)
        };
        let outcome = rename_manifests(Manifests::Named).and_then(|()| match (before, after) {
            (None, None) => Ok(None),
            (None, Some(after)) => self.install(places, after),
            (Some(before), None) => self.move_out(places, before),
            (Some(before), Some(after)) => self.replace(places, before, after),
        });
        // The stage outlasts an error, where agents look.
        let outcome = outcome.inspect_err(|_| _ = rename_manifests(Manifests::Disguised))?;
        self.move_late_files(places).with_path("keep the local files of", &shown)?;
        if is_exposed && before.is_some() && outcome.is_none() {
            // Or a power cut could bring the old copy back, half deleted.
            durable::sync_entry("swap-sync", &parent, ".")
                .with_path("write in", &self.site.root)?;
            self.discard(places).with_path("remove a folder in", &self.stage.path)?;
        }
        Ok(outcome)
    }

    fn install(&self, places: Places<'_>, after: &Content) -> Outcome {
        if self.run == Run::Resumed {
            if !places.new.is_taken()? {
                return Ok(None);
            }
            if !places.holds(places.new, after) {
                return Ok(Some(lost(places.shown)));
            }
        }
        match patiently(|| places.new.move_to(places.live)) {
            Ok(()) => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Ok(Some(SkipReason::Foreign))
            }
            Err(error) => refused(error, places.shown),
        }
    }

    fn move_out(&self, places: Places<'_>, before: &Content) -> Outcome {
        if !places.old.is_taken()? {
            match patiently(|| places.live.move_to(places.old)) {
                Ok(()) => failpoint("moved-out")?,
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                Err(error) => return refused(error, places.shown),
            }
        }
        if places.holds(places.old, before) {
            Ok(None)
        } else {
            self.move_back(places).map(|kept| kept.or(Some(SkipReason::Drifted)))
        }
    }

    fn move_back(&self, places: Places<'_>) -> Outcome {
        match patiently(|| places.old.move_to(places.live)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.keep(places.old, places.shown)
            }
            result => result.map(|()| None).with_path("put back", places.shown),
        }
    }

    fn replace(&self, places: Places<'_>, before: &Content, after: &Content) -> Outcome {
        if self.run == Run::Resumed {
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
                    // Or it was swapped back, having been edited in its moment in place.
                    self.keep(places.new, places.shown)
                } else {
                    self.check_displaced(places, before, after)
                };
            }
        }
        if let Err(error) = self.link_local_files(places) {
            return refused(error, places.shown);
        }
        match patiently(|| places.new.exchange(places.live)) {
            Ok(true) => failpoint("exchanged")
                .map_err(Error::from)
                .and_then(|()| self.check_displaced(places, before, after)),
            Ok(false) => self.replace_in_two_moves(places, before, after),
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.install(places, after),
            Err(error) => refused(error, places.shown),
        }
    }

    fn link_local_files(&self, places: Places<'_>) -> io::Result<()> {
        if places.local.is_empty() {
            return Ok(());
        }
        // Another tool's link has its local files in the folder that it leads to.
        let Some(from) = if_found(durable::open_folder(places.shown))? else { return Ok(()) };
        link_local_files(&from, &places.new.folder.open_dir(places.new.name)?, places.local)
    }

    /// Saves what was written to the local files of whichever copy is about to be deleted.
    fn move_late_files(&self, places: Places<'_>) -> io::Result<()> {
        if places.local.is_empty() {
            return Ok(());
        }
        let late = if self.run == Run::First { Late::MissingOrNewer } else { Late::Missing };
        let open = |place: Place<'_>| open_real_folder(place.folder, place.name).ok();
        let Some(live) = open(places.live) else { return Ok(()) };
        for displaced in [places.new, places.old].into_iter().filter_map(open) {
            for path in places.local {
                move_late_files(&displaced, &live, path.as_ref(), late)?;
            }
        }
        Ok(())
    }

    fn check_displaced(&self, places: Places<'_>, before: &Content, after: &Content) -> Outcome {
        if places.holds(places.new, before) {
            return Ok(None);
        }
        let swapped_back = match patiently(|| places.new.exchange(places.live)) {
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

    /// Without an exchange, the path is absent between two renames.
    fn replace_in_two_moves(
        &self,
        places: Places<'_>,
        before: &Content,
        after: &Content,
    ) -> Outcome {
        if let Some(obstacle) = self.move_out(places, before)? {
            return Ok(Some(obstacle));
        }
        let obstacle = self.install(places, after)?;
        if obstacle.is_some() && places.old.is_taken()? {
            return Ok(self.move_back(places)?.or(obstacle));
        }
        Ok(obstacle)
    }

    /// Saves from deletion what is in no store and cannot go back to its place.
    fn keep(&self, place: Place<'_>, shown: &Path) -> Outcome {
        let name = format!("skillstow-kept-{:.8}-{}", self.token, place.name.display());
        let kept = self.stage.path.with_file_name(&name);
        place
            .move_to(Place { folder: &self.stage.parent, name: name.as_ref() })
            .with_path("create", &kept)?;
        Ok(Some(SkipReason::Failed(Error::new(
            ErrorKind::Busy,
            format!("`{}` was edited while it was being replaced", shown.display()),
            format!("a second edited version is at `{}`; keep what you need of it", kept.display()),
        ))))
    }

    /// Deletes what was displaced at once, where agents would find it. It is renamed first, so
    /// that a resumed run cannot take a half-deleted copy for an edited one.
    fn discard(&self, places: Places<'_>) -> io::Result<()> {
        let name = format!("discarded-{}", places.new.name.display());
        let bin = Place { folder: &self.stage.folder, name: name.as_ref() };
        for place in [places.new, places.old] {
            if place.is_taken()? {
                remove_entry(bin)?;
                place.move_to(bin)?;
            }
        }
        // What cannot be deleted is reported when the stage goes.
        let _ = remove_entry(bin);
        Ok(())
    }
}

/// Whether exactly `content` is at `place`, but for the paths in `local`. What cannot be read is not.
pub(super) fn holds(place: Place<'_>, content: Option<&Content>, local: &[TreePath]) -> bool {
    let local: Vec<_> =
        local.iter().map(|path| LocalFile { path: path.clone(), stands_for: None }).collect();
    match (scan_except(place, place.name, Local::Listed(&local), &mut Hashing), content) {
        (Ok(Some(found)), Some(content)) => {
            found.content.exact == content.exact && found.special.is_empty()
        }
        (found, content) => matches!((found, content), (Ok(None), None)),
    }
}

fn patiently<T>(rename: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..RETRIES {
        match rename() {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                std::thread::sleep(RETRY_PAUSE)
            }
            result => return result,
        }
    }
    rename()
}

/// What is wrong with one path costs that step. What is wrong with the disk ends the run, so that
/// the next writer finishes all of it.
fn refused(error: io::Error, shown: &Path) -> Outcome {
    let is_busy = error.kind() == io::ErrorKind::ResourceBusy;
    Err(error).with_path("swap", shown).or_else(|error| match error {
        _ if error.is_disk_fault() => Err(error),
        _ if is_busy => Ok(Some(SkipReason::Failed(
            error.with_hint("stop what holds or mounts it, then run `skillstow sync`"),
        ))),
        _ => Ok(Some(SkipReason::Failed(error))),
    })
}

fn lost(shown: &Path) -> SkipReason {
    let message = format!("what was staged for `{}` has been damaged", shown.display());
    SkipReason::Failed(Error::new(ErrorKind::Damaged, message, "run `skillstow sync`"))
}
