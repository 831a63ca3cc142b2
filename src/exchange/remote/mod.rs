//! Places that a catalog is pushed to and pulled from.

mod disk;
pub(crate) mod git;
mod http;
mod packs;
#[cfg(feature = "network")]
mod s3;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use super::Offer;
use super::pool::folder::PoolFolder;
use crate::catalog::Catalog;
use crate::deploy::Caching;
use crate::git::{GitUrl, without_credentials};
use crate::net::Client;
use crate::object::{ObjectId, SnapshotId};
use crate::source::{Fetcher, Location, ParsedSource};
use crate::store::{History, Store};
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;

/// Where a remote is, and so what kind it is.
#[derive(Clone)]
pub(crate) enum Address {
    /// A repository whose default branch is a pool folder.
    Git(GitUrl),
    /// Packs and a head file, or else a pool folder, which can only be read.
    Folder(RealPath),
    /// The same files on a web server. It may hold credentials.
    Http(String),
    S3(String),
}

impl Address {
    pub(crate) fn parse(typed: &str, environment: &Environment) -> Result<Self> {
        let is_web = typed.starts_with("http://") || typed.starts_with("https://");
        let names_git = typed.trim_end_matches('/').ends_with(".git")
            || ["github.com/", "gitlab.com/"]
                .iter()
                .any(|host| without_credentials(typed).starts_with(&format!("https://{host}")));
        match typed.strip_prefix("git+") {
            Some(url) => return url.parse().map(Self::Git),
            None if typed.starts_with("s3://") => return Ok(Self::S3(typed.into())),
            None if is_web && !names_git => return Ok(Self::Http(typed.into())),
            None => {}
        }
        match ParsedSource::of_repository(typed, environment)?.location {
            Location::Git {
                url,
                reference: None,
            } => Ok(Self::Git(url)),
            Location::Git { .. } => Err(Error::invalid(
                "a remote cannot name a branch",
                "its default branch is used; leave out `#…`",
            )),
            Location::Folder(path) => Ok(Self::Folder(path)),
            other => Err(Error::invalid(
                format!("`{other}` cannot be a remote"),
                "name a folder, a git repository or a URL",
            )),
        }
    }

    /// For the settings, where credentials may stand.
    pub(crate) fn to_setting(&self) -> String {
        match self {
            Self::Git(url) => format!("git+{}", url.expose()),
            Self::Folder(path) => path.to_string(),
            Self::Http(url) | Self::S3(url) => url.clone(),
        }
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self, Self::Folder(_)) || matches!(self, Self::Git(url) if url.is_local())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(without_credentials(&self.to_setting()).trim_start_matches("git+"))
    }
}

/// What a push is to make of a remote.
pub(crate) struct Outgoing {
    pub(crate) head: SnapshotId,
    /// Tips of the remote that are given up, with all that only they lead to.
    pub(crate) superseded: Vec<SnapshotId>,
    /// Skills and records of earlier revisions that must not be sent.
    pub(crate) withheld: BTreeSet<ObjectId>,
}

/// What came of a push.
pub(crate) enum Pushed {
    /// This many snapshots went, or would go.
    Snapshots(usize),
    /// The remote has snapshots that are not in this history.
    Behind,
    /// The pool there has hand edits that a push would overwrite.
    UnsignedEdits,
}

pub(crate) struct Remote<'a> {
    pub(crate) address: Address,
    pub(crate) store: &'a Store,
    pub(crate) fetcher: Fetcher<'a>,
    pub(crate) max_blob: u64,
}

impl Remote<'_> {
    /// Fetches what someone with the history `known` lacks.
    pub(crate) fn fetch(&self, known: &History) -> Result<Offer> {
        self.check_reach()?;
        let offer = match &self.address {
            Address::Git(url) => git::fetch(self, url),
            Address::Folder(path) if PoolFolder::is_at(path) => {
                let mut folder = PoolFolder::open(
                    self.store,
                    path,
                    Caching {
                        trust: false,
                        refresh: false,
                    },
                )?;
                folder
                    .read(&Catalog::blank(self.store), self.max_blob)?
                    .offer()
            }
            Address::Http(url) => {
                let site = http::Site {
                    client: Client::new(self.fetcher.environment)?,
                    base: url.parse()?,
                };
                packs::fetch(self, &site, known)
            }
            _ => packs::fetch(self, &*self.storage()?, known),
        };
        let hint =
            "nothing was taken from the remote; try again, or push to a new one from a sound home";
        let offer = offer.map_err(|error| error.if_damaged(hint))?;
        if offer.tips.is_empty() {
            let hint = "its files were changed before they were committed; a signer runs `skillstow commit` in a clone of it";
            return Err(
                unavailable(&self.address, "it has the content of no signed snapshot")
                    .with_hint(hint),
            );
        }
        Ok(offer)
    }

    /// Sends what the remote lacks, or with `is_dry_run` only finds out what that is.
    pub(crate) fn push(&self, outgoing: &Outgoing, is_dry_run: bool) -> Result<Pushed> {
        self.check_reach()?;
        let read_only = |what: &str, hint: &str| {
            Err(Error::invalid(
                format!("`{}` is {what}, which can only be read", self.address),
                hint,
            ))
        };
        match &self.address {
            Address::Git(url) => git::push(self, url, outgoing, is_dry_run),
            Address::Http(_) => read_only(
                "a web server",
                "push to the folder that it serves; a git URL ends in `.git` or begins `git+`",
            ),
            Address::Folder(path) if PoolFolder::is_at(path) => read_only(
                "a pool folder",
                "push to its git remote, or keep it in step with `pool checkout`",
            ),
            _ => packs::push(self, &*self.storage()?, outgoing, is_dry_run),
        }
    }

    fn check_reach(&self) -> Result<()> {
        if self.fetcher.offline && !self.address.is_local() {
            return Err(unavailable(&self.address, "it is on another machine")
                .with_hint("run the command without `--offline`"));
        }
        Ok(())
    }

    fn storage(&self) -> Result<Box<dyn packs::Storage>> {
        match &self.address {
            Address::Folder(path) => Ok(Box::new(disk::Disk {
                folder: Path::to_owned(path),
                progress: self.fetcher.progress.clone(),
            })),
            #[cfg(feature = "network")]
            address => Ok(Box::new(s3::Bucket::open(
                address,
                self.fetcher.environment,
            )?)),
            #[cfg(not(feature = "network"))]
            address => Err(unavailable(
                address,
                "this skillstow was built without the feature `network`",
            )),
        }
    }
}

fn unavailable(address: &Address, cause: impl fmt::Display) -> Error {
    Error::new(
        ErrorKind::RemoteUnavailable,
        format!("cannot use the remote `{address}`: {cause}"),
        "check its address and your access, then run the command again",
    )
}
