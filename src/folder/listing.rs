//! A listing holds the names and links of a source, in one shape for folders, archives and commits.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::sync::Arc;

use super::local::LocalRules;
use super::names::is_excluded;
use crate::git::Mirror;
use crate::object::{Name, TreePath};
use crate::util::error::Result;

/// As many links as Linux follows in one path.
const MAX_HOPS: usize = 40;

/// What a name in a listing is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Item {
    File,
    Folder,
    /// The link's text.
    Link(Box<[u8]>),
    Submodule,
    /// A socket, pipe or device.
    Special,
    /// A folder that skillstow deploys to, whose copies are never input.
    Target,
    /// A folder or link that could not be read, with the cause.
    Unreadable(Box<str>),
}

/// An open file of a source.
pub(crate) struct SourceFile<'a> {
    pub(crate) reader: Box<dyn Read + 'a>,
    pub(crate) size: u64,
    pub(crate) executable: bool,
    /// The file's permissions, if it is on this machine.
    pub(crate) mode: Option<u32>,
}

/// Reads the files that a listing names.
pub(crate) trait Contents: Send + Sync {
    /// Announces the files about to be read, so that a remote can send them all at once.
    fn prefetch(&self, _files: &mut dyn Iterator<Item = &TreePath>) -> Result<()> {
        Ok(())
    }

    /// Tells which files of the skill at `skill` are local, if this is a folder on this machine.
    fn local_rules(&self, _skill: &TreePath) -> Option<LocalRules<'_>> {
        None
    }

    /// Returns the mirror that the files are read from, if they are those of a commit.
    fn mirror(&self) -> Option<&Arc<Mirror>> {
        None
    }

    fn size(&self, file: &TreePath) -> io::Result<u64>;

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>>;
}

/// Where a path leads once its links are followed.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Resolved<'a> {
    /// The path leads to this item, which is never a link.
    Inside(TreePath, &'a Item),
    Nowhere,
    Outside,
}

/// What one folder holds, in order of name. Most hold so little that a map would be mostly empty.
pub(crate) struct Entries(Box<[(Name, Item)]>);

impl Entries {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Name, &Item)> {
        self.0.iter().map(|(name, item)| (name, item))
    }

    pub(crate) fn get(&self, name: &Name) -> Option<&Item> {
        self.position(name).map(|at| &self.0[at].1)
    }

    fn position(&self, name: &Name) -> Option<usize> {
        self.0.binary_search_by(|(known, _)| known.cmp(name)).ok()
    }
}

impl From<BTreeMap<Name, Item>> for Entries {
    fn from(entries: BTreeMap<Name, Item>) -> Self {
        let mut exact = Vec::with_capacity(entries.len());
        exact.extend(entries);
        Self(exact.into())
    }
}

/// A listing whose entries are still coming, in any order.
pub(crate) type OpenListing = HashMap<TreePath, BTreeMap<Name, Item>>;

/// Every folder of a source by its path, with its entries.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) folders: HashMap<TreePath, Entries>,
}

impl From<OpenListing> for Listing {
    fn from(open: OpenListing) -> Self {
        Self {
            folders: open
                .into_iter()
                .map(|(path, entries)| (path, entries.into()))
                .collect(),
        }
    }
}

impl Listing {
    /// Changes what the entry at `path` is, if there is one.
    pub(super) fn replace_item(&mut self, path: &TreePath, item: Item) {
        if let Some((parent, name)) = path.split_last()
            && let Some(entries) = self.folders.get_mut(&parent)
            && let Some(position) = entries.position(&name)
        {
            entries.0[position].1 = item;
        }
    }

    /// Yields the entries of `folder`, or nothing if that is not listed.
    pub(crate) fn entries(&self, folder: &TreePath) -> impl Iterator<Item = (&Name, &Item)> {
        let entries = self
            .folders
            .get(folder)
            .map_or(&[][..], |entries| &entries.0);
        entries.iter().map(|(name, item)| (name, item))
    }

    /// Follows `path` from `folder` without touching the disk, so that every kind of source gives
    /// the same answer. Excluded names lead nowhere: a link must not bring in `.git/config`.
    pub(crate) fn resolve(&self, folder: &TreePath, path: &[u8]) -> Resolved<'_> {
        // The components that are still to be followed, the next one last.
        let mut pending = Vec::new();
        let mut at = folder.clone();
        let mut item = &Item::Folder;
        let mut next_text = Some(path);
        for _ in 0..=MAX_HOPS {
            let Some(text) = next_text.take() else {
                return Resolved::Inside(at, item);
            };
            if text.starts_with(b"/") {
                return Resolved::Outside;
            }
            pending.extend(
                text.rsplit(|byte| *byte == b'/')
                    .filter(|part| !matches!(*part, b"" | b".")),
            );
            while let Some(part) = pending.pop() {
                if *item != Item::Folder {
                    return Resolved::Nowhere;
                }
                let Ok(name) = Name::new(part) else {
                    // The part is `..`, which is no name.
                    let Some((parent, _)) = at.split_last() else {
                        return Resolved::Outside;
                    };
                    at = parent;
                    continue;
                };
                match self.folders.get(&at).and_then(|entries| entries.get(&name)) {
                    Some(_) if is_excluded(&name) => return Resolved::Nowhere,
                    Some(Item::Link(text)) => {
                        next_text = Some(text);
                        break;
                    }
                    Some(found) => {
                        at = at.join(&name);
                        item = found;
                    }
                    None => return Resolved::Nowhere,
                }
            }
        }
        Resolved::Nowhere
    }
}
