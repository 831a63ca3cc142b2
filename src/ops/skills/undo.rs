//! Plans `undo`, which reverts one operation of the operation log.

use crate::curate::history::Revert;
use crate::deploy::Intent;
use crate::home::Home;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request, RevertRequest};
use crate::store::{OperationId, OperationLog};
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};

/// What is reverted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UndoOptions {
    /// The operation to revert. `None` means the last one.
    pub operation: Option<OperationId>,
    /// Revert copies that have changed since, keeping them for another `undo`.
    pub force: bool,
}

/// Plans reverting an operation in the catalog and the targets.
pub(crate) fn plan_undo(home: &Home, options: UndoOptions) -> Result<Plan<'_>> {
    let UndoOptions { operation, force } = options;
    let log = OperationLog::new(home.store.layout());
    let id = match operation {
        Some(id) => id,
        None => log.ids()?.pop().ok_or_else(|| {
            Error::not_found(
                "there is nothing to undo",
                "no command has changed this home yet",
            )
        })?,
    };
    let operation = log.get::<Intent>(id)?;
    let edit = Revert {
        before: operation.head_before,
        after: operation.head_after,
        settings: operation.settings.and_then(|sides| {
            let (before, after) = serde_json::from_value(sides.into()).ok()?;
            Some(Diff::new(before, after))
        }),
        message: format!("Undo operation {id}"),
    };
    let deployment = Deployment::Revert(RevertRequest {
        intents: operation.targets,
        force,
        operation: id,
        message: operation.message,
    });
    make_plan(
        home,
        Request {
            deployment,
            ..Request::of(edit, None)
        },
    )
}
