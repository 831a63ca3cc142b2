//! Sending a remote the snapshots that it lacks.

use std::collections::BTreeSet;

use super::remote::{named_remote, open_remotes};
use crate::catalog::{Permission, RemoteName, Settings};
use crate::exchange::remote::{Outgoing, Pushed, Remote};
use crate::folder::intake::Limits;
use crate::home::Home;
use crate::home::export_guard::{Outbound, clear};
use crate::home::lookup::find_revision;
use crate::home::partial_pushes::PartialPush;
use crate::home::remotes::{remote_at, remote_heads};
use crate::object::SnapshotId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::push::{Push, refusal};
use crate::plan::request::Maintenance;
use crate::plan::request::Request;
use crate::store::History;
use crate::trust::admit;
use crate::util::error::Result;

/// How a remote is pushed to.
#[derive(Clone, Debug, Default)]
pub(crate) struct PushOptions {
    /// If a key has pushed there after its revocation, replace the remote's history with this one.
    pub(crate) drop_revoked: bool,
}

/// The remotes that `git-sync` has a new snapshot pushed to, each with whether to ask first.
pub(crate) fn pushes_due(home: &Home, can_ask: bool) -> Result<Vec<(RemoteName, bool)>> {
    let asks = match Settings::load(home.store.layout())?.git_sync {
        Some(Permission::Always) => false,
        Some(Permission::Ask) if can_ask => true,
        _ => return Ok(Vec::new()),
    };
    let behind = open_remotes(home)?.into_iter().filter(|remote| remote.unpushed > 0);
    Ok(behind.map(|remote| (remote.name, asks)).collect())
}

/// Plans sending a remote the snapshots that it lacks.
pub(crate) fn plan_push<'a>(
    home: &'a Home,
    name: Option<&RemoteName>,
    options: PushOptions,
) -> Result<Plan<'a>> {
    let ((_, address), head) = (named_remote(home, name)?, find_revision(home, "HEAD")?);
    let remote = remote_at(home, address.clone(), &Limits::default());
    let (superseded, dropped) =
        options.drop_revoked.then(|| tainted_tips(&remote, head)).transpose()?.unwrap_or_default();
    let mut outgoing = Outgoing { head, superseded, withheld: BTreeSet::new() };
    let mut request =
        Request { fetched: Some((address.clone(), vec![head])), ..Request::default() };
    match remote.push(&outgoing, true)? {
        Pushed::Snapshots(sent) => {
            let history = History::load(&home.store, [head])?;
            let seen = remote_heads(home).remove(&address.to_string()).unwrap_or_default();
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
                let clearance = clear(home, &outbound)?;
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
            request.maintenance =
                Some(Maintenance::Push(Push { address, outgoing, sent, dropped, partial }))
        }
        refused => refusal(&refused).into_iter().for_each(|need| request.notices.stop(need)),
    }
    make_plan(home, request)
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
