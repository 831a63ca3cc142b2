//! What the steps of a finished operation have rescued and placed, for `purge` to search and drop.

use std::collections::BTreeSet;

use super::intent::Intent;
use super::receipt::Entry;
use crate::folder::scan::Content;
use crate::object::TreePath;

/// The two sides of one step.
pub(crate) struct StepContents<'a> {
    pub(crate) path: &'a TreePath,
    /// What `undo` would put back.
    pub(crate) displaced: Option<&'a Content>,
    pub(crate) placed: Option<&'a Content>,
    pub(crate) entry_before: Option<&'a Entry>,
    pub(crate) entry_after: Option<&'a Entry>,
}

impl Intent {
    pub(crate) fn contents(&self) -> impl Iterator<Item = StepContents<'_>> {
        self.steps.iter().map(|step| StepContents {
            path: &step.path,
            displaced: step.files.as_ref().and_then(|files| files.before.as_deref()),
            placed: step.incoming(),
            entry_before: step.entry.as_ref().and_then(|entry| entry.before.as_deref()),
            entry_after: step.entry.as_ref().and_then(|entry| entry.after.as_deref()),
        })
    }

    /// Drops the steps at `paths`, so that `undo` leaves those paths as they are.
    pub(crate) fn forget(&mut self, paths: &BTreeSet<TreePath>) {
        self.steps.retain(|step| !paths.contains(&step.path));
    }
}
