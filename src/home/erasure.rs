//! Erases purged content. A journal lets the next writer finish the work after a crash.

use std::collections::BTreeSet;
use std::path::{Component, PathBuf};

use serde::{Deserialize, Serialize};

use super::Home;
use super::collection::Collection;
use super::purged_files::{clear_caches, remove_durably};
use crate::deploy::{Intent, StepContents};
use crate::object::{ObjectId, TreeId, TreePath};
use crate::platform::conventions::PathText as _;
use crate::skill::secrets;
use crate::store::{HomeLock, OperationId, OperationLog, Store, durable};
use crate::util::code::Code;
use crate::util::document::{Versioned, read_json, write_json};
use crate::util::error::{IoContext as _, Result, if_found};
use crate::util::failpoint::failpoint;
use crate::util::notice::Warning;
use crate::util::path::RealPath;

/// The journal of a purge, which lists all that it erases. It is safe to carry out twice.
#[derive(Serialize, Deserialize)]
pub(crate) struct Erasure {
    pub(crate) version: u32,
    /// The purged trees. The journal takes effect once head marks all of them as purged.
    pub(crate) trees: BTreeSet<TreeId>,
    /// The trees, their renderings, and the records that quote them.
    pub(crate) objects: BTreeSet<ObjectId>,
    /// Other trees and files that hold some of the content, and that no revision names.
    pub(crate) roots: BTreeSet<ObjectId>,
    /// The steps of operations that have rescued more than an unedited copy of the content.
    pub(crate) steps: Vec<LoggedStep>,
    /// Folders to delete, relative to the home.
    pub(crate) folders: Vec<PathBuf>,
}

/// Names one step in the operation log.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct LoggedStep {
    pub(crate) operation: OperationId,
    pub(crate) root: RealPath,
    pub(crate) path: TreePath,
}

impl Versioned for Erasure {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Default for Erasure {
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            trees: BTreeSet::new(),
            objects: BTreeSet::new(),
            roots: BTreeSet::new(),
            steps: Vec::new(),
            folders: Vec::new(),
        }
    }
}

/// Whether a purge was interrupted, so that the next writer has to finish it.
pub(crate) fn is_unfinished(home: &Home) -> bool {
    home.store.layout().purge_journal().exists()
}

/// Finishes the purge in the journal, and erases purged content that has come back since, as it
/// does with a pull from a remote that has it or the removal of a copy. Returns whether it finished
/// a purge.
pub(crate) fn finish(home: &Home, lock: &HomeLock) -> Result<bool> {
    erase(home, lock).map_err(|error| {
        let remedy = error
            .hint()
            .trim_end_matches(", then run the command again");
        let hint =
            format!("the purge is not finished: {remedy}, then run `skillstow sync` to finish it");
        error.with_hint(hint)
    })
}

/// Does what [`finish`] does, for a command whose own work does not depend on it.
pub(crate) fn finish_or_warn(home: &Home, lock: &HomeLock) -> Option<Warning> {
    match finish(home, lock) {
        Ok(false) => None,
        Ok(true) => Some(Warning::new(
            Code::Recovered,
            "finished a purge that was interrupted",
        )),
        Err(error) => Some(Warning::new(Code::Unfinished, error.with_next_step())),
    }
}

fn erase(home: &Home, lock: &HomeLock) -> Result<bool> {
    let store = &home.store;
    let path = store.layout().purge_journal();
    let erasure = match if_found(fs_err::read(&path))? {
        Some(bytes) => read_json::<Erasure>(format_args!("`{}`", path.with_slashes()), &bytes)
            .map_err(|error| {
                error.if_damaged("delete that file, and run `skillstow purge` again")
            })?,
        None if has_come_back(store)? => {
            home.discard_mirrors_with_purged_content()?;
            let erasure = Erasure::default();
            erasure.save(home, lock)?;
            erasure
        }
        None => return Ok(false),
    };
    let trust = home.current()?.catalog.trust;
    let is_committed = erasure.trees.iter().all(|tree| trust.is_purged(*tree));
    if is_committed {
        erasure.carry_out(home, lock)?;
    }
    failpoint("purge-finish").with_path("delete", &path)?;
    fs_err::remove_file(&path)?;
    durable::sync_folder("purge-finish-sync", path.parent().unwrap_or(&path))?;
    Ok(is_committed && !erasure.trees.is_empty())
}

/// Whether the last operation has stored purged content again.
fn has_come_back(store: &Store) -> Result<bool> {
    let purged = store.purged()?;
    if purged.is_empty() {
        return Ok(false);
    }
    if purged.iter().any(|id| store.has_published_id(*id)) {
        return Ok(true);
    }
    // A copy with litter or local files in it is rescued under another id.
    let log = OperationLog::new(store.layout());
    let Some(last) = log.ids()?.pop() else {
        return Ok(false);
    };
    let intents = log.get::<Intent>(last)?.targets;
    Ok(intents
        .iter()
        .flat_map(Intent::contents)
        .any(|step| rescues_unedited_copy(&step, &purged)))
}

fn rescues_unedited_copy(step: &StepContents<'_>, purged: &BTreeSet<ObjectId>) -> bool {
    step.displaced
        .is_some_and(|copy| purged.contains(&copy.significant().id()))
}

impl Erasure {
    pub(crate) fn save(&self, home: &Home, _lock: &HomeLock) -> Result<()> {
        durable::replace_file(&home.store.layout().purge_journal(), &write_json(self)?)
    }

    /// Erases all that the journal lists. References go before what they refer to, so that the
    /// store is sound at every instant.
    fn carry_out(&self, home: &Home, lock: &HomeLock) -> Result<()> {
        let store = &home.store;
        let mut purged = &store.purged()? | &self.objects;
        store.declare_absent(lock, &(&self.objects | &self.roots))?;
        store.set_purged(lock, &purged)?;
        self.rewrite_operations(home, lock, &purged)?;
        for folder in &self.folders {
            let is_inside = folder
                .components()
                .all(|part| matches!(part, Component::Normal(_)));
            if is_inside && folder.file_name().is_some() {
                remove_durably(&store.layout().root().join(folder))?;
            }
        }
        if !self.trees.is_empty() {
            clear_caches(home, &self.trees)?;
        }
        Collection::for_purge(self.roots.clone()).run(home, lock)?;

        // What is still stored is part of something that stays, so its presence is no sign of a
        // return.
        purged.retain(|id| !store.has_published_id(*id));
        store.set_purged(lock, &purged)
    }

    /// Takes purged content and secrets out of the operation log.
    fn rewrite_operations(
        &self,
        home: &Home,
        lock: &HomeLock,
        purged: &BTreeSet<ObjectId>,
    ) -> Result<()> {
        // The home's own store may have new objects for a plan that is not applied yet. Those must
        // not be published along with these, or they would be collected as garbage.
        let store = Store::new(home.store.layout().clone());
        store.load_packs()?;
        let log = OperationLog::new(home.store.layout());
        for id in log.ids()? {
            let mut operation = log.get::<Intent>(id)?;
            let message = secrets::redact(&operation.message).into_owned();
            let mut is_changed = message != operation.message;
            operation.message = message;
            for intent in &mut operation.targets {
                is_changed |= self.rewrite_intent(&store, lock, id, intent, purged)?;
            }
            if is_changed {
                log.append(lock, &operation)?;
            }
        }
        Ok(())
    }

    /// Takes purged content out of what `operation` did in one folder. Returns whether there was
    /// any.
    fn rewrite_intent(
        &self,
        store: &Store,
        lock: &HomeLock,
        operation: OperationId,
        intent: &mut Intent,
        purged: &BTreeSet<ObjectId>,
    ) -> Result<bool> {
        let mut dropped = BTreeSet::new();
        let mut reduced = Vec::new();
        for step in intent.contents() {
            let path = step.path.clone();
            let logged = LoggedStep {
                operation,
                root: intent.root.clone(),
                path: path.clone(),
            };
            if self.steps.contains(&logged) {
                dropped.insert(path);
            } else if rescues_unedited_copy(&step, purged) {
                // The user's own files in that copy are no part of what is purged.
                if let Some(content) = step.local_part(store)? {
                    reduced.push((path, content));
                } else {
                    dropped.insert(path);
                }
            }
        }
        intent.forget(&dropped);
        for (path, content) in &reduced {
            intent.reduce(path, content);
        }
        if !reduced.is_empty() {
            store.publish(lock)?;
        }
        Ok(!dropped.is_empty() || !reduced.is_empty())
    }
}

/// Content that a command has been asked to purge.
pub(crate) trait Purge {
    /// Finds every place in the home that holds the content now.
    fn find_scope(&self, home: &Home) -> Result<PurgeScope>;
}

/// What a purge erases.
pub(crate) struct PurgeScope {
    pub(crate) erasure: Erasure,
    /// A description of each loss, for the plan. It is empty if nothing is left to erase.
    pub(crate) losses: Vec<String>,
}
