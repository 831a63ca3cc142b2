//! The part of a plan that sends snapshots to a remote.

use super::change::{Change, StoreAction};
use crate::exchange::remote::{Address, Outgoing, PushMode, Pushed};
use crate::folder::intake::Limits;
use crate::home::partial_pushes::PartialPush;
use crate::home::remotes::remote_at;
use crate::home::{Home, partial_pushes};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::{Need, pluralize};

/// A push that has been checked and can be sent.
pub(crate) struct Push {
    pub(crate) address: Address,
    pub(crate) outgoing: Outgoing,
    /// How many snapshots the remote gains.
    pub(crate) sent: usize,
    /// How many snapshots the remote loses, because a revoked key has signed them.
    pub(crate) dropped: usize,
    /// The note to keep for `purge`, if the push leaves trees out.
    pub(crate) partial: Option<PartialPush>,
}

impl Push {
    pub(super) fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        if self.dropped > 0 {
            let subject = format!(
                "{} from {}",
                pluralize(self.dropped, "snapshot"),
                self.address
            );
            changes.push(Change::store(StoreAction::Drop, subject));
        }
        if self.sent > 0 {
            let subject = format!("{} to {}", pluralize(self.sent, "snapshot"), self.address);
            changes.push(Change::store(StoreAction::Push, subject));
        }
        changes
    }

    /// Sends the snapshots, or returns why the remote has refused them. It takes no lock on the
    /// home: the remote's own head decides between two pushers.
    pub(super) fn send(&self, home: &Home) -> Result<Option<Need>> {
        let remote = remote_at(home, self.address.clone(), &Limits::default());
        let mode = if home.options.dry_run {
            PushMode::DryRun
        } else {
            PushMode::Send
        };
        if let Some(need) = refusal(&remote.push(&self.outgoing, mode)?) {
            return Ok(Some(need));
        }
        // The push has succeeded. Without the note, `purge` only warns of more than it must.
        if let Some(partial) = &self.partial
            && let Err(error) = partial_pushes::record(home.store.layout(), partial.clone())
        {
            tracing::debug!(%error, "could not note what the push has left out");
        }
        Ok(None)
    }
}

/// Returns why a remote does not take a push, or `None` if it does.
pub(crate) fn refusal(pushed: &Pushed) -> Option<Need> {
    match pushed {
        Pushed::Snapshots(_) => None,
        Pushed::Behind => {
            let message = "the remote has snapshots that are not here, so nothing was pushed";
            Some(Need::run(Code::Behind, message, &["pull"]))
        }
        Pushed::UnsignedEdits => {
            let message = "the remote's files have unsigned edits; run `skillstow commit` in a \
                           clone of it first";
            Some(Need::manual(Code::PoolEdited, message))
        }
    }
}
