//! The lists of objects that a store is allowed to lack, because they were left out or purged.

use std::collections::BTreeSet;
use std::path::Path;

use super::durable;
use super::lock::HomeLock;
use super::objects::Store;
use crate::object::ObjectId;
use crate::platform::conventions::PathText as _;
use crate::util::error::{Error, Result, if_found};

impl Store {
    /// The trees and files of history that this store has been told to do without.
    pub(crate) fn absent(&self) -> Result<BTreeSet<ObjectId>> {
        read_ids(&self.layout.absent())
    }

    /// Adds `ids` to the objects that this store does without.
    pub(crate) fn declare_absent(&self, _lock: &HomeLock, ids: &BTreeSet<ObjectId>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut absent = self.absent()?;
        absent.extend(ids);
        write_ids(&self.layout.absent(), &absent)
    }

    /// The trees and files that `purge` has erased here, and that are erased again if they return.
    pub(crate) fn purged(&self) -> Result<BTreeSet<ObjectId>> {
        read_ids(&self.layout.purged())
    }

    pub(crate) fn set_purged(&self, _lock: &HomeLock, ids: &BTreeSet<ObjectId>) -> Result<()> {
        write_ids(&self.layout.purged(), ids)
    }
}

/// Reads a file with one id to a line. A file that is missing has none.
fn read_ids(path: &Path) -> Result<BTreeSet<ObjectId>> {
    let text = if_found(fs_err::read_to_string(path))?.unwrap_or_default();
    let damaged = |error| Error::damaged_by(format_args!("`{}`", path.with_slashes()), error);
    text.lines()
        .map(|line| line.parse().map_err(damaged))
        .collect()
}

fn write_ids(path: &Path, ids: &BTreeSet<ObjectId>) -> Result<()> {
    let lines: String = ids.iter().map(|id| format!("{id}\n")).collect();
    durable::replace_file(path, lines.as_bytes())
}
