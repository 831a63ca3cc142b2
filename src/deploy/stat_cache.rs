//! The stat cache, which spares hashing a copy that nothing has touched.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write as _};
use std::path::Path;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use crate::folder::{FileStat, FileTime, Stamps};
use crate::object::{Node, TreePath};
use crate::platform::posix::*;
use crate::store::durable::random_token;
use crate::util::checksum::{NO_KEY, verify_checksum, with_checksum};

pub(super) const FILE: &str = "stat-cache-v1";
pub(super) const CLOCK: &str = "clock";

/// Says that a copy holds `content` for as long as its files and folders keep their stamps.
///
/// Adding or removing a file changes its folder's stamp, so checking needs no listing.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StatCacheEntry {
    pub(super) content: Node,
    pub(super) litter: Vec<TreePath>,
    /// Of all beneath the root, each ended by NUL.
    #[serde(with = "bytes")]
    paths: Box<[u8]>,
    digest: [u8; 32],
}

/// The stamps of one copy, in little memory.
pub(super) struct TreeStats {
    /// Apart, since a rename changes it.
    pub(super) root: FileStat,
    newest: FileTime,
    paths: Box<[u8]>,
    beneath: blake3::Hash,
}

impl TreeStats {
    pub(super) fn new(stamps: &Stamps) -> Option<Self> {
        let ((_, root), beneath) = stamps.split_first()?;
        let (mut paths, mut bytes) = (Vec::new(), Vec::new());
        for (path, stamp) in beneath {
            paths.extend(path.as_bytes().iter().chain(&[0]));
            stamp.digest_into(&mut bytes);
        }
        let newest = stamps.iter().map(|(_, stamp)| stamp.changed).max()?;
        Some(Self { root: *root, newest, paths: paths[..].into(), beneath: blake3::hash(&bytes) })
    }

    /// The root, as an empty path, and all beneath it.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.split(|byte| *byte == 0).map(|path| OsStr::from_bytes(path).as_ref())
    }

    /// Whether any write at or after `moment` is sure to change a stamp. A write within the same
    /// tick of the clock as the last one would not.
    pub(super) fn predates(&self, moment: FileTime) -> bool {
        self.newest < moment
    }

    /// The caller has checked [`Self::predates`].
    pub(super) fn into_seal(self, content: Node, litter: Vec<TreePath>) -> StatCacheEntry {
        StatCacheEntry {
            content,
            litter,
            paths: self.paths,
            digest: digest(&self.root, self.beneath),
        }
    }
}

fn digest(root: &FileStat, beneath: blake3::Hash) -> [u8; 32] {
    let mut bytes = Vec::with_capacity(128);
    root.digest_into(&mut bytes);
    bytes.extend(beneath.as_bytes());
    blake3::hash(&bytes).into()
}

impl StatCacheEntry {
    pub(super) fn is_intact(&self, target: &Dir, root: &TreePath) -> bool {
        let mut bytes = Vec::with_capacity(1024);
        let mut path = Vec::with_capacity(256);
        path.extend(root.as_bytes().iter().chain(b"/"));
        for relative in self.paths.split(|byte| *byte == 0).filter(|path| !path.is_empty()) {
            path.truncate(root.as_bytes().len() + 1);
            path.extend(relative);
            let Ok(stamp) = FileStat::at(target, OsStr::from_bytes(&path)) else { return false };
            stamp.digest_into(&mut bytes);
        }
        FileStat::at(target, root)
            .is_ok_and(|root| digest(&root, blake3::hash(&bytes)) == self.digest)
    }
}

/// The time on the file system of `state`, whose clock may not be this machine's.
pub(super) fn file_system_time(state: &Dir) -> io::Result<FileTime> {
    let mut file = state.create(CLOCK)?;
    // Recent kernels give a finer time to a file whose stamp has been looked at.
    FileStat::of(&file)?;
    file.write_all(b"\n")?;
    Ok(FileStat::of(&file)?.changed)
}

#[derive(Default)]
pub(super) struct StatCache(pub(super) BTreeMap<TreePath, StatCacheEntry>);

impl StatCache {
    /// A cache that is absent, torn or unreadable is empty.
    pub(super) fn load(state: &Dir) -> Self {
        let bytes = state.read(FILE).unwrap_or_default();
        Self(
            verify_checksum(NO_KEY, &bytes)
                .and_then(|body| postcard::from_bytes(body).ok())
                .unwrap_or_default(),
        )
    }

    /// Needs no lock and no sync, and may fail: each seal holds by itself, and none is needed.
    pub(super) fn save(&self, state: &Dir) {
        let (Ok(body), Ok(token)) = (postcard::to_stdvec(&self.0), random_token()) else { return };
        let temporary = format!("{FILE}.{token}");
        let written = state.write(&temporary, with_checksum(NO_KEY, &body));
        if written.and_then(|()| state.rename(&temporary, state, FILE)).is_err() {
            let _ = state.remove_file(&temporary);
        }
    }
}

/// Removes the half-written caches of dead processes. A live one merely fails to save its own.
pub(super) fn sweep(state: &Dir) {
    let entries = state.entries().into_iter().flatten().flatten();
    for entry in entries {
        if entry.file_name().to_string_lossy().starts_with(&format!("{FILE}.")) {
            let _ = entry.remove_file();
        }
    }
}

/// Serde would otherwise take the bytes one by one.
mod bytes {
    use serde::{Deserialize as _, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Box<[u8]>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Box::from)
    }
}
