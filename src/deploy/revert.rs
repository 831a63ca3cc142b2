//! Planning the way back from an operation's work in one folder.

use rayon::prelude::*;

use super::intent::{Intent, Step};
use super::plan::{CopyAction, DirPlan, EntryPlan, PlannedStep, PlannedSwap, SkipReason};
use super::view::{Caching, View};
use crate::folder::Content;
use crate::store::Store;
use crate::trust::SignerList;
use crate::util::error::Result;

/// Whatever has changed since `intent` was carried out counts as drift.
pub(crate) fn revert(
    store: &Store,
    intent: &Intent,
    force: bool,
    trust: &SignerList,
) -> Result<DirPlan> {
    let view = View::open(&intent.root, Caching { trust: true, refresh: false })?;
    let mut plan = DirPlan::of_target(&view, intent.owners.clone());
    let steps: Vec<_> =
        intent.steps.par_iter().map(|step| revert_step(store, &view, step, force, trust)).collect();
    for (step, reverted) in intent.steps.iter().zip(steps) {
        match reverted {
            Ok(reverted) => plan.steps.extend(reverted),
            Err(obstacle) => plan.skip(step.path.clone(), obstacle),
        }
    }
    Ok(plan)
}

fn revert_step(
    store: &Store,
    view: &View,
    step: &Step,
    force: bool,
    trust: &SignerList,
) -> Result<Option<PlannedStep>, SkipReason> {
    let returning = step.entry.as_ref().and_then(|entry| entry.before.as_ref());
    if returning.is_some_and(|entry| {
        [entry.canonical, entry.deployed].iter().any(|tree| trust.revoked_trees.contains_key(tree))
    }) {
        return Err(SkipReason::Revoked);
    }
    let skill = step.skill();
    let current_entry = skill.as_ref().and_then(|skill| view.receipt.skills.get(skill));
    let mut swap = None;
    if let Some(files) = &step.files {
        let seen = if skill.is_some() || !step.local.is_empty() {
            let deployed =
                step.entry.iter().flat_map(|entry| &entry.after).map(|entry| entry.deployed);
            let sides = [&files.after, &files.before].into_iter().flatten();
            let trees = sides.filter_map(|content| content.significant().as_folder());
            view.see_copy(store, &step.path, &Vec::from_iter(deployed.chain(trees)))
        } else {
            view.see(&step.path)
        };
        let seen = seen.map_err(SkipReason::Failed)?;
        let holds = |content: &Option<Box<Content>>| match (&seen, content) {
            (Some(seen), Some(content)) => seen.is(content.significant()),
            (seen, content) => seen.is_none() && content.is_none(),
        };
        if !holds(&files.before) {
            // Where nothing stands, nothing can be lost.
            let overrides = (seen.is_some() && !holds(&files.after)).then_some(SkipReason::Drifted);
            swap = Some(PlannedSwap::new(
                seen.as_ref(),
                files.before.as_deref().cloned(),
                overrides,
                force,
            )?);
        }
    }

    let entry = step.entry.as_ref().filter(|entry| current_entry != entry.before.as_deref());
    let is_superseded = entry.is_some_and(|entry| {
        current_entry.map(|entry| (entry.deployed, &entry.owner))
            != entry.after.as_ref().map(|entry| (entry.deployed, &entry.owner))
    });
    let action = match (&swap, entry) {
        (Some(swap), _) => swap.action(),
        (None, Some(entry)) if !is_superseded && entry.before.is_some() => CopyAction::Record,
        (None, Some(_)) if !is_superseded => CopyAction::Forget,
        (None, _) => return Ok(None),
    };
    let entry = step.entry.as_ref().map(|entry| EntryPlan::Exactly(entry.before.clone()));
    Ok(Some(PlannedStep { path: step.path.clone(), action, swap, entry }))
}
