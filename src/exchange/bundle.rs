//! Bundles: one tar file with a manifest and packs. A bundle is read in one pass, so it can come
//! down a pipe.

use std::io::{self, Read, Write};

use tar::{EntryType, Header};

use super::manifest::{MAX_SIZE, Manifest, PackEntry};
use crate::store::{Closure, Store};
use crate::util::document::{read_json, write_json};
use crate::util::error::{Error, Result};

pub(crate) const MANIFEST: &str = "manifest.json";
/// The size of a tar block. Each entry is padded to a multiple of it.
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
    append_file(&mut tar, MANIFEST, manifest.len() as u64, &manifest[..])?;
    append_file(&mut tar, &path, pack.size, pack.reader())?;
    tar.into_inner()?.flush()?;
    Ok(pack.size)
}

/// Appends a file with a fixed time and owner, so that the same history gives the same bytes.
fn append_file(
    tar: &mut tar::Builder<impl Write>,
    name: &str,
    size: u64,
    content: impl Read,
) -> io::Result<()> {
    let mut header = Header::new_ustar();
    header.set_entry_type(EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_mtime(0);
    header.set_uid(0);
    header.set_gid(0);
    tar.append_data(&mut header, name, content)
}

/// A bundle whose manifest has been read, and whose packs have not.
///
/// It parses the tar entries itself, because `tar::Archive` accepts damaged padding and a missing
/// end.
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
        let size = reader.read_header(MANIFEST)?;
        if size > MAX_SIZE {
            return Err(damaged(format_args!("its manifest declares {size} bytes")));
        }
        let bytes = reader.read_bytes(size)?;
        reader.manifest = read_json("the bundle's manifest", &bytes)?;
        reader.expect_zeros(size.next_multiple_of(BLOCK) - size)?;
        Ok(reader)
    }

    /// Checks every pack, and makes its objects readable. Nothing is published.
    pub(crate) fn absorb(mut self, store: &Store, max_blob: u64) -> Result<Manifest> {
        for pack in self.manifest.packs.clone() {
            if self.read_header(&pack.path())? != pack.size || pack.size > u64::MAX - BLOCK {
                return Err(damaged(
                    "a pack does not have the size that the manifest gives",
                ));
            }
            store.absorb(pack.id, pack.size, self.input, max_blob)?;
            self.expect_zeros(pack.size.next_multiple_of(BLOCK) - pack.size)?;
        }
        // A tar file ends with two empty blocks.
        self.expect_zeros(2 * BLOCK)?;
        Ok(self.manifest)
    }

    /// Reads the header of the next entry, which must be the file `name`, and returns the file's
    /// size.
    fn read_header(&mut self, name: &str) -> Result<u64> {
        let block = self.read_bytes(BLOCK)?;
        let header = Header::from_byte_slice(&block);
        let mut checked = header.clone();
        checked.set_cksum();
        let is_expected = header.cksum().ok() == checked.cksum().ok()
            && header.entry_type().is_file()
            && *header.path_bytes() == *name.as_bytes();
        match header.entry_size() {
            Ok(size) if is_expected => Ok(size),
            _ => Err(damaged(format_args!("`{name}` is not where it should be"))),
        }
    }

    fn expect_zeros(&mut self, count: u64) -> Result<()> {
        if self.read_bytes(count)?.iter().all(|byte| *byte == 0) {
            Ok(())
        } else {
            Err(damaged("it has stray bytes"))
        }
    }

    fn read_bytes(&mut self, count: u64) -> Result<Vec<u8>> {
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
