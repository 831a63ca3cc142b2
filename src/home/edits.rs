//! The commands that are one edit of the catalog, with a deployment if that is asked for.

use super::plan::{Deployment, Request};
use super::{Home, Plan, SyncOptions};
use crate::base::error::{Error, Result};
use crate::curate::history::{Restore, Revert};
use crate::curate::triage::{Accept, Reject, Remove, Selection};
use crate::deploy::Intent;
use crate::store::{OperationId, OperationLog};

impl Home {
    /// Plans accepting what waits. With `reconsider`, a skill's last rejection is taken back.
    pub fn plan_accept(
        &self,
        skills: Selection,
        reconsider: bool,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        self.plan(Request::of(Accept { skills, reconsider }, sync))
    }

    /// Plans rejecting what waits, or else what is accepted, under every name.
    pub fn plan_reject(
        &self,
        skills: Selection,
        reason: Option<String>,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        self.plan(Request::of(Reject { skills, reason }, sync))
    }

    /// Plans taking skills out of the catalog, or only off the target `from`.
    pub fn plan_remove(
        &self,
        skills: Selection,
        from: Option<String>,
        sync: Option<SyncOptions>,
    ) -> Result<Plan<'_>> {
        self.plan(Request::of(Remove { skills, from }, sync))
    }

    /// Plans a new snapshot with the skills and curation of `revision`.
    pub fn plan_restore(&self, revision: &str, sync: Option<SyncOptions>) -> Result<Plan<'_>> {
        self.plan(Request::of(Restore(self.revision(revision)?), sync))
    }

    /// Plans dropping the receipts at `targets`, or at all, which leaves the copies as plain files.
    pub fn plan_eject(&self, targets: Vec<String>) -> Result<Plan<'_>> {
        self.plan(Request { deployment: Deployment::Eject(targets), ..Request::default() })
    }

    /// Plans reverting an operation, by default the last, in the catalog and the targets.
    pub fn plan_undo(&self, operation: Option<OperationId>, force: bool) -> Result<Plan<'_>> {
        let log = OperationLog::new(self.store.layout());
        let id = match operation {
            Some(id) => id,
            None => log.ids()?.pop().ok_or_else(|| {
                Error::not_found("there is nothing to undo", "no command has changed this home yet")
            })?,
        };
        let operation = log.get::<Intent>(id)?;
        let edit = Revert {
            before: operation.head_before,
            after: operation.head_after,
            settings: operation
                .settings
                .and_then(|sides| serde_json::from_value(sides.into()).ok()),
            message: format!("Undo operation {id}"),
        };
        let deployment = Deployment::Revert { intents: operation.targets, force, operation: id };
        self.plan(Request { deployment, ..Request::of(edit, None) })
    }
}
