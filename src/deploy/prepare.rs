//! Writes the incoming content of an operation to each folder's stage, and makes it durable. This
//! comes before the commit, and changes nothing that an agent sees.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rayon::prelude::*;
use tracing::debug;

use super::intent::Intent;
use super::locked_dir::LockedDir;
use super::plan::{SkipReason, Skipped};
use super::stage::{Stage, flush_during, remove_entry};
use super::stat_cache::{self, StatCache, TreeStats};
use crate::folder::Content;
use crate::folder::checkout::{Manifests, check_out};
use crate::object::{Node, TreePath};
use crate::platform::FileStat;
use crate::platform::names::why_refused;
use crate::store::Store;
use crate::store::durable::Place;
use crate::util::error::{Error, ErrorKind, IoContext as _, Result};
use crate::util::progress::{Progress, Task};

/// So many skills take long enough to write that the disk should start on them meanwhile.
const MANY_SKILLS: usize = 256;
/// So do this many bytes.
const MANY_BYTES: u64 = 32 << 20;

/// One folder's part in an operation.
pub(super) struct DirWork<'a> {
    pub(super) dir: &'a LockedDir,
    pub(super) stage: Stage,
    pub(super) intent: Intent,
    /// The stats of each staged copy, by step number.
    staged: Vec<Option<Box<TreeStats>>>,
    /// Why the stage could not be written. Work with a fault must not be committed.
    pub(super) fault: OnceLock<Error>,
}

impl<'a> DirWork<'a> {
    /// Makes an empty stage for `intent`.
    pub(super) fn stage(dir: &'a LockedDir, mut intent: Intent) -> Result<Self> {
        intent.lock_digest = Some(dir.lock_digest.clone());
        let step_count = intent.steps.last().map_or(0, |step| step.number + 1);
        let staged = (0..step_count).map(|_| None).collect();
        let stage = Stage::create(dir, &intent)?;
        Ok(Self {
            dir,
            stage,
            intent,
            staged,
            fault: OnceLock::new(),
        })
    }

    /// Makes the stage durable, and forgets the stats that are too recent to be trusted later.
    fn sync_stage(&mut self) -> Result<()> {
        debug!(stage = %self.stage.path.display(), "flushing a stage");
        self.stage.sync_to_disk(&self.intent, &self.staged)?;
        let cutoff = stat_cache::racy_cutoff(&self.dir.state);
        // Revealing a disguised manifest will change its stat.
        let will_change = self.stage.manifests == Manifests::Disguised;
        for copy in &mut self.staged {
            copy.take_if(|copy| will_change || !copy.is_trusted_by(cutoff));
        }
        Ok(())
    }

    /// Adds the new copies to the stat cache, so that the next command need not hash them.
    pub(super) fn cache_stats(&mut self) {
        let mut cache = StatCache::load(&self.dir.state);
        let mut staged = std::mem::take(&mut self.staged);
        for step in self.intent.steps.iter().filter(|step| step.files.is_some()) {
            cache.entries.remove(&step.path);
            let Some(content) = step.incoming() else {
                continue;
            };
            let Some(mut copy) = staged[step.number].take() else {
                continue;
            };
            // The swap changed the root's ctime. Adding or removing a file would change its mtime.
            if let Ok(moved) = FileStat::at(&self.dir.folder, &step.path)
                && moved
                    == (FileStat {
                        changed: moved.changed,
                        ..copy.root
                    })
                && content.significant() == content.exact
                && step.local.is_empty()
            {
                copy.root = moved;
                cache.entries.insert(
                    step.path.clone(),
                    copy.into_entry(content.exact, Vec::new()),
                );
            }
        }
        cache.save(&self.dir.state);
    }
}

/// Content that goes to the same path in one or more folders.
///
/// Jobs sort by path, which is the order of the objects in their pack.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Job<'a> {
    path: &'a TreePath,
    content: &'a Content,
    manifests: Manifests,
}

/// Makes each stage durable, or notes its fault.
pub(super) fn sync_all(works: &mut [DirWork<'_>]) {
    for index in 0..works.len() {
        if works[index].fault.get().is_none()
            && let Err(error) = works[index].sync_stage()
        {
            fail_disk_of_first(&works[index..], &error);
        }
    }
}

/// Notes `error` as the fault of the first of `works`, and of all others on the same disk. The
/// kernel reports a lost write only once, and not for any particular file.
fn fail_disk_of_first(works: &[DirWork<'_>], error: &Error) {
    let stage_id = |work: &DirWork<'_>| FileStat::of(&work.stage.folder).ok().map(|stat| stat.id);
    let failed = works.first().and_then(stage_id);
    for work in works {
        if failed.is_none_or(|failed| stage_id(work).is_some_and(|id| id.is_on_same_device(failed)))
        {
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
/// stats of the copies that were made. A write that fails becomes the fault of its folder, so an
/// error is about the store.
fn write_copies(
    store: &Store,
    works: &[DirWork<'_>],
    job: Job<'_>,
    slots: &[Slot],
) -> Result<Vec<(Slot, Option<Box<TreeStats>>)>> {
    let mut slots = slots.to_vec();
    slots.retain(|slot| works[slot.work].fault.get().is_none());
    if slots.is_empty() {
        return Ok(Vec::new());
    }
    // Each copy is staged under a number, so its real name would be met only in the swap.
    if let Some(why) = job
        .path
        .names()
        .find_map(|name| why_refused(name.as_bytes()))
    {
        return Err(Error::invalid(
            format!("it cannot have this name: {why}"),
            "add the skill again with `--as NAME`, or `skillstow disable` it here",
        ));
    }
    let names: Vec<_> = slots.iter().map(|slot| slot.step.to_string()).collect();
    let mut places = Vec::new();
    for (slot, name) in slots.iter().zip(&names) {
        places.push(Place {
            folder: &works[slot.work].stage.new,
            name: name.as_ref(),
        });
    }
    let error = match check_out(store, job.content, &places, job.manifests) {
        Ok(copies) => {
            let mut stats: Vec<_> = copies
                .iter()
                .map(|copy| TreeStats::new(copy).map(Box::new))
                .collect();
            if let [Some(first), others @ ..] = &mut stats[..] {
                for other in others.iter_mut().flatten() {
                    other.share_paths_with(first);
                }
            }
            return Ok(slots.into_iter().zip(stats).collect());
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
/// be written gets a [`DirWork::fault`].
pub(super) fn stage_all(
    store: &Store,
    works: &mut [DirWork<'_>],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) {
    let jobs = group_into_jobs(works);
    debug!(folders = works.len(), copies = jobs.len(), "staging");
    let task = Task::begin(progress, "Writing copies", Some(jobs.len()));
    let write = |(job, slots): (Job<'_>, Vec<Slot>)| {
        let written = write_copies(store, works, job, &slots);
        task.advance();
        (slots, written)
    };
    let is_long = jobs.len() >= MANY_SKILLS
        || bytes_in(store, jobs.keys().map(|job| job.content.exact)) >= MANY_BYTES;
    let write_all = || {
        Vec::from_iter(jobs)
            .into_par_iter()
            .map(write)
            .collect::<Vec<_>>()
    };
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
                    let DirWork { dir, intent, .. } = &mut works[slot.work];
                    for step in intent.steps.extract_if(.., |step| step.number == slot.step) {
                        skipped.push(dir.skipped(step.path, SkipReason::Failed(error.clone())));
                    }
                }
            }
        }
    }
}

fn group_into_jobs<'a>(works: &'a [DirWork<'_>]) -> BTreeMap<Job<'a>, Vec<Slot>> {
    let mut jobs = BTreeMap::<_, Vec<_>>::new();
    for (index, work) in works.iter().enumerate() {
        for step in &work.intent.steps {
            let Some(content) = step.incoming() else {
                continue;
            };
            let job = Job {
                path: &step.path,
                content,
                manifests: work.stage.manifests,
            };
            jobs.entry(job).or_default().push(Slot {
                work: index,
                step: step.number,
            });
        }
    }
    jobs
}

/// Adds up the sizes of the files beneath `nodes`. A tree that cannot be read counts as empty, and
/// is reported when it is written.
fn bytes_in(store: &Store, nodes: impl Iterator<Item = Node>) -> u64 {
    let mut total = 0_u64;
    for node in nodes {
        let files = match node {
            Node::Folder(tree) => store
                .files(tree)
                .unwrap_or_default()
                .into_values()
                .collect(),
            _ => vec![node],
        };
        for (_, size) in files.into_iter().filter_map(Node::as_file) {
            total = total.saturating_add(size);
        }
    }
    total
}
