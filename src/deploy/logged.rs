//! Gives `purge` access to what the steps of a finished operation have rescued and placed.

use std::collections::BTreeSet;

use super::intent::{Intent, Transition};
use super::receipt::Entry;
use crate::folder::Content;
use crate::object::{Node, TreePath};
use crate::store::Store;
use crate::util::error::Result;

/// The two sides of one step.
pub(crate) struct StepContents<'a> {
    pub(crate) path: &'a TreePath,
    /// What `undo` would put back.
    pub(crate) displaced: Option<&'a Content>,
    /// The local files in `displaced`.
    rescued_local: &'a [TreePath],
    pub(crate) placed: Option<&'a Content>,
    pub(crate) entry_before: Option<&'a Entry>,
    pub(crate) entry_after: Option<&'a Entry>,
}

impl StepContents<'_> {
    /// What the step displaced, without the skill's own files. Returns `None` if it had no local
    /// ones.
    pub(crate) fn local_part(&self, store: &Store) -> Result<Option<Content>> {
        let Some(displaced) = self.displaced else {
            return Ok(None);
        };
        if self.rescued_local.is_empty() {
            return Ok(None);
        }
        let Node::Folder(tree) = displaced.exact else {
            return Ok(None);
        };
        let mut own: Vec<_> = store.files(tree)?.into_keys().collect();
        own.retain(|file| !self.rescued_local.iter().any(|local| local.contains(file)));
        let part = displaced.clone().without(store, &own)?;
        let exact = part.exact;
        Ok(Some(part.judged_as(exact)))
    }
}

impl Intent {
    /// Makes the step at `path` one that has only removed the plain files `content`.
    pub(crate) fn reduce(&mut self, path: &TreePath, content: &Content) {
        for step in self.steps.iter_mut().filter(|step| step.path == *path) {
            let after = step.incoming().cloned();
            step.files = Some(Transition::new(Some(content.clone()), after));
            step.entry = None;
            step.rescued_local.clear();
        }
    }

    pub(crate) fn contents(&self) -> impl Iterator<Item = StepContents<'_>> {
        self.steps.iter().map(|step| StepContents {
            path: &step.path,
            displaced: step.outgoing(),
            rescued_local: &step.rescued_local,
            placed: step.incoming(),
            entry_before: step.entry_before(),
            entry_after: step.entry_after(),
        })
    }

    /// Drops the steps at `paths`, so that `undo` leaves those paths as they are.
    pub(crate) fn forget(&mut self, paths: &BTreeSet<TreePath>) {
        self.steps.retain(|step| !paths.contains(&step.path));
    }
}
