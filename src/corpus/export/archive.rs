//! Writes the files of an export's skills as a compressed tar, which is the same for the same trees.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::row::{Member, is_attached};
use crate::object::BlobId;
use crate::store::Store;
use crate::util::error::Result;

/// The archive's order is not the store's, so small files are read ahead in the store's order: for
/// this many skills at a time,
const SKILLS_AHEAD: usize = 2048;
/// and up to this many bytes of each.
const BYTES_AHEAD: u64 = 64 << 10;

/// The two archives of an export.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Archive {
    /// The files that a skill comes with, such as scripts.
    Attachments,
    /// `SKILL.md` and dot files, which it also takes to restore a skill byte for byte.
    Originals,
}

struct Entry {
    path: PathBuf,
    blob: BlobId,
    is_executable: bool,
    /// The file's content, if it has been read ahead.
    bytes: Option<Vec<u8>>,
}

pub(super) fn write(
    store: &Store,
    members: &[Member],
    archive: Archive,
    out: &mut dyn Write,
) -> Result<()> {
    let mut tar = tar::Builder::new(zstd::Encoder::new(out, 3)?);
    for group in members.chunks(SKILLS_AHEAD) {
        let by_member = store.map_in_stored_order(
            group.iter().collect(),
            |member| member.node(),
            |member| entries_of(store, member, archive),
        );
        for entries in by_member {
            for entry in entries? {
                let bytes = match entry.bytes {
                    Some(bytes) => bytes,
                    None => store.blob(entry.blob)?,
                };
                let mut header = tar::Header::new_gnu();
                header.set_size(bytes.len() as u64);
                header.set_mode(if entry.is_executable { 0o755 } else { 0o644 });
                header.set_uid(0);
                header.set_gid(0);
                header.set_mtime(0);
                tar.append_data(&mut header, entry.path, &bytes[..])?;
            }
        }
    }
    tar.into_inner()?.finish()?;
    Ok(())
}

fn entries_of(store: &Store, member: &Member, archive: Archive) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut room = BYTES_AHEAD;
    for (path, node) in store.files(member.tree)? {
        let Some((blob, size)) = node.as_file() else {
            continue;
        };
        let is_attachment = path.names().next().is_some_and(|name| is_attached(&name));
        if is_attachment != (archive == Archive::Attachments) {
            continue;
        }
        let mut bytes = None;
        if size <= room {
            room -= size;
            bytes = Some(store.blob(blob)?);
        }
        let path = Path::new(&member.key).join(path);
        entries.push(Entry {
            path,
            blob,
            is_executable: node.is_executable(),
            bytes,
        });
    }
    Ok(entries)
}
