//! One commit of a mirror, as a listing and its contents.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{self, Read as _};
use std::sync::Arc;

use parking_lot::RwLock;

use super::mirror::Mirror;
use super::reader::Readers;
use crate::folder::{Contents, Item, Listing, OpenListing, SourceFile};
use crate::object::{Name, TreePath};
use crate::platform::files::is_executable;
use crate::util::error::Result;

/// As long as a path may be.
const MAX_LINK_TEXT: u64 = 4096;

struct Blob {
    id: String,
    executable: bool,
}

pub(super) struct Commit {
    // Before the mirror, so that its processes end before a temporary folder is removed.
    readers: Readers,
    mirror: Arc<Mirror>,
    id: String,
    blobs: HashMap<TreePath, Blob>,
    missing: RwLock<HashSet<String>>,
    sizes: RwLock<HashMap<String, u64>>,
}

pub(super) fn read(mirror: Arc<Mirror>, id: &str) -> Result<(Listing, Commit)> {
    let listed = mirror
        .git
        .run(&["ls-tree", "-r", "-t", "-z", id], b"")
        .and_then(|rows| Ok((rows, mirror.missing_blobs(id)?)));
    let (rows, missing) = listed.inspect_err(|_| mirror.distrust())?;
    let mut listing = OpenListing::new();
    let mut blobs = HashMap::new();
    let mut links = Vec::new();
    for (mode, id, raw_path) in rows.split(|byte| *byte == 0).filter_map(parse_row) {
        // Git refuses to check out names such as `..`, and so no skill has them.
        let Some(path) = TreePath::parse(raw_path).ok().filter(|path| path.as_bytes() == raw_path)
        else {
            continue;
        };
        let Some((folder, name)) = path.split_last() else { continue };
        let item = match mode & 0o170_000 {
            0o040_000 => Item::Folder,
            0o160_000 => Item::Submodule,
            kind => {
                links.extend((kind == 0o120_000).then(|| path.clone()));
                blobs.insert(path, Blob { id: id.into(), executable: is_executable(mode) });
                Item::File
            }
        };
        listing.entry(folder).or_default().insert(name, item);
    }

    let commit = Commit {
        readers: Readers::default(),
        mirror,
        id: id.into(),
        blobs,
        missing: missing.into(),
        sizes: RwLock::default(),
    };
    commit.prefetch(&mut links.iter())?;
    for (folder, name, link) in links.iter().filter_map(|path| commit.read_link(path)) {
        listing.entry(folder).or_default().insert(name, link);
    }
    Ok((listing.into(), commit))
}

/// A row is `MODE TYPE ID`, a tab, and the path.
pub(super) fn parse_row(row: &[u8]) -> Option<(u32, &str, &[u8])> {
    let (head, path) = row.split_at(row.iter().position(|byte| *byte == b'\t')?);
    let mut fields = std::str::from_utf8(head).ok()?.split(' ');
    Some((u32::from_str_radix(fields.next()?, 8).ok()?, fields.nth(1)?, &path[1..]))
}

impl Commit {
    fn blob(&self, path: &TreePath) -> io::Result<&Blob> {
        self.blobs.get(path).ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn read_link(&self, path: &TreePath) -> Option<(TreePath, Name, Item)> {
        let mut text = Vec::new();
        let item = match self
            .open(path)
            .and_then(|file| file.reader.take(MAX_LINK_TEXT).read_to_end(&mut text))
        {
            Ok(_) => Item::Link(text.into()),
            Err(error) => Item::Unreadable(error.to_string().into()),
        };
        path.split_last().map(|(folder, name)| (folder, name, item))
    }
}

impl Contents for Commit {
    fn prefetch(&self, files: &mut dyn Iterator<Item = &TreePath>) -> Result<()> {
        let wanted: BTreeSet<_> =
            files.filter_map(|path| Some(self.blobs.get(path)?.id.as_str())).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let mut missing = self.missing.write();
        let lacking: Vec<_> = wanted.iter().copied().filter(|id| missing.contains(*id)).collect();
        if !lacking.is_empty() {
            self.mirror.fetch_blobs(&self.id, &lacking)?;
            missing.retain(|id| !wanted.contains(id.as_str()));
        }
        let input: String = wanted.iter().flat_map(|id| [id, "\n"]).collect();
        let rows = self.mirror.git.run(
            &["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"],
            input.as_bytes(),
        );
        let rows = rows.inspect_err(|_| self.mirror.distrust())?;
        let sizes = String::from_utf8_lossy(&rows);
        let sizes = sizes.lines().filter_map(|row| {
            row.split_once(' ').and_then(|(id, size)| Some((id.into(), size.parse().ok()?)))
        });
        self.sizes.write().extend(sizes);
        Ok(())
    }

    fn size(&self, file: &TreePath) -> io::Result<u64> {
        self.sizes
            .read()
            .get(&self.blob(file)?.id)
            .copied()
            .ok_or_else(|| io::Error::other("the remote did not send it"))
    }

    fn open(&self, file: &TreePath) -> io::Result<SourceFile<'_>> {
        let blob = self.blob(file)?;
        let (reader, size) = self
            .readers
            .open(&self.mirror.git, &blob.id)
            .inspect_err(|_| self.mirror.distrust())?;
        Ok(SourceFile { reader: Box::new(reader), size, executable: blob.executable, mode: None })
    }
}
