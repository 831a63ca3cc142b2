//! Plans `push`, which sends a remote the snapshots that it lacks.

use std::collections::BTreeSet;

use super::remote::{named_remote, open_remotes};
use crate::catalog::{Permission, RemoteName, Settings};
use crate::exchange::remote::{Outgoing, PushMode, Pushed, Remote};
use crate::folder::intake::Limits;
use crate::home::Home;
use crate::home::export_guard::{Outbound, check_export};
use crate::home::lookup::find_revision;
use crate::home::partial_pushes::PartialPush;
use crate::home::remotes::{remote_at, remote_heads};
use crate::object::SnapshotId;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::push::{Push, refusal};
use crate::plan::request::{Maintenance, Request};
use crate::store::History;
use crate::trust::admit;
use crate::util::error::Result;

/// How a remote is pushed to.
#[derive(Clone, Debug, Default)]
pub(crate) struct PushOptions {
    /// If a key has pushed there after its revocation, replace the remote's history with this one.
    pub(crate) drop_revoked: bool,
}

/// A remote that the `git-sync` setting wants a new snapshot pushed to.
pub(crate) struct DuePush {
    pub(crate) remote: RemoteName,
    /// Whether the user must agree first.
    pub(crate) asks: bool,
}

/// Returns the remotes that the `git-sync` setting wants a new snapshot pushed to.
pub(crate) fn pushes_due(home: &Home, can_ask: bool) -> Result<Vec<DuePush>> {
    let asks = match Settings::load(home.store.layout())?.git_sync {
        Some(Permission::Always) => false,
        Some(Permission::Ask) if can_ask => true,
        _ => return Ok(Vec::new()),
    };
    let behind = open_remotes(home)?
        .into_iter()
        .filter(|remote| remote.unpushed > 0);
    Ok(behind
        .map(|remote| DuePush {
            remote: remote.name,
            asks,
        })
        .collect())
}

/// Plans sending a remote the snapshots that it lacks.
pub(crate) fn plan_push<'a>(
    home: &'a Home,
    name: Option<&RemoteName>,
    options: PushOptions,
) -> Result<Plan<'a>> {
    let (_, address) = named_remote(home, name)?;
    let head = find_revision(home, "HEAD")?;
    let remote = remote_at(home, address.clone(), &Limits::default());
    let (superseded, dropped) = if options.drop_revoked {
        tainted_tips(&remote, head)?
    } else {
        (Vec::new(), 0)
    };
    let mut outgoing = Outgoing {
        head,
        superseded,
        withheld: BTreeSet::new(),
    };
    let mut request = Request {
        fetched: Some((address.clone(), vec![head])),
        ..Request::default()
    };
    match remote.push(&outgoing, PushMode::DryRun)? {
        Pushed::Snapshots(sent) => {
            let history = History::load(&home.store, [head])?;
            let seen = remote_heads(home)
                .remove(&address.to_string())
                .unwrap_or_default();
            let there = history.ancestors(seen.iter().copied());
            let mut revisions = history.order.clone();
            revisions.retain(|id| !there.contains(id));
            let mut known = seen.into_iter().find(|id| history.contains(*id));
            // Our note of what the remote has is only a cache. If it is wrong, check all history.
            if revisions.len() != sent {
                revisions = history.order;
                known = None;
            }
            let mut partial = None;
            if sent > 0 {
                let outbound = Outbound {
                    tip: head,
                    known,
                    revisions: &revisions,
                };
                let clearance = check_export(home, &outbound)?;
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
            request.maintenance = Some(Maintenance::Push(Push {
                address,
                outgoing,
                sent,
                dropped,
                partial,
            }));
        }
        refused => {
            if let Some(need) = refusal(&refused) {
                request.notices.stop(need);
            }
        }
    }
    make_plan(home, request)
}

/// Returns the remote's tips and the number of its snapshots that are not here, if a revoked key
/// signed any of those. Otherwise it returns no tips and zero.
fn tainted_tips(remote: &Remote<'_>, head: SnapshotId) -> Result<(Vec<SnapshotId>, usize)> {
    let tips = remote.fetch(&History::load(remote.store, [head])?)?.tips;
    let history = History::load(remote.store, tips.iter().copied().chain([head]))?;
    let known = history.ancestors([head]);
    let refused = admit(remote.store, &history, &known, &BTreeSet::new())?.refused;
    let is_tainted = refused.keys().any(|id| !known.contains(id));
    Ok(if is_tainted {
        (tips, history.order.len() - known.len())
    } else {
        Default::default()
    })
}
