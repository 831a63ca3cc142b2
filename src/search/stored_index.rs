//! Opens the search index on disk, and checks it for damage.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tantivy::IndexMeta;

use super::index::{Index, schema};
use crate::object::TreeId;
use crate::platform::{FileTime, RacyCutoff};
use crate::skill::SkillId;
use crate::store::Layout;

/// The file in which tantivy lists the segments.
const META: &str = "meta.json";

/// Which skills the index holds. It is committed together with them.
#[derive(Serialize, Deserialize)]
pub(super) struct Coverage {
    /// The catalog that was indexed.
    pub(super) catalog: TreeId,
    /// If indexing ran out of time, the skills from this id on may be missing or old.
    pub(super) unfinished: Option<SkillId>,
}

/// One commit of the index on disk.
pub(super) struct StoredIndex {
    pub(super) index: tantivy::Index,
    pub(super) meta: IndexMeta,
    pub(super) coverage: Coverage,
}

impl StoredIndex {
    /// Opens the index in `folder`. Returns `None` if it is missing or damaged.
    pub(super) fn load(folder: &Path, layout: &Layout) -> Option<Self> {
        let index = tantivy::Index::open_in_dir(folder).ok()?;
        if index.schema() != schema() {
            return None;
        }
        let meta = index.load_metas().ok()?;
        let coverage = serde_json::from_str(meta.payload.as_ref()?).ok()?;
        let stored = Self {
            index,
            meta,
            coverage,
        };
        if stored.was_touched(folder).ok()? {
            if !stored.is_intact() {
                return None;
            }
            if !layout.is_read_only() {
                // Make the list newer than the segments, so that they are not checked again.
                let list = fs_err::File::open(folder.join(META)).ok()?;
                let _ = list.file().set_modified(SystemTime::now());
            }
        }
        Some(stored)
    }

    /// Whether the index has every skill of the catalog whose root is `catalog`.
    pub(super) fn covers(&self, catalog: TreeId) -> bool {
        self.coverage.catalog == catalog && self.coverage.unfinished.is_none()
    }

    /// Whether a segment's file has changed since the list of segments was written. tantivy never
    /// changes those files, so something else has.
    fn was_touched(&self, folder: &Path) -> std::io::Result<bool> {
        let listed = RacyCutoff::at(FileTime::of_last_change(&fs_err::metadata(
            folder.join(META),
        )?));
        let segments: Vec<_> = self
            .meta
            .segments
            .iter()
            .map(|segment| segment.id().uuid_string())
            .collect();
        for file in fs_err::read_dir(folder)? {
            let file = file?;
            let name = file.file_name();
            let is_used = segments
                .iter()
                .any(|id| name.as_encoded_bytes().starts_with(id.as_bytes()));
            if is_used
                && let Ok(metadata) = file.metadata()
                && listed.precedes(FileTime::of_last_change(&metadata))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Verifies the checksums of all files, which reads the whole index.
    pub(super) fn is_intact(&self) -> bool {
        self.index
            .validate_checksum()
            .is_ok_and(|damaged| damaged.is_empty())
            && Index::open(&self.index, &self.meta).is_ok()
    }
}
