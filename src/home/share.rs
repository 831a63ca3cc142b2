//! Remotes: naming them, pushing to them, and merging what they or a bundle bring.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::plan::Request;
use super::{Home, HomeState, Plan, SyncOptions};
use crate::catalog::{ProfileName, RemoteName};
use crate::util::error::{Error, Result};
use crate::util::merge::Side;
use crate::util::name::suggest;
use crate::util::notice::Notices;

use crate::curate::merge::Merge;
use crate::curate::{Edit, Session};
use crate::exchange::Offer;
use crate::exchange::remote::{Address, Remote};
use crate::folder::intake::Limits;
use crate::object::{SnapshotId, TreeId};
use crate::store::History;
use crate::trust::Fingerprint;

const DEFAULT_REMOTE: &str = "origin";

/// History that has been fetched and hashed, and does not count yet.
#[derive(Default)]
pub(crate) struct Incoming {
    pub(super) offer: Offer,
    /// Trees that came outside any new snapshot.
    pub(super) trees: Vec<TreeId>,
    pub(super) hand_edits: Option<[TreeId; 2]>,
    pub(super) pool: Option<crate::util::path::RealPath>,
    pub(super) remote: Option<(RemoteName, Address)>,
    pub(super) message: String,
    pub(super) notices: Notices,
}

/// How incoming history is taken.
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

/// A place that this home pushes to and pulls from.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct RemoteInfo {
    pub(crate) name: RemoteName,
    /// Without credentials.
    pub(crate) url: String,
    /// The snapshots that it lacked when it was last reached.
    pub(crate) unpushed: usize,
}

impl Home {
    /// The remotes, in order of name. None is contacted.
    pub(crate) fn remotes(&self) -> Result<Vec<RemoteInfo>> {
        self.remote_infos(&self.current()?)
    }

    pub(super) fn remote_infos(&self, current: &HomeState<'_>) -> Result<Vec<RemoteInfo>> {
        let seen = self.remote_heads();
        let info = |(name, setting): (&RemoteName, &String)| {
            let url = Address::parse(setting, &self.environment)?.to_string();
            let tips = seen.get(&url).cloned().unwrap_or_default();
            let unpushed = if current.head.is_none_or(|head| tips.contains(&head)) {
                0
            } else {
                let history = History::load(&self.store, current.head)?;
                let pushed = history.ancestors(tips);
                history.order.iter().filter(|id| !pushed.contains(id)).count()
            };
            Ok(RemoteInfo { name: name.clone(), url, unpushed })
        };
        current.settings.remotes.iter().map(info).collect()
    }

    /// Plans naming the remote at `url`, or with none forgetting that name.
    pub(crate) fn plan_remote(&self, name: RemoteName, url: Option<&str>) -> Result<Plan<'_>> {
        let setting = url
            .map(|url| Address::parse(url, &self.environment))
            .transpose()?
            .map(|address| address.to_setting());
        if setting.is_none() {
            self.named_remote(Some(&name))?;
        }
        let edit = move |session: &mut Session<'_>| {
            match &setting {
                Some(setting) => name_remote(session, &name, setting)?,
                None => _ = session.settings.remotes.remove(&name),
            }
            Ok(format!("{} the remote {name}", if setting.is_some() { "Add" } else { "Remove" }))
        };
        self.plan(Request::of(edit, None))
    }

    /// Fetches from a remote: the one named, or else the only one or `origin`.
    pub(crate) fn fetch_remote(&self, name: Option<&RemoteName>) -> Result<Incoming> {
        let (name, address) = self.named_remote(name)?;
        self.fetch_from(name, address)
    }

    /// Fetches from `url`, which becomes the remote `origin` if the result is merged.
    pub(crate) fn fetch_url(&self, url: &str) -> Result<Incoming> {
        self.fetch_from(DEFAULT_REMOTE.parse()?, Address::parse(url, &self.environment)?)
    }

    fn fetch_from(&self, name: RemoteName, address: Address) -> Result<Incoming> {
        let current = self.current()?;
        let offer = self
            .remote_at(address.clone(), &current.catalog.policy()?.limits)
            .fetch(&History::load(&self.store, current.head)?)?;
        Ok(Incoming {
            offer,
            message: format!("Merge {name}"),
            remote: Some((name, address)),
            ..Incoming::default()
        })
    }

    /// Plans taking `incoming` into the catalog, if its signers count. Head never moves back.
    pub(crate) fn plan_merge(
        &self,
        incoming: &Incoming,
        options: MergeOptions,
    ) -> Result<Plan<'_>> {
        let MergeOptions { trust, prefer, drop_revoked, profile, sync } = options;
        let Offer { tips, absent, has_unsigned_edits } = incoming.offer.clone();
        let mut notices = incoming.notices.clone();
        if has_unsigned_edits {
            notices.warn("unsigned-edits", "the pool has edits that nobody has signed, so this stays at its last signed snapshot; a signer runs `skillstow commit` in a clone of it");
        }
        let fetched = incoming.remote.clone().map(|(_, address)| (address, tips.clone()));
        let merge = Merge {
            tips,
            absent,
            hand_edits: incoming.hand_edits,
            trust,
            prefer,
            drop_revoked,
            message: incoming.message.clone(),
        };
        let edit = Join { merge, remote: incoming.remote.clone(), profile };
        let pool = incoming.pool.clone().map(|root| super::plan::PoolRequest {
            root,
            committed: incoming.hand_edits.map(|[_, files]| files),
        });
        self.plan(Request {
            stored: incoming.trees.clone(),
            fetched,
            pool,
            notices,
            ..Request::of(edit, sync)
        })
    }

    pub(super) fn named_remote(&self, name: Option<&RemoteName>) -> Result<(RemoteName, Address)> {
        let remotes = crate::catalog::Settings::load(self.store.layout())?.remotes;
        let typed = name.map_or(DEFAULT_REMOTE, RemoteName::as_str);
        let found = remotes
            .iter()
            .find(|(known, _)| known.as_str() == typed || (name.is_none() && remotes.len() == 1));
        let (name, setting) = found.ok_or_else(|| {
            Error::not_found(
                format!("there is no remote `{typed}`"),
                suggest(
                    typed,
                    remotes.keys().map(RemoteName::as_str),
                    "see `skillstow remote list`, or run `skillstow remote add origin URL`",
                ),
            )
        })?;
        Ok((name.clone(), Address::parse(setting, &self.environment)?))
    }

    pub(super) fn remote(&self, setting: &str, limits: &Limits) -> Result<Remote<'_>> {
        Ok(self.remote_at(Address::parse(setting, &self.environment)?, limits))
    }

    pub(super) fn remote_at(&self, address: Address, limits: &Limits) -> Remote<'_> {
        Remote { address, store: &self.store, fetcher: self.fetcher(), max_blob: limits.file_size }
    }

    pub(super) fn remote_heads(&self) -> BTreeMap<String, Vec<SnapshotId>> {
        fs_err::read(self.store.layout().remote_heads())
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    /// A cache: without it, `status` only takes more for unpushed than is.
    pub(super) fn note_remote_head(&self, address: &Address, tips: &[SnapshotId]) {
        let (path, mut heads) = (self.store.layout().remote_heads(), self.remote_heads());
        if !self.options.dry_run
            && heads.insert(address.to_string(), tips.to_vec()).is_none_or(|before| before != tips)
        {
            let _ = path.parent().map(fs_err::create_dir_all);
            let _ = serde_json::to_vec(&heads).map(|bytes| fs_err::write(path, bytes));
        }
    }
}

fn name_remote(session: &mut Session<'_>, name: &RemoteName, setting: &str) -> Result<()> {
    let known = session.settings.remotes.entry(name.clone()).or_insert_with(|| setting.into());
    if Address::parse(known, session.environment)?.to_setting() == setting {
        return Ok(());
    }
    Err(Error::invalid(
        format!("the remote `{name}` is another place already"),
        format!(
            "use `skillstow remote add NAME URL` with a new name, or `skillstow remote remove {name}`"
        ),
    ))
}

/// A merge, with the settings that a first one brings.
struct Join {
    merge: Merge,
    remote: Option<(RemoteName, Address)>,
    profile: Option<ProfileName>,
}

impl Edit for Join {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let head = session.lineage.parents.clone();
        let message = self.merge.apply(session)?;
        if let Some((name, address)) = &self.remote {
            let is_clone = !session.settings.remotes.contains_key(name);
            let is_behind = session.lineage.parents == head && self.merge.tips != head;
            if let ([tip], true) =
                (&self.merge.tips[..], is_clone && is_behind && !session.notices.stops)
            {
                let message = format!(
                    "this home has all of that history, and has moved on from it; `skillstow restore {tip:.12}` goes back"
                );
                session.notices.warn("ahead", message);
            }
            name_remote(session, name, &address.to_setting())?;
        }
        if let Some(profile) = self.profile.as_ref().filter(|_| !session.notices.stops) {
            session.draft.base.chosen_profile(profile)?;
            session.settings.profile = profile.clone();
        }
        Ok(message)
    }

    fn is_foreign(&self) -> bool {
        true
    }
}
