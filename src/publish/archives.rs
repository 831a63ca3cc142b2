//! Packs one skill as a zip and as a tarball. Neither has a date or an owner.

use std::io::{self, Cursor, Write as _};

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use crate::object::TreeId;
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::error::Result;

pub(super) struct Archives {
    /// It has the skill's folder, as web apps want it.
    pub(super) zip: Vec<u8>,
    /// It has `SKILL.md` at its root, as the well-known index wants it.
    pub(super) tarball: Vec<u8>,
}

pub(super) fn pack(store: &Store, id: &SkillId, tree: TreeId) -> Result<Archives> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, node) in store.files(tree)? {
        let Some((blob, size)) = node.as_file() else {
            continue;
        };
        let bytes = store.blob(blob)?;
        let mode = if node.is_executable() { 0o755 } else { 0o644 };

        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default())
            .system(System::Unix)
            .unix_permissions(mode);
        zip.start_file(format!("{id}/{path}"), options)
            .map_err(io::Error::other)?;
        zip.write_all(&bytes)?;

        // Some readers know only this form, which splits a long path in two.
        let mut header = tar::Header::new_ustar();
        header.set_size(size);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        tar.append_data(&mut header, &path, &bytes[..])?;
    }
    Ok(Archives {
        zip: zip.finish().map_err(io::Error::other)?.into_inner(),
        tarball: tar.into_inner()?.finish()?,
    })
}
