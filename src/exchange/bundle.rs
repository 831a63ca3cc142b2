//! One tar file with a manifest and packs. It is read in one pass, so it can come down a pipe.

use std::io::{self, Read, Write};

use tar::{EntryType, Header};

use super::manifest::{MAX_SIZE, Manifest, PackEntry};
use crate::store::{Closure, Store};
use crate::util::document::{read_json, write_json};
use crate::util::error::{Error, Result};

pub(crate) const MANIFEST: &str = "manifest.json";
const BLOCK: u64 = 512;

/// Writes `objects` under `manifest`, and returns the size of their pack.
pub(crate) fn write(
    store: &Store,
    mut manifest: Manifest,
    objects: &Closure<'_>,
    out: &mut dyn Write,
) -> Result<u64> {
    let pack = store.export(objects)?;
    let entry = PackEntry {
        id: pack.id,
        size: pack.size,
        head: None,
    };
    let path = entry.path();
    manifest.packs.push(entry);
    let manifest = write_json(&manifest)?;
    let mut tar = tar::Builder::new(out);
    let mut append = |name: &str, size: u64, content: &mut dyn Read| {
        let mut header = Header::new_ustar();
        header.set_entry_type(EntryType::Regular);
        header.set_size(size);
        header.set_mode(0o644);
        header.set_mtime(0);
        header.set_uid(0);
        header.set_gid(0);
        tar.append_data(&mut header, name, content)
    };
    append(MANIFEST, manifest.len() as u64, &mut &manifest[..])?;
    append(&path, pack.size, &mut pack.reader())?;
    tar.into_inner()?.flush()?;
    Ok(pack.size)
}

/// Reads entry by entry, because `tar::Archive` passes over damaged padding and a missing end.
pub(crate) struct Reader<'a> {
    input: &'a mut dyn Read,
    pub(crate) manifest: Manifest,
}

impl<'a> Reader<'a> {
    pub(crate) fn open(input: &'a mut dyn Read) -> Result<Self> {
        let mut reader = Self {
            input,
            manifest: Manifest::default(),
        };
        let size = reader.header(MANIFEST)?;
        if size > MAX_SIZE {
            return Err(damaged(format_args!("its manifest declares {size} bytes")));
        }
        let bytes = reader.bytes(size)?;
        reader.manifest = read_json("the bundle's manifest", &bytes)?;
        reader
            .zeros(size.next_multiple_of(BLOCK) - size)
            .map(|()| reader)
    }

    /// Checks every pack, and makes its objects readable. Nothing is published.
    pub(crate) fn absorb(mut self, store: &Store, max_blob: u64) -> Result<Manifest> {
        for pack in self.manifest.packs.clone() {
            if self.header(&pack.path())? != pack.size || pack.size > u64::MAX - BLOCK {
                return Err(damaged(
                    "a pack does not have the size that the manifest gives",
                ));
            }
            store.absorb(pack.id, pack.size, self.input, max_blob)?;
            self.zeros(pack.size.next_multiple_of(BLOCK) - pack.size)?;
        }
        self.zeros(2 * BLOCK).map(|()| self.manifest)
    }

    /// The size of the next entry, which must be the file `name`.
    fn header(&mut self, name: &str) -> Result<u64> {
        let block = self.bytes(BLOCK)?;
        let header = Header::from_byte_slice(&block);
        let mut checked = header.clone();
        checked.set_cksum();
        let is_expected = header.cksum().ok() == checked.cksum().ok()
            && header.entry_type().is_file()
            && *header.path_bytes() == *name.as_bytes();
        header
            .entry_size()
            .ok()
            .filter(|_| is_expected)
            .ok_or_else(|| damaged(format_args!("`{name}` is not where it should be")))
    }

    fn zeros(&mut self, count: u64) -> Result<()> {
        if self.bytes(count)?.iter().all(|byte| *byte == 0) {
            Ok(())
        } else {
            Err(damaged("it has stray bytes"))
        }
    }

    fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if io::copy(&mut self.input.take(count), &mut bytes)? < count {
            Err(damaged("it is cut short"))
        } else {
            Ok(bytes)
        }
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::damaged("the bundle", cause)
}
