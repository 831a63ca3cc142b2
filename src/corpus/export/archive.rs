//! The files of an export's skills, as a tar that is the same for the same trees.

use std::io::Write;
use std::path::Path;

use super::row::{Member, is_attached};
use crate::object::Node;
use crate::store::Store;
use crate::util::error::Result;

/// Skills whose small files are read ahead together. Their keys' order is not the store's.
const AHEAD: usize = 2048;

/// Bytes of each.
const SMALL: u64 = 64 << 10;

/// Writes the files that are `attached`, or else the others.
pub(crate) fn write(
    store: &Store,
    members: &[Member],
    attached: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let mut tar = tar::Builder::new(zstd::Encoder::new(out, 3)?);
    let files_of = |member: &Member| -> Result<Vec<_>> {
        let mut files = store.files(member.tree)?;
        files.retain(|path, _| {
            path.names()
                .next()
                .is_some_and(|name| is_attached(&name) == attached)
        });
        let mut room = SMALL;
        let read = |(path, node): (_, Node)| {
            let (blob, size) = node.as_file()?;
            let ahead = room
                .checked_sub(size)
                .inspect(|rest| room = *rest)
                .map(|_| store.blob(blob));
            Some((
                Path::new(&member.key).join(path),
                blob,
                node.is_executable(),
                ahead,
            ))
        };
        Ok(files.into_iter().filter_map(read).collect())
    };
    for group in members.chunks(AHEAD) {
        for files in
            store.map_in_stored_order(group.iter().collect(), |member| member.node(), files_of)
        {
            for (path, blob, is_executable, ahead) in files? {
                let bytes = ahead.unwrap_or_else(|| store.blob(blob))?;
                let mut header = tar::Header::new_gnu();
                header.set_size(bytes.len() as u64);
                header.set_mode(if is_executable { 0o755 } else { 0o644 });
                header.set_uid(0);
                header.set_gid(0);
                header.set_mtime(0);
                tar.append_data(&mut header, path, &bytes[..])?;
            }
        }
    }
    tar.into_inner()?.finish()?;
    Ok(())
}
