//! The stat cache, which spares hashing a copy that nothing has touched.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write as _};
use std::os::unix::ffi::OsStrExt as _;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use crate::folder::{FileTime, Stamp, Stamps};
use crate::object::{Node, TreePath};
use crate::store::durable::random_token;

const FILE: &str = "stat-cache-v1";

/// Says that a copy holds `content` for as long as its files and folders keep their stamps.
///
/// Adding or removing a file changes its folder's stamp, so checking needs no listing.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seal {
    pub(super) content: Node,
    pub(super) litter: Vec<TreePath>,
    /// Separated by NUL. The first is empty, for the copy's root.
    #[serde(with = "bytes")]
    paths: Vec<u8>,
    digest: [u8; 32],
}

impl Seal {
    /// The caller has checked the stamps with [`all_predate`].
    pub(super) fn new(content: Node, litter: Vec<TreePath>, stamps: &Stamps) -> Self {
        let paths: Vec<_> = stamps.iter().map(|(path, _)| path.as_bytes()).collect();
        let mut bytes = Vec::new();
        stamps.iter().for_each(|(_, stamp)| stamp.digest_into(&mut bytes));
        Self { content, litter, paths: paths.join(&0), digest: blake3::hash(&bytes).into() }
    }

    pub(super) fn is_intact(&self, target: &Dir, root: &TreePath) -> bool {
        let mut bytes = Vec::with_capacity(1024);
        let mut path = Vec::with_capacity(256);
        for relative in self.paths.split(|byte| *byte == 0) {
            path.clear();
            path.extend(root.as_bytes());
            if !relative.is_empty() {
                path.push(b'/');
                path.extend(relative);
            }
            let Ok(stamp) = Stamp::at(target, OsStr::from_bytes(&path)) else { return false };
            stamp.digest_into(&mut bytes);
        }
        blake3::hash(&bytes) == self.digest
    }
}

/// Whether any write at or after `moment` is sure to change a stamp. A write within the same tick
/// of the clock as the last one would not.
pub(super) fn all_predate(stamps: &Stamps, moment: FileTime) -> bool {
    stamps.iter().all(|(_, stamp)| stamp.changed < moment)
}

/// The time on the file system of `state`, whose clock may not be this machine's.
pub(super) fn file_system_time(state: &Dir) -> io::Result<FileTime> {
    let mut file = state.create("clock")?;
    // Recent kernels give a finer time to a file whose stamp has been looked at.
    Stamp::of(&file)?;
    file.write_all(b"\n")?;
    Ok(Stamp::of(&file)?.changed)
}

#[derive(Default)]
pub(super) struct Seals(pub(super) BTreeMap<TreePath, Seal>);

impl Seals {
    /// A cache that is absent, torn or unreadable is empty.
    pub(super) fn load(state: &Dir) -> Self {
        let bytes = state.read(FILE).unwrap_or_default();
        let intact =
            bytes.split_first_chunk::<32>().filter(|(digest, body)| blake3::hash(body) == **digest);
        Self(intact.and_then(|(_, body)| postcard::from_bytes(body).ok()).unwrap_or_default())
    }

    /// Needs no lock and no sync, and may fail: each seal holds by itself, and none is needed.
    pub(super) fn save(&self, state: &Dir) {
        let (Ok(body), Ok(token)) = (postcard::to_stdvec(&self.0), random_token()) else { return };
        let temporary = format!("{FILE}.{token}");
        let written = state.write(&temporary, [blake3::hash(&body).as_bytes(), &body[..]].concat());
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
    ) -> Result<Vec<u8>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Vec::from)
    }
}
