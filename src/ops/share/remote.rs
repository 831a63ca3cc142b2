//! Lists and names remotes, and fetches from them.

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::{RemoteName, Settings};
use crate::curate::Session;
use crate::exchange::remote::Address;
use crate::home::remotes::remote_heads;
use crate::home::{Home, HomeState};
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::merge::{DEFAULT_REMOTE, Incoming, fetch_from, name_remote};
use crate::plan::request::Request;
use crate::platform::conventions::is_rooted;
use crate::store::History;
use crate::util::error::{Error, Result};
use crate::util::name::suggest;

/// A place that this home pushes to and pulls from.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct RemoteInfo {
    pub(crate) name: RemoteName,
    /// The remote's address, without credentials.
    pub(crate) url: String,
    /// The snapshots that it lacked when it was last reached.
    pub(crate) unpushed: usize,
}

/// Lists the remotes in order of name, without contacting any.
pub(crate) fn open_remotes(home: &Home) -> Result<Vec<RemoteInfo>> {
    remote_infos(home, &home.current()?)
}

pub(crate) fn remote_infos(home: &Home, current: &HomeState<'_>) -> Result<Vec<RemoteInfo>> {
    let seen = remote_heads(home);
    let info = |(name, setting): (&RemoteName, &String)| {
        let url = match Address::parse(setting, &home.environment) {
            Ok(address) => address.to_string(),
            // It lies behind a link that leads nowhere now, perhaps into an unmounted disk.
            Err(_) if is_rooted(setting) => setting.clone(),
            Err(error) => return Err(error),
        };
        let tips = seen.get(&url).cloned().unwrap_or_default();
        let unpushed = if current.head.is_none_or(|head| tips.contains(&head)) {
            0
        } else {
            let history = History::load(&home.store, current.head)?;
            let pushed = history.ancestors(tips);
            history
                .order
                .iter()
                .filter(|id| !pushed.contains(id))
                .count()
        };
        Ok(RemoteInfo {
            name: name.clone(),
            url,
            unpushed,
        })
    };
    current.settings.remotes.iter().map(info).collect()
}

/// Plans naming the remote at `url`. With no `url`, the name is forgotten.
pub(crate) fn plan_remote<'a>(
    home: &'a Home,
    name: RemoteName,
    url: Option<&str>,
) -> Result<Plan<'a>> {
    let setting = match url {
        Some(url) => Some(Address::parse(url, &home.environment)?.to_setting()),
        None => {
            named_remote(home, Some(&name))?;
            None
        }
    };
    let edit = move |session: &mut Session<'_>| {
        if let Some(setting) = &setting {
            name_remote(session, &name, setting)?;
            Ok(format!("Add the remote {name}"))
        } else {
            session.settings.remotes.remove(&name);
            Ok(format!("Remove the remote {name}"))
        }
    };
    make_plan(home, Request::of(edit, None))
}

/// Fetches from a remote: the one named, or else the only one or `origin`.
pub(crate) fn fetch_remote(home: &Home, name: Option<&RemoteName>) -> Result<Incoming> {
    let (name, address) = named_remote(home, name)?;
    fetch_from(home, name, address)
}

/// Returns the remote `name`, or else the only one or `origin`.
pub(crate) fn named_remote(
    home: &Home,
    name: Option<&RemoteName>,
) -> Result<(RemoteName, Address)> {
    let remotes = Settings::load(home.store.layout())?.remotes;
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
    Ok((name.clone(), Address::parse(setting, &home.environment)?))
}
