//! The work before the commit point: rescuing what will be displaced, and staging what will come.
//! None of it changes what an agent sees.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use jiff::Timestamp;
use rayon::prelude::*;

use super::intent::{Intent, Step, Transition};
use super::plan::{DirPlan, EntryPlan, PlannedStep, SkipReason, Skipped};
use super::receipt::{Entry, Receipt};
use super::site::LockedDir;
use super::stage::{Stage, flush_during, remove_entry};
use super::stat_cache::{StatCache, TreeStats, file_system_time};
use super::survey::CopyKind;
use crate::folder::checkout::{Manifests, check_out};
use crate::folder::scan::{Local, scan, scan_except};
use crate::folder::{Content, FileStat};
use crate::object::{Node, SnapshotId, TreePath};
use crate::platform::posix::*;
use crate::store::durable::{Place, random_token};
use crate::store::{Batch, Hashing, Store};
use crate::util::document::Versioned as _;
use crate::util::error::{Error, ErrorKind, IoContext as _, Result};
use crate::util::progress::{Progress, Task};

const RESCUE_BATCH: usize = 32;
/// So many skills, or bytes, take long enough to write for the disk to start on them meanwhile.
const MANY_SKILLS: usize = 256;
const MANY_BYTES: u64 = 32 << 20;

/// One folder's part in an operation.
pub(super) struct Work<'a> {
    pub(super) site: &'a LockedDir,
    pub(super) stage: Stage,
    pub(super) intent: Intent,
    /// By step number.
    staged: Vec<Option<TreeStats>>,
    /// Why the stage could not be written. Work with a fault must not be committed.
    pub(super) fault: OnceLock<Error>,
}

/// What new receipt entries say of their operation.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    pub(super) snapshot: Option<SnapshotId>,
    pub(super) time: Timestamp,
}

impl<'a> Work<'a> {
    /// Stores all that `plan` would displace, and leaves out the steps whose files have changed.
    pub(super) fn rescue(
        store: &Store,
        site: &LockedDir,
        plan: &DirPlan,
        occasion: Occasion,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Intent> {
        let (receipt, _) = Receipt::load(&site.root)?;
        let rescued = plan.steps.par_chunks(RESCUE_BATCH).map(|steps| {
            let mut batch = store.batch();
            let rescued = steps
                .iter()
                .map(|step| rescue(store, site, step, &mut batch))
                .collect::<Result<Vec<_>>>()?;
            batch.finish().map(|()| rescued)
        });
        let rescued = rescued.collect::<Result<Vec<_>>>()?.into_iter().flatten();

        let mut steps = Vec::with_capacity(plan.steps.len());
        for (number, (planned, rescued)) in plan.steps.iter().zip(rescued).enumerate() {
            let path = planned.path.clone();
            let Ok(Rescued { files, local }) = rescued else {
                skipped.push(Skipped {
                    root: site.root.clone(),
                    path,
                    obstacle: SkipReason::Drifted,
                });
                continue;
            };
            let entry = planned.entry.as_ref().map(|entry| -> Result<_> {
                let folder = path.to_string().parse()?;
                Ok(Transition::new(
                    receipt.skills.get(&folder).cloned(),
                    occasion.entry(folder, entry),
                ))
            });
            let forced = planned.swap.as_ref().is_some_and(|swap| swap.forced);
            let mut rescued_local = Vec::new();
            if local.is_empty()
                && let Some(swap) = &planned.swap
            {
                rescued_local = swap.local_paths();
            }
            steps.push(Step {
                number,
                entry: entry.transpose()?,
                path,
                files,
                forced,
                local,
                rescued_local,
            });
        }
        Ok(Intent {
            version: Intent::VERSION,
            token: random_token()?,
            lock_stamp: None,
            root: site.root.clone(),
            owners: plan.owners.clone(),
            steps,
        })
    }

    /// Makes an empty stage for `intent`.
    pub(super) fn stage(site: &'a LockedDir, mut intent: Intent) -> Result<Self> {
        intent.lock_stamp = Some(site.lock_stamp.clone());
        let numbers = intent.steps.last().map_or(0, |step| step.number + 1);
        let staged = (0..numbers).map(|_| None).collect();
        let stage = Stage::create(site, intent.has_skills())?;
        Ok(Self { site, stage, intent, staged, fault: OnceLock::new() })
    }

    /// Makes the stage durable, and forgets the stamps that are too young to be trusted later.
    fn seal_stage(&mut self) -> Result<()> {
        let staged = self.staged.iter().enumerate();
        self.stage.seal(
            &self.intent,
            staged.filter_map(|(number, copy)| Some((number, copy.as_ref()?))),
        )?;
        // Revealing a manifest will change its stamp.
        let now = file_system_time(&self.site.state)
            .ok()
            .filter(|_| self.stage.manifests == Manifests::Named);
        for copy in &mut self.staged {
            copy.take_if(|copy| now.is_none_or(|now| !copy.predates(now)));
        }
        Ok(())
    }

    /// Lets the next command know the new copies by their stamps alone.
    pub(super) fn seal_copies(&mut self) {
        let (mut seals, mut staged) =
            (StatCache::load(&self.site.state), std::mem::take(&mut self.staged));
        for step in self.intent.steps.iter().filter(|step| step.files.is_some()) {
            seals.0.remove(&step.path);
            let (Some(content), Some(mut copy)) = (step.incoming(), staged[step.number].take())
            else {
                continue;
            };
            // The swap changed the root's ctime. Adding or removing a file would change its mtime.
            if let Ok(moved) = FileStat::at(&self.site.folder, &step.path)
                && moved == (FileStat { changed: moved.changed, ..copy.root })
                && content.significant() == content.exact
                && step.local.is_empty()
            {
                copy.root = moved;
                seals.0.insert(step.path.clone(), copy.into_seal(content.exact, Vec::new()));
            }
        }
        seals.save(&self.site.state);
    }
}

impl Occasion {
    fn entry(self, folder: crate::skill::SkillId, plan: &EntryPlan) -> Option<Entry> {
        match plan {
            EntryPlan::Exactly(entry) => entry.as_deref().cloned(),
            EntryPlan::Fresh(wanted) => Some(Entry {
                folder,
                canonical: wanted.canonical,
                deployed: wanted.deployed,
                snapshot: self.snapshot,
                mode: Entry::mode_of(wanted.form).into(),
                real: if let CopyKind::Stub(real) = wanted.form { Some(real) } else { None },
                synced: self.time,
                owner: wanted.owner.clone(),
            }),
        }
    }
}

/// The files are no longer what the plan saw.
struct Changed;

/// The two sides of a step, once what it displaces is in the store.
struct Rescued {
    files: Option<Transition<Content>>,
    /// The local files that are carried over, and so were not stored.
    local: Vec<TreePath>,
}

fn rescue(
    store: &Store,
    site: &LockedDir,
    step: &PlannedStep,
    batch: &mut Batch<'_>,
) -> Result<Result<Rescued, Changed>> {
    let Some(swap) = &step.swap else { return Ok(Ok(Rescued { files: None, local: Vec::new() })) };
    let place = Place { folder: &site.folder, name: step.path.as_ref() };
    let shown = site.root.join(&step.path);
    let listed = Local::Listed(&swap.local);
    let mut after = swap.put.clone();
    let is_carried = after.as_ref().is_some_and(|after| after.exact.as_folder().is_some());

    let found = match swap.seen {
        None => None,
        Some(_) if is_carried || swap.local.is_empty() => {
            scan_except(place, &shown, listed, batch)?
        }
        // With no new copy to take them, the local files are stored too, and still are no edit.
        Some(_) => {
            let whole = scan(place, &shown, batch)?;
            let without_local = scan_except(place, &shown, listed, &mut Hashing)?;
            whole.zip(without_local).map(|(mut whole, without_local)| {
                whole.content = whole.content.judged_as(without_local.content.significant());
                whole
            })
        }
    };
    let Some(found) = found else {
        return Ok(Ok(Rescued { files: Some(Transition::new(None, after)), local: Vec::new() }));
    };
    if Some(found.content.significant()) != swap.seen || !found.special.is_empty() {
        return Ok(Err(Changed));
    }
    let local = if is_carried { swap.local_paths() } else { Vec::new() };
    if is_carried && let Some(content) = &mut after {
        content.keep_tightened_modes(&found.stamps);
        // Content that cannot be read is reported when it is staged, and costs only its step.
        if !local.is_empty()
            && let Ok(pruned) = content.clone().without(store, &local)
        {
            *content = pruned;
        }
    }
    Ok(Ok(Rescued { files: Some(Transition::new(Some(found.content), after)), local }))
}

/// Content that goes to the same path in one or more folders.
type Job<'a> = (&'a TreePath, &'a Content, Manifests);

/// Makes each stage durable, or notes its fault.
pub(super) fn seal_all(works: &mut [Work<'_>]) {
    for index in 0..works.len() {
        if works[index].fault.get().is_none()
            && let Err(error) = works[index].seal_stage()
        {
            fail_disk_of_first(&works[index..], &error);
        }
    }
}

/// Notes `error` as the fault of the first of `works`, and of all others on the same disk. The
/// kernel reports a lost write only once, and not for any particular file.
fn fail_disk_of_first(works: &[Work<'_>], error: &Error) {
    let device = |work: &Work<'_>| work.stage.folder.dir_metadata().ok().map(|found| found.dev());
    let failed = works.first().and_then(device);
    for work in works {
        if failed.is_none() || device(work) == failed {
            work.fault.get_or_init(|| error.clone());
        }
    }
}

/// The place of some content in a stage.
#[derive(Clone, Copy)]
struct Slot {
    /// An index into the operation's works.
    work: usize,
    step: usize,
}

/// Writes the content of `job` to each of `slots` whose folder has no fault yet, and returns the
/// stamps of the copies that were made. A write that fails becomes the fault of its folder, so an
/// error is about the store.
fn write_copies(
    store: &Store,
    works: &[Work<'_>],
    job: Job<'_>,
    slots: &[Slot],
) -> Result<Vec<(Slot, Option<TreeStats>)>> {
    let (_, content, manifests) = job;
    let mut slots = slots.to_vec();
    slots.retain(|slot| works[slot.work].fault.get().is_none());
    if slots.is_empty() {
        return Ok(Vec::new());
    }
    let names: Vec<_> = slots.iter().map(|slot| slot.step.to_string()).collect();
    let mut places = Vec::new();
    for (slot, name) in slots.iter().zip(&names) {
        places.push(Place { folder: &works[slot.work].stage.new, name: name.as_ref() });
    }
    let error = match check_out(store, content, &places, manifests) {
        Ok(copies) => {
            return Ok(slots.into_iter().zip(copies.iter().map(TreeStats::new)).collect());
        }
        Err(error) if error.kind() == ErrorKind::Io => error,
        Err(error) => return Err(error),
    };
    if let [slot] = slots[..] {
        works[slot.work].fault.get_or_init(|| error);
        return Ok(Vec::new());
    }
    // The error does not say which folder failed, so each is written again by itself.
    for (slot, place) in slots.iter().zip(places) {
        let work = &works[slot.work];
        if let Err(error) = remove_entry(place).with_path("write in", &work.stage.path) {
            work.fault.get_or_init(|| error);
        }
    }
    let mut copies = Vec::new();
    for slot in slots {
        copies.extend(write_copies(store, works, job, &[slot])?);
    }
    Ok(copies)
}

/// Writes all incoming content, reading what several folders share only once. A folder that cannot
/// be written gets a [`Work::fault`].
pub(super) fn stage_all(
    store: &Store,
    works: &mut [Work<'_>],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) {
    // In order of path, which is the order of the objects in their pack.
    let mut jobs = BTreeMap::<Job<'_>, Vec<_>>::new();
    for (index, work) in works.iter().enumerate() {
        for (step, content) in
            work.intent.steps.iter().filter_map(|step| Some((step, step.incoming()?)))
        {
            jobs.entry((&step.path, content, work.stage.manifests))
                .or_default()
                .push(Slot { work: index, step: step.number });
        }
    }
    let task = Task::begin(progress, "Writing copies", Some(jobs.len()));
    let write = |(job, slots): (Job<'_>, Vec<Slot>)| {
        let written = write_copies(store, works, job, &slots);
        task.advance();
        (slots, written)
    };
    let is_long = jobs.len() >= MANY_SKILLS
        || bytes_in(store, jobs.keys().map(|(_, content, _)| content.exact)) >= MANY_BYTES;
    let write_all = || Vec::from_iter(jobs).into_par_iter().map(write).collect::<Vec<_>>();
    let (outcomes, flushed) = match works.first() {
        Some(first) if is_long => flush_during(&first.stage, write_all),
        _ => (write_all(), Ok(())),
    };
    if let Err(error) = flushed {
        fail_disk_of_first(works, &error);
    }

    for (slots, written) in outcomes {
        match written {
            Ok(copies) => {
                for (slot, copy) in copies {
                    works[slot.work].staged[slot.step] = copy;
                }
            }
            // A damaged object costs the one skill.
            Err(error) => {
                for slot in slots {
                    let Work { site, intent, .. } = &mut works[slot.work];
                    for step in intent.steps.extract_if(.., |step| step.number == slot.step) {
                        let obstacle = SkipReason::Failed(error.clone());
                        skipped.push(Skipped {
                            root: site.root.clone(),
                            path: step.path,
                            obstacle,
                        });
                    }
                }
            }
        }
    }
}

/// What cannot be read is reported when it is written.
fn bytes_in(store: &Store, nodes: impl Iterator<Item = Node>) -> u64 {
    let files = |node: Node| match node {
        Node::Folder(tree) => store.files(tree).unwrap_or_default().into_values().collect(),
        _ => vec![node],
    };
    nodes
        .flat_map(files)
        .filter_map(Node::as_file)
        .fold(0, |sum, (_, size)| sum.saturating_add(size))
}
