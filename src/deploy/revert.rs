//! Plans how to undo an operation's work in one folder.

use rayon::prelude::*;

use super::intent::{Intent, Step};
use super::plan::{
    CopyAction, DirPlan, EntryPlan, OnConflict, PlannedStep, PlannedSwap, SkipReason,
};
use super::view::{Caching, OnDisk, View};
use crate::folder::Content;
use crate::store::Store;
use crate::trust::SignerList;
use crate::util::error::Result;

/// Plans putting back what `intent` displaced. Whatever has changed since it was carried out counts
/// as drift.
pub(crate) fn revert(
    store: &Store,
    intent: &Intent,
    on_conflict: OnConflict,
    trust: &SignerList,
) -> Result<DirPlan> {
    let view = View::open(
        &intent.root,
        Caching {
            trust: true,
            refresh: false,
        },
    )?;
    let mut plan = DirPlan::of_target(&view, intent.owners.clone());
    let steps: Vec<_> = intent
        .steps
        .par_iter()
        .map(|step| revert_step(store, &view, step, on_conflict, trust))
        .collect();
    for (step, reverted) in intent.steps.iter().zip(steps) {
        match reverted {
            Ok(Some(reverted)) => plan.steps.push(reverted),
            Ok(None) => {}
            Err(reason) => plan.skip(step.path.clone(), reason),
        }
    }
    Ok(plan)
}

/// Returns the step that undoes `step`, or `None` if there is nothing left to undo.
fn revert_step(
    store: &Store,
    view: &View,
    step: &Step,
    on_conflict: OnConflict,
    trust: &SignerList,
) -> Result<Option<PlannedStep>, SkipReason> {
    if let Some(entry) = step.entry_before()
        && (trust.revoked_trees.contains_key(&entry.canonical)
            || trust.revoked_trees.contains_key(&entry.deployed))
    {
        return Err(SkipReason::Revoked);
    }

    let mut swap = None;
    if step.files.is_some() {
        let on_disk = see(store, view, step).map_err(SkipReason::Failed)?;
        let on_disk = on_disk.as_ref();
        if !holds(on_disk, step.outgoing()) {
            // Where nothing stands, nothing can be lost.
            let is_edited = on_disk.is_some() && !holds(on_disk, step.incoming());
            let conflict = is_edited.then_some(SkipReason::Drifted);
            swap = Some(PlannedSwap::new(
                on_disk,
                step.outgoing().cloned(),
                conflict,
                on_conflict,
            )?);
        }
    }

    let action = match &swap {
        Some(swap) => swap.action(),
        None if !is_entry_to_be_reverted(view, step) => return Ok(None),
        None if step.entry_before().is_some() => CopyAction::Record,
        None => CopyAction::Forget,
    };
    let entry = step
        .entry
        .as_ref()
        .map(|entry| EntryPlan::Exactly(entry.before.clone()));
    Ok(Some(PlannedStep {
        path: step.path.clone(),
        action,
        swap,
        entry,
    }))
}

/// Reads what is at the path of `step` now. The local files of a skill are set apart.
fn see(store: &Store, view: &View, step: &Step) -> Result<Option<OnDisk>> {
    if step.skill().is_none() && step.local.is_empty() {
        return view.see(
            store,
            &step.path,
            step.incoming().map(|content| content.exact),
        );
    }
    let tree_of = |content: &Content| content.significant().as_folder();
    let candidates = [
        step.entry_after().map(|entry| entry.deployed),
        step.incoming().and_then(tree_of),
        step.outgoing().and_then(tree_of),
    ];
    let expected: Vec<_> = candidates.into_iter().flatten().collect();
    view.see_copy(store, &step.path, &expected)
}

fn holds(on_disk: Option<&OnDisk>, content: Option<&Content>) -> bool {
    match (on_disk, content) {
        (Some(on_disk), Some(content)) => on_disk.is(content.significant()),
        (None, None) => true,
        _ => false,
    }
}

/// Whether the receipt's entry differs from the one before `step`, and no later operation has
/// superseded what `step` made of it.
fn is_entry_to_be_reverted(view: &View, step: &Step) -> bool {
    let current = step
        .skill()
        .and_then(|skill| view.receipt.skills.get(&skill));
    if current == step.entry_before() {
        return false;
    }
    match (current, step.entry_after()) {
        (Some(current), Some(after)) => {
            current.deployed == after.deployed && current.owner == after.owner
        }
        (None, None) => true,
        _ => false,
    }
}
