//! Where things are in a catalog tree.

use std::fmt::Display;

use crate::object::{Name, TreeId, TreePath};
use crate::util::name::is_slug;

pub(crate) const HEADER: &str = "catalog.toml";
pub(crate) const POLICY: &str = "policy.toml";

/// A top-level folder whose entries are keyed by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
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
    /// The folders that are keyed by skill id.
    pub(crate) const OF_SKILLS: [Self; 7] = [
        Self::Skills,
        Self::Pending,
        Self::Records,
        Self::Relations,
        Self::Bases,
        Self::Upstreams,
        Self::Patches,
    ];
    /// A skill exists if any of these folders has its id.
    pub(crate) const NAMING_SKILLS: [Self; 3] = [Self::Skills, Self::Pending, Self::Records];

    pub(crate) fn name(self) -> &'static str {
        self.into()
    }

    /// Whether entries are spread over 256 subfolders, so that an edit rewrites only a small tree.
    pub(crate) fn is_sharded(self) -> bool {
        self.is_keyed_by_tree() || self == Self::Suites || Self::OF_SKILLS.contains(&self)
    }

    /// Whether the folder's records are about content, whichever revision has that content.
    pub(crate) fn is_keyed_by_tree(self) -> bool {
        matches!(self, Self::Decisions | Self::Verdicts | Self::Pairs)
    }

    /// Whether the folder's entries are trees rather than files.
    pub(crate) fn holds_trees(self) -> bool {
        matches!(
            self,
            Self::Skills | Self::Pending | Self::Bases | Self::Upstreams | Self::Suites
        )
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

    pub(super) fn shard_of(key: &str) -> u8 {
        blake3::hash(key.as_bytes()).as_bytes()[0]
    }

    pub(super) fn shard(self, shard: u8) -> TreePath {
        TreePath::parse(format!("{}/{shard:02x}", self.name())).unwrap_or_default()
    }

    /// Returns the path of the entry `key`, which is a slug or an object id and so a valid name.
    pub(crate) fn path(self, key: impl Display) -> TreePath {
        let folder = self.name();
        let key = key.to_string();
        let suffix = self.suffix();
        let path = if self.is_sharded() {
            let shard = Self::shard_of(&key);
            format!("{folder}/{shard:02x}/{key}{suffix}")
        } else {
            format!("{folder}/{key}{suffix}")
        };
        TreePath::parse(path).unwrap_or_default()
    }

    pub(crate) fn is_key(self, key: &str) -> bool {
        let is_tree = |key: &str| {
            key.parse::<TreeId>()
                .is_ok_and(|tree| tree.to_string() == key)
        };
        match self {
            Self::Pairs => key
                .split_once('-')
                .is_some_and(|(a, b)| a < b && is_tree(a) && is_tree(b)),
            _ if self.is_keyed_by_tree() => is_tree(key),
            _ => is_slug(key),
        }
    }

    /// Returns the key of the entry with the file name `name`.
    pub(crate) fn key_of(self, name: &Name) -> Option<&str> {
        name.to_str()?.strip_suffix(self.suffix())
    }

    /// Returns the folder and key of the entry at `path`. This is the inverse of [`Self::path`].
    pub(crate) fn locate(path: &TreePath) -> Option<(Self, String)> {
        let first = path.names().next()?;
        let dir = Self::ALL
            .into_iter()
            .find(|dir| dir.name().as_bytes() == first.as_bytes())?;
        let key = dir.key_of(&path.split_last()?.1)?.to_owned();
        (dir.path(&key) == *path).then_some((dir, key))
    }
}

/// Shows a record's path in messages: without its shard, as people see it in a pool folder.
pub(super) struct DisplayPath<'a>(pub(super) &'a TreePath);

impl Display for DisplayPath<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match CatalogDir::locate(self.0) {
            Some((dir, key)) => {
                write!(f, "the catalog's `{}/{key}{}`", dir.name(), dir.suffix())
            }
            None => write!(f, "the catalog's `{}`", self.0),
        }
    }
}
