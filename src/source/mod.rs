//! Where skills come from: naming a source, fetching it, finding its skills and reading them.

mod archive;
mod builtin;
mod clawhub;
pub(crate) mod corpus;
mod discover;
pub(crate) mod git;
pub(crate) mod importers;
mod inspect;
pub(crate) mod installed;
mod license;
mod location;
mod marketplace;
mod rank;
mod read;
pub(crate) mod recorded;
mod spelling;
mod spool;
mod take;
pub(crate) mod trace;
mod url;
mod web;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

pub(crate) use clawhub::{HubSkill, clawhub_site};
pub(crate) use discover::Discovery;
pub(crate) use discover::{DiscoveryRank, Found};
pub(crate) use location::Location;
pub(crate) use spelling::ParsedSource;
pub(crate) use take::ReadSkill;
pub(crate) use url::without_credentials;
pub(crate) use url::{GitRef, GitUrl, scrub};

use crate::folder::disk::{DiskFolder, has_receipt};
use crate::folder::intake::Limits;
use crate::folder::{Contents, Item, Listing, Resolved};
use crate::object::{TreeId, TreePath};
use crate::skill::{Finding, SkillId};
use crate::store::Layout;
use crate::trust::Fingerprint;
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::path::RealPath;
use crate::util::progress::Progress;

pub(crate) const ADOPT_HINT: &str = "a target is never a source; `skillstow adopt` takes in the skills that are in one, where they stand";

/// What fetching needs to know of this process.
pub(crate) struct Fetcher<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) environment: &'a Environment,
    /// Use what the mirrors already have, and contact nobody.
    pub(crate) offline: bool,
    /// Whether git and ssh may ask for credentials.
    pub(crate) may_prompt: bool,
    pub(crate) progress: &'a Arc<dyn Progress>,
    /// Each git mirror in the home that is opened is noted here.
    pub(crate) used_mirrors: &'a parking_lot::Mutex<std::collections::BTreeSet<std::path::PathBuf>>,
}

/// A source at one moment, ready to be read.
pub(crate) struct Source {
    pub(crate) location: Location,
    /// A git commit, a digest, a version or a snapshot, for the kinds that have one.
    pub(crate) commit: Option<String>,
    /// Those who are trusted for it, if it is a catalog.
    pub(crate) signers: BTreeSet<Fingerprint>,
    /// The trees that it has revoked, if it is a catalog.
    pub(crate) revoked: BTreeSet<TreeId>,
    /// Its approved sets with their members, if it is a catalog.
    pub(crate) sets: BTreeMap<String, BTreeSet<SkillId>>,
    listing: Listing,
    contents: Box<dyn Contents>,
    /// What its root folder is called.
    label: String,
    /// The only folders in which skills are looked for, if not all.
    roots: Option<Vec<TreePath>>,
    /// What fetching it has brought to light.
    findings: Vec<Finding>,
    /// The licences of the repositories that its skills once came from.
    stated_licenses: HashMap<TreePath, String>,
    /// Skills of one name are different skills, and not copies of one.
    pub(crate) has_namesakes: bool,
}

impl Source {
    fn new(location: Location, listing: Listing, contents: impl Contents + 'static) -> Self {
        Self {
            label: location.label().into(),
            location,
            commit: None,
            signers: BTreeSet::new(),
            revoked: BTreeSet::new(),
            sets: BTreeMap::new(),
            listing,
            contents: Box::new(contents),
            roots: None,
            findings: Vec::new(),
            stated_licenses: HashMap::new(),
            has_namesakes: false,
        }
    }

    pub(crate) fn open(
        location: &Location,
        fetcher: &Fetcher<'_>,
        limits: &Limits,
    ) -> Result<Self> {
        let source = match location {
            Location::Folder(path) if corpus::is_export(path) => {
                Self::of_export(location, &path.join(corpus::TABLE), limits)
            }
            Location::File(path) if path.extension().is_some_and(|ending| ending == "parquet") => {
                Self::of_export(location, path, limits)
            }
            Location::Folder(path) => Self::of_folder(path),
            Location::File(path) => Self::of_file(path, limits),
            Location::Git { url, reference } => fetcher.open_git(url, reference.as_ref()),
            Location::Web(url) => fetcher.open_web(url, limits),
            Location::ClawHub(skill) => fetcher.open_clawhub(skill, limits),
            Location::Plugin { marketplace, name } => {
                fetcher.open_plugin(marketplace, name, limits)
            }
            Location::InstalledPlugins => installed::open(fetcher.environment),
            Location::Builtin => builtin::open(limits),
            Location::Catalog(_) => {
                Err(Error::invalid("a catalog is no marketplace", "leave out `--plugin`"))
            }
        };
        source.map(|source| Self { location: location.clone(), ..source })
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
                "name a folder of skills, an archive, or a git remote",
            );
        }
        if let Some(target) = path.ancestors().find(|folder| has_receipt(folder)) {
            return Err(Error::new(
                ErrorKind::Overlap,
                format!("the source `{path}` overlaps the target `{}`", target.display()),
                ADOPT_HINT,
            ));
        }
        Self::of_disk(path, DiskFolder::open(path)?)
    }

    /// Any folder, deployed copies included, for the commands whose purpose is to read those.
    pub(crate) fn of_any_folder(path: &RealPath) -> Result<Self> {
        Self::of_disk(path, DiskFolder::open(path)?.with_copies())
    }

    fn of_disk(path: &RealPath, folder: DiskFolder) -> Result<Self> {
        Ok(Self::new(Location::Folder(path.clone()), folder.list()?, folder))
    }

    /// Whether there is a folder at `path`, and not a file. Unset if there is neither.
    pub(crate) fn is_folder(&self, path: &TreePath) -> Option<bool> {
        match self.listing.resolve(&TreePath::default(), path.as_bytes()) {
            Resolved::Inside(_, item) => Some(*item != Item::File),
            Resolved::Nowhere | Resolved::Outside => None,
        }
    }

    /// The name of a folder of this source, from which an id may be made.
    pub(crate) fn folder_name(&self, folder: &TreePath) -> String {
        folder.split_last().map_or_else(|| self.label.clone(), |(_, name)| name.to_string())
    }
}
