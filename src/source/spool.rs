//! Holds a source that had to be unpacked. Its files lie one after another in one anonymous
//! temporary file, so no name from an archive ever reaches a file system.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek as _, Write as _};

use super::{Location, Source};
use crate::folder::intake::Limits;
use crate::folder::{Contents, Item, OpenListing, SourceFile};
use crate::object::{TreeId, TreePath};
use crate::platform::is_executable;
use crate::skill::SkillId;
use crate::store::{Store, read_range};
use crate::util::error::{Error, IoContext as _, Result};

/// The place of one file's bytes in the spool.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    start: u64,
    size: u64,
    executable: bool,
}

/// An unpacked file, or something without bytes, such as a link.
#[derive(Clone)]
pub(super) enum Entry {
    File(Extent),
    Other(Item),
}

impl Entry {
    /// Makes a file executable if its Unix `mode` says so.
    pub(super) fn with_mode(mut self, mode: u32) -> Self {
        if let Self::File(extent) = &mut self {
            extent.executable = is_executable(mode);
        }
        self
    }
}

pub(super) type Entries = Vec<(TreePath, Entry)>;

/// A source that is being unpacked. For each file, call [`Spool::count_entry`] and then
/// [`Spool::write`]. Give the entries their paths with [`Spool::mount`], and finish with
/// [`Spool::into_source`].
pub(super) struct Spool {
    pub(super) limits: Limits,
    /// The sum of the sizes that all entries so far declare, which may be more than was written.
    unpacked: u64,
    entries: usize,
    listing: OpenListing,
    files: SpooledFiles,
}

struct SpooledFiles {
    spool: File,
    extents: HashMap<TreePath, Extent>,
}

impl Spool {
    pub(super) fn new(limits: &Limits) -> Result<Self> {
        let spool = tempfile::tempfile().with_path("write in", tempfile::env::temp_dir())?;
        let files = SpooledFiles {
            spool,
            extents: HashMap::new(),
        };
        Ok(Self {
            limits: *limits,
            unpacked: 0,
            entries: 0,
            listing: OpenListing::default(),
            files,
        })
    }

    /// Counts an entry against the limits, before any of it is read.
    pub(super) fn count_entry(&mut self, size: u64) -> Result<()> {
        self.unpacked = self.unpacked.saturating_add(size);
        self.entries += 1;
        if self.unpacked > self.limits.archive_size {
            return Err(over_limit("archive-size", self.limits.archive_size));
        }
        if self.entries > self.limits.archive_entries {
            return Err(over_limit(
                "archive-entries",
                self.limits.archive_entries as u64,
            ));
        }
        Ok(())
    }

    /// Appends the bytes of `reader`, which must have exactly `size`. If that is more than a
    /// skill's file may have, only the size is recorded.
    pub(super) fn write(&mut self, reader: &mut dyn Read, size: u64) -> Result<Entry> {
        let spool = &mut self.files.spool;
        let start = spool.stream_position()?;
        if size <= self.limits.file_size
            && io::copy(&mut reader.take(size.saturating_add(1)), spool)? != size
        {
            return Err(io::Error::other("a file does not have the size that it declares").into());
        }
        Ok(Entry::File(Extent {
            start,
            size,
            executable: false,
        }))
    }

    /// Reads `entry` back. The result is empty if it is no file, or was too large to be written.
    pub(super) fn bytes_of(&self, entry: &Entry) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Entry::File(Extent { start, size, .. }) = entry
            && *size <= self.limits.file_size
        {
            read_range(&self.files.spool, *start, *size).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// Makes `entries` part of the source, beneath `folder`.
    pub(super) fn mount(&mut self, folder: &TreePath, entries: Entries) -> Result<()> {
        for (path, entry) in entries {
            let path = folder.join_path(&path);
            let item = match entry {
                Entry::File(extent) => {
                    self.files.extents.insert(path.clone(), extent);
                    Item::File
                }
                Entry::Other(item) => item,
            };
            self.list(path, item)?;
        }
        Ok(())
    }

    /// Adds `item` to the listing, with the folders above it that are missing.
    fn list(&mut self, mut path: TreePath, mut item: Item) -> Result<()> {
        while let Some((parent, name)) = path.split_last() {
            match self
                .listing
                .entry(parent.clone())
                .or_default()
                .insert(name, item.clone())
            {
                None => {}
                Some(Item::Folder) if item == Item::Folder => break,
                Some(_) => {
                    return Err(Error::invalid(
                        format!("it has `{path}` twice"),
                        "pack it again",
                    ));
                }
            }
            path = parent;
            item = Item::Folder;
        }
        Ok(())
    }

    pub(super) fn into_source(self, location: Location) -> Source {
        Source::new(location, self.listing.into(), self.files)
    }
}

/// Returns the error for an archive that is larger than the limit `name` allows.
pub(super) fn over_limit(name: &str, limit: u64) -> Error {
    Error::invalid(
        format!("it unpacks to more than the limit `{name}` of {limit}"),
        "if that is no mistake, raise the limit with `skillstow policy set`",
    )
}

impl Contents for SpooledFiles {
    fn size(&self, file: &TreePath) -> io::Result<u64> {
        Ok(self.extents.get(file).ok_or(io::ErrorKind::NotFound)?.size)
    }

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>> {
        let Extent {
            start,
            size,
            executable,
        } = *self.extents.get(file).ok_or(io::ErrorKind::NotFound)?;
        Ok(SourceFile {
            mode: None,
            reader: Box::new(read_range(&self.spool, start, size)),
            size,
            executable,
        })
    }
}

impl Source {
    /// Makes a source of `skills` in another store, each in a folder named by its id. Each comes
    /// with the licence of its repository, if that is known.
    pub(crate) fn of_trees(
        location: Location,
        store: &Store,
        skills: Vec<(SkillId, TreeId, Option<String>)>,
        limits: &Limits,
    ) -> Result<Self> {
        let mut spool = Spool::new(limits)?;
        let mut licenses = HashMap::new();
        for (id, tree, license) in skills {
            let folder = TreePath::parse(id.as_str())?;
            let mut entries = Entries::new();
            for (path, node) in store.files(tree)? {
                let Some((blob, size)) = node.as_file() else {
                    continue;
                };
                spool.count_entry(size)?;
                let start = spool.files.spool.stream_position()?;
                store.copy_blob(blob, &mut spool.files.spool)?;
                entries.push((
                    path,
                    Entry::File(Extent {
                        start,
                        size,
                        executable: node.is_executable(),
                    }),
                ));
            }
            spool.mount(&folder, entries)?;
            if let Some(license) = license {
                licenses.insert(folder, license);
            }
        }
        spool.files.spool.flush()?;
        Ok(Self {
            stated_licenses: licenses,
            ..spool.into_source(location)
        })
    }
}
