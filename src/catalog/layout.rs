//! Where things are in a catalog tree.

use std::fmt::Display;

use crate::object::{Name, TreeId, TreePath};
use crate::util::name::is_slug;

pub(crate) const HEADER: &str = "catalog.toml";
pub(crate) const POLICY: &str = "policy.toml";

/// A top-level folder whose entries are keyed by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CatalogDir {
    Skills,
    Pending,
    Records,
    Decisions,
    Sources,
    Profiles,
    Relations,
    Categories,
    Sets,
    Roles,
    Bases,
    Upstreams,
    Patches,
    Verdicts,
    Pairs,
    Suites,
}

impl CatalogDir {
    pub(crate) const ALL: [Self; 16] = [
        Self::Skills,
        Self::Pending,
        Self::Records,
        Self::Decisions,
        Self::Sources,
        Self::Profiles,
        Self::Relations,
        Self::Categories,
        Self::Sets,
        Self::Roles,
        Self::Bases,
        Self::Upstreams,
        Self::Patches,
        Self::Verdicts,
        Self::Pairs,
        Self::Suites,
    ];
    /// The shelves that are keyed by skill id.
    pub(crate) const OF_SKILLS: [Self; 7] = [
        Self::Skills,
        Self::Pending,
        Self::Records,
        Self::Relations,
        Self::Bases,
        Self::Upstreams,
        Self::Patches,
    ];
    /// A key on any of these makes a skill exist.
    pub(crate) const NAMING_SKILLS: [Self; 3] = [Self::Skills, Self::Pending, Self::Records];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Skills => "skills",
            Self::Pending => "pending",
            Self::Records => "records",
            Self::Decisions => "decisions",
            Self::Sources => "sources",
            Self::Profiles => "profiles",
            Self::Relations => "relations",
            Self::Categories => "categories",
            Self::Sets => "sets",
            Self::Roles => "roles",
            Self::Bases => "bases",
            Self::Upstreams => "upstreams",
            Self::Patches => "patches",
            Self::Verdicts => "verdicts",
            Self::Pairs => "pairs",
            Self::Suites => "suites",
        }
    }

    pub(crate) fn is_sharded(self) -> bool {
        self.is_keyed_by_tree() || self == Self::Suites || Self::OF_SKILLS.contains(&self)
    }

    /// Its records are about bytes, whatever revision has them.
    pub(crate) fn is_keyed_by_tree(self) -> bool {
        matches!(self, Self::Decisions | Self::Verdicts | Self::Pairs)
    }

    pub(crate) fn holds_trees(self) -> bool {
        matches!(self, Self::Skills | Self::Pending | Self::Bases | Self::Upstreams | Self::Suites)
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Patches => ".patch",
            _ if self.holds_trees() => "",
            _ => ".toml",
        }
    }

    pub(crate) fn folder(self) -> TreePath {
        TreePath::parse(self.name()).unwrap_or_default()
    }

    /// `key` is a slug or an object id, so it is always a valid name.
    pub(crate) fn path(self, key: impl Display) -> TreePath {
        let (folder, key, suffix) = (self.name(), key.to_string(), self.suffix());
        let path = if self.is_sharded() {
            format!("{folder}/{:02x}/{key}{suffix}", blake3::hash(key.as_bytes()).as_bytes()[0])
        } else {
            format!("{folder}/{key}{suffix}")
        };
        TreePath::parse(path).unwrap_or_default()
    }

    pub(crate) fn is_key(self, key: &str) -> bool {
        let is_tree = |key: &str| key.parse::<TreeId>().is_ok_and(|tree| tree.to_string() == key);
        match self {
            Self::Pairs => {
                key.split_once('-').is_some_and(|(a, b)| a < b && is_tree(a) && is_tree(b))
            }
            _ if self.is_keyed_by_tree() => is_tree(key),
            _ => is_slug(key),
        }
    }

    pub(crate) fn key_of(self, name: &Name) -> Option<&str> {
        name.to_str()?.strip_suffix(self.suffix())
    }

    /// The shelf and key that `path` is the place of.
    pub(crate) fn locate(path: &TreePath) -> Option<(Self, String)> {
        let first = path.names().next()?;
        let shelf =
            Self::ALL.into_iter().find(|shelf| shelf.name().as_bytes() == first.as_bytes())?;
        let key = shelf.key_of(&path.split_last()?.1)?.to_owned();
        (shelf.path(&key) == *path).then_some((shelf, key))
    }
}

/// A record's path for messages: without its shard, as people see it in a pool folder.
pub(super) struct Shown<'a>(pub(super) &'a TreePath);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match CatalogDir::locate(self.0) {
            Some((shelf, key)) => {
                write!(f, "the catalog's `{}/{key}{}`", shelf.name(), shelf.suffix())
            }
            None => write!(f, "the catalog's `{}`", self.0),
        }
    }
}
