//! Reads single files of a skill where it lies, without storing it.

use std::io::Read as _;

use serde_json::Value;

use super::Source;
use super::web::MAX_JSON;
use crate::folder::intake::Limits;
use crate::folder::{Item, Resolved};
use crate::object::TreePath;
use crate::util::encoding::Text;
use crate::util::error::{Error, IoContext as _, Result};

impl Source {
    /// Returns the path of a skill's `file` with links resolved, or `None` if there is no such
    /// file.
    pub(crate) fn file_in(&self, skill: &TreePath, file: &str) -> Option<TreePath> {
        match self.listing.resolve(skill, file.as_bytes()) {
            Resolved::Inside(real, Item::File) => Some(real),
            _ => None,
        }
    }

    /// Pairs each path that a skill's tree would have with the path of its bytes in the source.
    /// Returns `None` if intake refuses the skill.
    pub(crate) fn files_of(
        &self,
        skill: &TreePath,
        limits: &Limits,
    ) -> Option<Vec<(TreePath, TreePath)>> {
        let inventory = self.inventory(skill, limits).ok()?;
        Some(inventory.names().into_iter().zip(inventory.files).collect())
    }

    /// Parses the JSON file at `path`. Returns `None` if there is no such file.
    pub(super) fn read_json(&self, path: &TreePath) -> Result<Option<Value>> {
        let Resolved::Inside(real, Item::File) =
            self.listing.resolve(&TreePath::default(), path.as_bytes())
        else {
            return Ok(None);
        };
        self.contents.prefetch(&mut std::iter::once(&real))?;
        let bytes = self.head_of(&real, MAX_JSON)?;
        serde_json::from_str(&Text::decode(&bytes).text).map_err(|error| {
            Error::invalid(
                format!("`{path}` in `{}` is not valid JSON: {error}", self.location),
                "tell its publisher",
            )
            .with_source(error)
        })
    }

    /// Reads the first `size` bytes of the file at the resolved path `real`.
    pub(crate) fn head_of(&self, real: &TreePath, size: u64) -> Result<Vec<u8>> {
        let file = self.contents.open(real).with_path("read", real)?;
        let mut bytes = Vec::new();
        file.reader
            .take(size)
            .read_to_end(&mut bytes)
            .with_path("read", real)?;
        Ok(bytes)
    }
}
