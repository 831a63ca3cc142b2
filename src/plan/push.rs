//! The part of a plan that sends snapshots to a remote.

use super::change::{Change, StoreAction};
use crate::exchange::remote::{Address, Outgoing, Pushed};
use crate::folder::intake::Limits;
use crate::home::partial_pushes::PartialPush;
use crate::home::remotes::remote_at;
use crate::home::{Home, partial_pushes};
use crate::util::error::Result;
use crate::util::notice::{Need, pluralize};

pub(crate) struct Push {
    pub(crate) address: Address,
    pub(crate) outgoing: Outgoing,
    pub(crate) sent: usize,
    pub(crate) dropped: usize,
    /// What to note of it, if it leaves trees out.
    pub(crate) partial: Option<PartialPush>,
}

impl Push {
    pub(crate) fn changes(&self) -> impl Iterator<Item = Change> {
        let parts =
            [(StoreAction::Drop, self.dropped, "from"), (StoreAction::Push, self.sent, "to")];
        parts.into_iter().filter(|(_, count, _)| *count > 0).map(|(action, count, way)| {
            Change::store(
                action,
                format!("{} {way} {}", pluralize(count, "snapshot"), self.address),
            )
        })
    }

    /// It takes no lock here: the remote's own head decides between two pushers.
    pub(crate) fn send(&self, home: &Home) -> Result<Option<Need>> {
        let remote = remote_at(home, self.address.clone(), &Limits::default());
        let need = refusal(&remote.push(&self.outgoing, home.options.dry_run)?);
        if let (None, Some(partial)) = (&need, &self.partial) {
            // The push has succeeded, and without the note `purge` only warns of more than it must.
            let _ = partial_pushes::record(home.store.layout(), partial.clone());
        }
        Ok(need)
    }
}

pub(crate) fn refusal(pushed: &Pushed) -> Option<Need> {
    match pushed {
        Pushed::Snapshots(_) => None,
        Pushed::Behind => Some(Need::run(
            "behind",
            "the remote has snapshots that are not here, so nothing was pushed",
            &["pull"],
        )),
        Pushed::UnsignedEdits => Some(Need::manual(
            "pool-edited",
            "the remote's files have unsigned edits; run `skillstow commit` in a clone of it first",
        )),
    }
}
