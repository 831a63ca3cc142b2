//! Where skills come from: naming a source, fetching it, finding its skills and reading them.

mod discover;
pub(crate) mod git;
mod inspect;
mod rank;
mod spelling;
mod take;
mod url;

use std::fmt;

pub(crate) use discover::Discovery;
pub use discover::{Found, Standing};
pub(crate) use spelling::Spelling;
pub use url::without_credentials;
pub(crate) use url::{GitRef, GitUrl, scrub};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::RealPath;
use crate::folder::disk::{DiskFolder, has_receipt};
use crate::folder::{Contents, Listing};
use crate::object::TreePath;

/// A folder on this machine, or a git remote. The two never pass for each other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Folder(RealPath),
    Git { url: GitUrl, reference: Option<GitRef> },
}

impl Location {
    /// Equal for all spellings of one source.
    pub(crate) fn identity(&self) -> String {
        match self {
            Self::Folder(path) => path.to_string(),
            Self::Git { url, reference: None } => url.identity().into(),
            Self::Git { url, reference: Some(reference) } => {
                format!("{}#{reference}", url.identity())
            }
        }
    }

    /// What the source's root folder is called.
    pub(crate) fn label(&self) -> &str {
        match self {
            Self::Folder(path) => path.last_name(),
            Self::Git { url, .. } => url.repository_name(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.fmt(f),
            Self::Git { url, reference: None } => url.fmt(f),
            Self::Git { url, reference: Some(reference) } => write!(f, "{url}#{reference}"),
        }
    }
}

/// A source at one moment, ready to be read.
pub(crate) struct Source {
    pub(crate) location: Location,
    pub(crate) commit: Option<String>,
    listing: Listing,
    contents: Box<dyn Contents>,
}

impl Source {
    pub(crate) fn open(location: &Location, git: &git::Fetcher<'_>) -> Result<Self> {
        match location {
            Location::Folder(path) => Self::of_folder(path),
            Location::Git { url, reference } => git.open(url, reference.as_ref()),
        }
    }

    pub(crate) fn of_folder(path: &RealPath) -> Result<Self> {
        let unavailable = |why: &str, hint: &str| {
            Err(Error::new(
                ErrorKind::SourceUnavailable,
                format!("the source `{path}` {why}"),
                hint,
            ))
        };
        if !path.exists() {
            return unavailable(
                "does not exist",
                "check the path; a GitHub repository is written `owner/repo`",
            );
        }
        if !path.is_dir() {
            return unavailable(
                "is not a folder",
                "name a skill's folder, a folder of skills, or a git remote",
            );
        }
        if let Some(target) = path.ancestors().find(|folder| has_receipt(folder)) {
            return Err(Error::new(
                ErrorKind::Overlap,
                format!("the source `{path}` overlaps the target `{}`", target.display()),
                "a deployed copy is never input; copy the skill somewhere else and add it from there",
            ));
        }
        let folder = DiskFolder::open(path)?;
        Ok(Self {
            location: Location::Folder(path.clone()),
            commit: None,
            listing: folder.list()?,
            contents: Box::new(folder),
        })
    }

    /// The name of a folder of this source, from which an id may be made.
    fn folder_name(&self, folder: &TreePath) -> String {
        folder
            .split_last()
            .map_or_else(|| self.location.label().into(), |(_, name)| name.to_string())
    }
}
