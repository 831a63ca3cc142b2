//! A source that had to be unpacked. Its files lie one after another in a file without a name, so
//! no name from an archive ever reaches a file system.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek as _, Write as _};

use super::{Location, Source};
use crate::folder::intake::Limits;
use crate::folder::{Contents, Item, OpenListing, SourceFile};
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::store::{Store, read_range};
use crate::util::error::{Error, IoContext as _, Result};

#[derive(Clone, Copy)]
pub(super) struct Extent {
    start: u64,
    size: u64,
    executable: bool,
}

#[derive(Clone)]
pub(super) enum Entry {
    File(Extent),
    Other(Item),
}

pub(super) type Entries = Vec<(TreePath, Entry)>;

pub(super) struct Spool {
    pub(super) limits: Limits,
    /// Declared by all entries so far, which may be more than was kept.
    unpacked: u64,
    entries: usize,
    listing: OpenListing,
    files: Files,
}

struct Files {
    spool: File,
    extents: HashMap<TreePath, Extent>,
}

impl Spool {
    pub(super) fn new(limits: &Limits) -> Result<Self> {
        let spool = tempfile::tempfile().with_path("write in", tempfile::env::temp_dir())?;
        let files = Files { spool, extents: HashMap::new() };
        Ok(Self {
            limits: *limits,
            unpacked: 0,
            entries: 0,
            listing: OpenListing::default(),
            files,
        })
    }

    /// Counts an entry against the limits, before any of it is read.
    pub(super) fn admit(&mut self, size: u64) -> Result<()> {
        (self.unpacked, self.entries) = (self.unpacked.saturating_add(size), self.entries + 1);
        let (limit, value) = match self.limits {
            Limits { archive_size, .. } if self.unpacked > archive_size => {
                ("archive-size", archive_size)
            }
            Limits { archive_entries, .. } if self.entries > archive_entries => {
                ("archive-entries", archive_entries as u64)
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(
            format!("it unpacks to more than the limit `{limit}` of {value}"),
            "if that is no mistake, raise the limit with `skillstow policy set`",
        ))
    }

    /// Keeps the `size` bytes that `reader` must have. Of a file that no skill may hold, the size will do.
    pub(super) fn write(
        &mut self,
        reader: &mut dyn Read,
        size: u64,
        executable: bool,
    ) -> Result<Entry> {
        let spool = &mut self.files.spool;
        let start = spool.stream_position()?;
        if size <= self.limits.file_size
            && io::copy(&mut reader.take(size.saturating_add(1)), spool)? != size
        {
            return Err(io::Error::other("a file does not have the size that it declares").into());
        }
        Ok(Entry::File(Extent { start, size, executable }))
    }

    /// What was kept of a file.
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
            let (mut path, mut item) = match entry {
                Entry::File(extent) => {
                    self.files.extents.insert(folder.join_path(&path), extent);
                    (folder.join_path(&path), Item::File)
                }
                Entry::Other(item) => (folder.join_path(&path), item),
            };
            while let Some((parent, name)) = path.split_last() {
                match self.listing.entry(parent.clone()).or_default().insert(name, item.clone()) {
                    None => (path, item) = (parent, Item::Folder),
                    Some(Item::Folder) if item == Item::Folder => break,
                    Some(_) => {
                        return Err(Error::invalid(
                            format!("it has `{path}` twice"),
                            "pack it again",
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn into_source(self, location: Location) -> Source {
        Source::new(location, self.listing.into(), self.files)
    }
}

impl Contents for Files {
    fn size(&self, file: &TreePath) -> io::Result<u64> {
        Ok(self.extents.get(file).ok_or(io::ErrorKind::NotFound)?.size)
    }

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>> {
        let Extent { start, size, executable } =
            *self.extents.get(file).ok_or(io::ErrorKind::NotFound)?;
        Ok(SourceFile {
            mode: None,
            reader: Box::new(read_range(&self.spool, start, size)),
            size,
            executable,
        })
    }
}

impl Source {
    /// Skills of another store, each in a folder named by its id, with its repository's licence.
    pub(crate) fn of_trees(
        location: Location,
        store: &Store,
        skills: Vec<(SkillId, TreeId, Option<String>)>,
        limits: &Limits,
    ) -> Result<Self> {
        let (mut spool, mut licenses) = (Spool::new(limits)?, HashMap::new());
        for (id, tree, license) in skills {
            let (folder, mut entries) = (TreePath::parse(id.as_str())?, Entries::new());
            for (path, node) in store.files(tree)? {
                let Some((blob, size)) = node.as_file() else { continue };
                spool.admit(size)?;
                let start = spool.files.spool.stream_position()?;
                store.copy_blob(blob, &mut spool.files.spool)?;
                entries.push((
                    path,
                    Entry::File(Extent { start, size, executable: node.is_executable() }),
                ));
            }
            spool.mount(&folder, entries)?;
            licenses.extend(license.map(|license| (folder, license)));
        }
        spool.files.spool.flush()?;
        Ok(Self { stated_licenses: licenses, ..spool.into_source(location) })
    }
}
