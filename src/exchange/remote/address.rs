//! Parses and displays the address of a remote.

use std::fmt;

use crate::git::{GitUrl, without_credentials};
use crate::platform::conventions::PathText as _;
use crate::source::{Location, Readings};
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::TypedPath;

/// Where a remote is, and so what kind it is.
#[derive(Clone)]
pub(crate) enum Address {
    /// A repository whose default branch is a pool folder.
    Git(GitUrl),
    /// Packs and a head file, or else a pool folder, which can only be read.
    Folder(TypedPath),
    /// The URL of packs and a head file on a web server. The URL may hold credentials.
    Http(String),
    /// The `s3://` URL of packs and a head file in a bucket.
    S3(String),
}

impl Address {
    pub(crate) fn parse(typed: &str, environment: &Environment) -> Result<Self> {
        if let Some(url) = typed.strip_prefix("git+") {
            return url.parse().map(Self::Git);
        }
        if typed.starts_with("s3://") {
            return Ok(Self::S3(typed.into()));
        }
        let is_web = typed.starts_with("http://") || typed.starts_with("https://");
        if is_web && !looks_like_git(typed) {
            return Ok(Self::Http(typed.into()));
        }
        match Readings::of_repository(typed, environment)?
            .likeliest
            .location
        {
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

    /// Returns the address as the settings store it. Unlike `Display`, this keeps any credentials.
    pub(crate) fn to_setting(&self) -> String {
        match self {
            Self::Git(url) => format!("git+{}", url.expose()),
            Self::Folder(path) => path.as_typed().with_slashes(),
            Self::Http(url) | Self::S3(url) => url.clone(),
        }
    }

    pub(crate) fn is_local(&self) -> bool {
        match self {
            Self::Folder(_) => true,
            Self::Git(url) => url.is_local(),
            Self::Http(_) | Self::S3(_) => false,
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(without_credentials(&self.to_setting()).trim_start_matches("git+"))
    }
}

/// Returns the error for a remote that cannot be reached or has nothing to give.
pub(super) fn unavailable(address: &Address, cause: impl fmt::Display) -> Error {
    Error::new(
        ErrorKind::RemoteUnavailable,
        format!("cannot use the remote `{address}`: {cause}"),
        "check its address and your access, then run the command again",
    )
}

/// Whether a web URL names a git repository rather than a folder of packs.
fn looks_like_git(url: &str) -> bool {
    let public = without_credentials(url);
    url.trim_end_matches('/').ends_with(".git")
        || public.starts_with("https://github.com/")
        || public.starts_with("https://gitlab.com/")
}
