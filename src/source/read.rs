//! Reading single files of a skill where it lies, without taking it in.

use std::io::Read as _;

use super::Source;
use crate::folder::intake::Limits;
use crate::folder::{Item, Resolved};
use crate::object::TreePath;
use crate::util::error::{IoContext as _, Result};

impl Source {
    /// Where the bytes of a skill's file are, if it has that file.
    pub(crate) fn file_in(&self, skill: &TreePath, file: &str) -> Option<TreePath> {
        match self.listing.resolve(skill, file.as_bytes()) {
            Resolved::Inside(real, Item::File) => Some(real),
            _ => None,
        }
    }

    /// Each path that a skill's tree would have, and where its bytes are. Unset if intake refuses it.
    pub(crate) fn files_of(
        &self,
        skill: &TreePath,
        limits: &Limits,
    ) -> Option<Vec<(TreePath, TreePath)>> {
        let inventory = self.inventory(skill, limits).ok()?;
        Some(inventory.names().into_iter().zip(inventory.files).collect())
    }

    /// The first `size` bytes of a file.
    pub(crate) fn head_of(&self, real: &TreePath, size: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self
            .contents
            .open(real)
            .and_then(|file| file.reader.take(size).read_to_end(&mut bytes));
        read.with_path("read", real).map(|_| bytes)
    }
}
