//! Stores all that a plan would displace, so that `undo` can bring it back.

use jiff::Timestamp;
use rayon::prelude::*;

use super::intent::{Intent, Step, Transition};
use super::locked_dir::LockedDir;
use super::plan::{DirPlan, EntryPlan, PlannedStep, PlannedSwap, SkipReason, Skipped};
use super::receipt::{CopyKind, Entry, Receipt};
use crate::folder::Content;
use crate::folder::scan::{Local, Scan, scan, scan_except};
use crate::object::{SnapshotId, TreePath};
use crate::skill::SkillId;
use crate::store::durable::{Place, random_token};
use crate::store::{Batch, Hashing, Store};
use crate::util::document::Versioned as _;
use crate::util::error::Result;

/// How many steps one thread rescues into one batch.
const STEPS_PER_BATCH: usize = 32;

/// What new receipt entries record about the operation that writes them.
#[derive(Clone, Copy)]
pub(super) struct EntryOrigin {
    pub(super) snapshot: Option<SnapshotId>,
    pub(super) time: Timestamp,
}

/// Stores all that `plan` would displace, and returns the plan as an intent. A step whose files
/// have changed since it was planned goes to `skipped` instead.
pub(super) fn rescue(
    store: &Store,
    dir: &LockedDir,
    plan: &DirPlan,
    origin: EntryOrigin,
    skipped: &mut Vec<Skipped>,
) -> Result<Intent> {
    let (receipt, _) = Receipt::load(&dir.root)?;
    let batches = plan.steps.par_chunks(STEPS_PER_BATCH);
    let batches: Vec<_> = batches
        .map(|steps| rescue_batch(store, dir, steps))
        .collect::<Result<_>>()?;
    let outcomes = batches.into_iter().flatten();

    let mut steps = Vec::with_capacity(plan.steps.len());
    for (number, (planned, outcome)) in plan.steps.iter().zip(outcomes).enumerate() {
        let Some(Rescued { files, carried }) = outcome else {
            skipped.push(dir.skipped(planned.path.clone(), SkipReason::Drifted));
            continue;
        };
        let mut step = Step {
            number,
            path: planned.path.clone(),
            files,
            entry: None,
            forced: false,
            local: carried,
            rescued_local: Vec::new(),
        };
        if let Some(entry) = &planned.entry {
            let skill = planned.path.to_string().parse()?;
            let before = receipt.skills.get(&skill).cloned();
            step.entry = Some(Transition::new(before, origin.entry(skill, entry)));
        }
        if let Some(swap) = &planned.swap {
            step.forced = swap.forced;
            if step.local.is_empty() {
                step.rescued_local = swap.local_paths();
            }
        }
        steps.push(step);
    }
    Ok(Intent {
        version: Intent::VERSION,
        token: random_token()?,
        lock_digest: None,
        root: dir.root.clone(),
        owners: plan.owners.clone(),
        steps,
    })
}

/// The two sides of a step, once what it displaces is in the store.
struct Rescued {
    files: Option<Transition<Content>>,
    /// The local files that are carried over to the new copy, and so were not stored.
    carried: Vec<TreePath>,
}

/// Returns an outcome for each step, which is `None` if its files are not what the plan saw.
fn rescue_batch(
    store: &Store,
    dir: &LockedDir,
    steps: &[PlannedStep],
) -> Result<Vec<Option<Rescued>>> {
    let mut batch = store.batch();
    let mut outcomes = Vec::with_capacity(steps.len());
    for step in steps {
        outcomes.push(match &step.swap {
            Some(swap) => rescue_swap(store, dir, &step.path, swap, &mut batch)?,
            None => Some(Rescued {
                files: None,
                carried: Vec::new(),
            }),
        });
    }
    batch.finish()?;
    Ok(outcomes)
}

/// Returns `None` if the files at `path` are no longer what the plan saw.
fn rescue_swap(
    store: &Store,
    dir: &LockedDir,
    path: &TreePath,
    swap: &PlannedSwap,
    batch: &mut Batch<'_>,
) -> Result<Option<Rescued>> {
    let mut after = swap.put.clone();
    let mut carried = Vec::new();
    let Some(found) = store_displaced(dir, path, swap, batch)? else {
        return Ok(Some(Rescued {
            files: Some(Transition::new(None, after)),
            carried,
        }));
    };
    let seen = swap.seen.as_ref().map(|seen| seen.content);
    if Some(found.content.significant()) != seen || !found.special.is_empty() {
        return Ok(None);
    }

    if puts_a_folder(swap)
        && let Some(content) = &mut after
    {
        carried = swap.local_paths();
        content.keep_tightened_modes(&found.stats);
        // Content that cannot be read is reported when it is staged, and costs only its step.
        if !carried.is_empty()
            && let Ok(pruned) = content.clone().without(store, &carried)
        {
            *content = pruned;
        }
    }
    Ok(Some(Rescued {
        files: Some(Transition::new(Some(found.content), after)),
        carried,
    }))
}

/// Reads what is at `path` into `batch`. Returns `None` if nothing is there, or the plan saw
/// nothing.
fn store_displaced(
    dir: &LockedDir,
    path: &TreePath,
    swap: &PlannedSwap,
    batch: &mut Batch<'_>,
) -> Result<Option<Scan>> {
    let Some(seen) = &swap.seen else {
        return Ok(None);
    };
    let place = Place {
        folder: &dir.folder,
        name: path.as_ref(),
    };
    let shown = dir.root.join(path);
    let local = Local::Listed(&seen.local);
    if puts_a_folder(swap) || seen.local.is_empty() {
        return scan_except(place, &shown, local, &seen.bits, batch);
    }

    // With no new copy to take them, the local files are stored too. They still are no edit.
    let whole = scan(place, &shown, &seen.bits, batch)?;
    let without_local = scan_except(place, &shown, local, &seen.bits, &mut Hashing)?;
    let (Some(mut whole), Some(without_local)) = (whole, without_local) else {
        return Ok(None);
    };
    whole.content = whole.content.judged_as(without_local.content.significant());
    Ok(Some(whole))
}

fn puts_a_folder(swap: &PlannedSwap) -> bool {
    swap.put
        .as_ref()
        .is_some_and(|content| content.exact.as_folder().is_some())
}

impl EntryOrigin {
    /// Returns the receipt entry that `plan` asks for, or `None` if it removes the entry.
    fn entry(self, folder: SkillId, plan: &EntryPlan) -> Option<Entry> {
        match plan {
            EntryPlan::Exactly(entry) => entry.as_deref().cloned(),
            EntryPlan::Fresh(wanted) => Some(Entry {
                folder,
                canonical: wanted.canonical,
                deployed: wanted.deployed,
                snapshot: self.snapshot,
                mode: Entry::mode_of(wanted.kind).into(),
                real: if let CopyKind::Stub(real) = wanted.kind {
                    Some(real)
                } else {
                    None
                },
                synced: self.time,
                owner: wanted.owner.clone(),
            }),
        }
    }
}
