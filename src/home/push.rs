//! Sending a remote the snapshots that it lacks.

use std::collections::BTreeSet;

use super::export::{self, Outbound};
use super::partial_pushes::{self, PartialPush};
use super::plan::{Chore, Request};
use super::{Change, Home, Plan, StoreAction};
use crate::catalog::{Permission, RemoteName, Settings};
use crate::exchange::remote::{Address, Outgoing, Pushed, Remote};
use crate::folder::intake::Limits;
use crate::object::SnapshotId;
use crate::store::History;
use crate::trust::admit;
use crate::util::error::Result;
use crate::util::notice::{Need, pluralize};

/// How a remote is pushed to.
#[derive(Clone, Debug, Default)]
pub(crate) struct PushOptions {
    /// If a key has pushed there after its revocation, replace the remote's history with this one.
    pub(crate) drop_revoked: bool,
}

pub(super) struct Push {
    address: Address,
    outgoing: Outgoing,
    sent: usize,
    dropped: usize,
    /// What to note of it, if it leaves trees out.
    partial: Option<PartialPush>,
}

impl Push {
    pub(super) fn changes(&self) -> impl Iterator<Item = Change> {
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
    pub(super) fn send(&self, home: &Home) -> Result<Option<Need>> {
        let remote = home.remote_at(self.address.clone(), &Limits::default());
        let need = refusal(&remote.push(&self.outgoing, home.options.dry_run)?);
        if let (None, Some(partial)) = (&need, &self.partial) {
            // The push has succeeded, and without the note `purge` only warns of more than it must.
            let _ = partial_pushes::record(home.store.layout(), partial.clone());
        }
        Ok(need)
    }
}

fn refusal(pushed: &Pushed) -> Option<Need> {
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

impl Home {
    /// The remotes that `git-sync` has a new snapshot pushed to, each with whether to ask first.
    pub(crate) fn pushes_due(&self, can_ask: bool) -> Result<Vec<(RemoteName, bool)>> {
        let asks = match Settings::load(self.store.layout())?.git_sync {
            Some(Permission::Always) => false,
            Some(Permission::Ask) if can_ask => true,
            _ => return Ok(Vec::new()),
        };
        let behind = self.remotes()?.into_iter().filter(|remote| remote.unpushed > 0);
        Ok(behind.map(|remote| (remote.name, asks)).collect())
    }

    /// Plans sending a remote the snapshots that it lacks.
    pub(crate) fn plan_push(
        &self,
        name: Option<&RemoteName>,
        options: PushOptions,
    ) -> Result<Plan<'_>> {
        let ((_, address), head) = (self.named_remote(name)?, self.revision("HEAD")?);
        let remote = self.remote_at(address.clone(), &Limits::default());
        let (superseded, dropped) = options
            .drop_revoked
            .then(|| tainted_tips(&remote, head))
            .transpose()?
            .unwrap_or_default();
        let mut outgoing = Outgoing { head, superseded, withheld: BTreeSet::new() };
        let mut request =
            Request { fetched: Some((address.clone(), vec![head])), ..Request::default() };
        match remote.push(&outgoing, true)? {
            Pushed::Snapshots(sent) => {
                let history = History::load(&self.store, [head])?;
                let seen = self.remote_heads().remove(&address.to_string()).unwrap_or_default();
                let there = history.ancestors(seen.iter().copied());
                let mut revisions = history.order.clone();
                revisions.retain(|id| !there.contains(id));
                let mut known = seen.into_iter().find(|id| history.contains(*id));
                // The note of what the remote has is only a cache.
                if revisions.len() != sent {
                    revisions = history.order;
                    known = None;
                }
                let mut partial = None;
                if sent > 0 {
                    let outbound = Outbound { tip: head, known, revisions: &revisions };
                    let clearance = export::clear(self, &outbound)?;
                    outgoing.withheld = clearance.withheld;
                    request.notices.warnings = clearance.warnings;
                    if revisions.len() == sent && !clearance.left_out.is_empty() {
                        partial = Some(PartialPush {
                            remote: address.to_string(),
                            revisions: revisions.into_iter().collect(),
                            left_out: clearance.left_out,
                        });
                    }
                }
                request.chore =
                    Some(Chore::Push(Push { address, outgoing, sent, dropped, partial }))
            }
            refused => refusal(&refused).into_iter().for_each(|need| request.notices.stop(need)),
        }
        self.plan(request)
    }
}

/// The remote's tips and how many of its snapshots are not here, if a revoked key signed any of those.
fn tainted_tips(remote: &Remote<'_>, head: SnapshotId) -> Result<(Vec<SnapshotId>, usize)> {
    let tips = remote.fetch(&History::load(remote.store, [head])?)?.tips;
    let history = History::load(remote.store, tips.iter().copied().chain([head]))?;
    let known = history.ancestors([head]);
    let refused = admit(remote.store, &history, &known, &BTreeSet::new())?.refused;
    let is_tainted = refused.keys().any(|id| !known.contains(id));
    Ok(if is_tainted { (tips, history.order.len() - known.len()) } else { Default::default() })
}
