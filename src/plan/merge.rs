//! Plans merging the history that a remote or a bundle has brought.

use super::Plan;
use crate::catalog::{ProfileName, RemoteName};
use crate::curate::merge::Merge;
use crate::curate::travelled_sources::locate_travelled_sources;
use crate::curate::{Edit, Session};
use crate::exchange::Offer;
use crate::exchange::remote::Address;
use crate::home::Home;
use crate::home::remotes::remote_at;
use crate::object::TreeId;
use crate::plan::make::make_plan;
use crate::plan::request::{PoolRequest, Request, SyncOptions};
use crate::store::History;
use crate::trust::Fingerprint;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::merge3::Side;
use crate::util::notice::Notices;
use crate::util::path::RealPath;

pub(crate) const DEFAULT_REMOTE: &str = "origin";

/// History that has been fetched and hashed, but not yet admitted to the catalog.
#[derive(Default)]
pub(crate) struct Incoming {
    pub(crate) offer: Offer,
    /// Trees that came outside any new snapshot.
    pub(crate) trees: Vec<TreeId>,
    /// The pool's catalog as it was signed, and as it is after someone has edited its files.
    pub(crate) hand_edits: Option<Diff<TreeId>>,
    pub(crate) pool: Option<RealPath>,
    pub(crate) remote: Option<(RemoteName, Address)>,
    pub(crate) message: String,
    pub(crate) notices: Notices,
}

/// How incoming history is merged.
#[derive(Clone, Debug, Default)]
pub(crate) struct MergeOptions {
    /// Signers to trust from now on.
    pub(crate) trust: Vec<Fingerprint>,
    /// Whose version stays where both sides changed the same thing.
    pub(crate) prefer: Option<Side>,
    /// If this history has snapshots by a key that is now revoked, leave it for the incoming one.
    pub(crate) drop_revoked: bool,
    /// Use this profile from now on.
    pub(crate) profile: Option<ProfileName>,
    pub(crate) sync: Option<SyncOptions>,
}

/// Fetches from `url`, which becomes the remote `origin` if the result is merged.
pub(crate) fn fetch_url(home: &Home, url: &str) -> Result<Incoming> {
    let address = Address::parse(url, &home.environment)?;
    fetch_from(home, DEFAULT_REMOTE.parse()?, address)
}

/// Fetches the snapshots that this home lacks from the remote `name` at `address`.
pub(crate) fn fetch_from(home: &Home, name: RemoteName, address: Address) -> Result<Incoming> {
    let current = home.current()?;
    let limits = current.catalog.policy()?.limits;
    let history = History::load(&home.store, current.head)?;
    let offer = remote_at(home, address.clone(), &limits).fetch(&history)?;
    Ok(Incoming {
        offer,
        message: format!("Merge {name}"),
        remote: Some((name, address)),
        ..Incoming::default()
    })
}

/// Plans taking `incoming` into the catalog, if its signers count. Head never moves back.
pub(crate) fn plan_merge<'a>(
    home: &'a Home,
    incoming: &Incoming,
    options: MergeOptions,
) -> Result<Plan<'a>> {
    let MergeOptions {
        trust,
        prefer,
        drop_revoked,
        profile,
        sync,
    } = options;
    let Offer {
        tips,
        absent,
        has_unsigned_edits,
    } = incoming.offer.clone();
    let mut notices = incoming.notices.clone();
    if has_unsigned_edits {
        let message = "the pool has edits that nobody has signed, so this stays at its last \
            signed snapshot; a signer runs `skillstow commit` in a clone of it";
        notices.warn(Code::UnsignedEdits, message);
    }
    let fetched = incoming
        .remote
        .clone()
        .map(|(_, address)| (address, tips.clone()));
    let merge = Merge {
        tips,
        absent,
        hand_edits: incoming.hand_edits,
        trust,
        prefer,
        drop_revoked,
        message: incoming.message.clone(),
    };
    let edit = MergeAndConfigure {
        merge,
        remote: incoming.remote.clone(),
        profile,
    };
    let pool = incoming.pool.clone().map(|root| PoolRequest {
        root,
        committed: incoming.hand_edits.map(|edits| edits.after),
    });
    let request = Request {
        stored: incoming.trees.clone(),
        fetched,
        pool,
        notices,
        ..Request::of(edit, sync)
    };
    make_plan(home, request)
}

/// Adds the remote `name` to the settings. Fails if that name has another address already.
pub(crate) fn name_remote(
    session: &mut Session<'_>,
    name: &RemoteName,
    setting: &str,
) -> Result<()> {
    let known = session
        .settings
        .remotes
        .entry(name.clone())
        .or_insert_with(|| setting.into());
    if Address::parse(known, session.environment)?.to_setting() == setting {
        return Ok(());
    }
    Err(Error::invalid(
        format!("the remote `{name}` is another place already"),
        format!(
            "use `skillstow remote add NAME URL` with a new name, or \
             `skillstow remote remove {name}`"
        ),
    ))
}

/// The edit that merges, and then records the remote and the profile that a first merge brings.
struct MergeAndConfigure {
    merge: Merge,
    remote: Option<(RemoteName, Address)>,
    profile: Option<ProfileName>,
}

impl Edit for MergeAndConfigure {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let head = session.lineage.parents.clone();
        let message = self.merge.apply(session)?;
        if let Some((name, address)) = &self.remote {
            let is_clone = !session.settings.remotes.contains_key(name);
            let is_behind = session.lineage.parents == head && self.merge.tips != head;
            if is_clone
                && is_behind
                && !session.notices.stops
                && let [tip] = &self.merge.tips[..]
            {
                let message = format!(
                    "this home has all of that history, and has moved on from it; \
                     `skillstow restore {tip:.12}` goes back"
                );
                session.notices.warn(Code::Ahead, message);
            }
            name_remote(session, name, &address.to_setting())?;
        }
        if let Some(profile) = &self.profile
            && !session.notices.stops
        {
            session.draft.base.chosen_profile(profile)?;
            session.settings.profile = profile.clone();
        }
        if !session.notices.stops {
            let Session {
                draft,
                settings,
                environment,
                ..
            } = session;
            locate_travelled_sources(&draft.base, settings, environment)?;
        }
        Ok(message)
    }

    fn is_foreign(&self) -> bool {
        true
    }
}
