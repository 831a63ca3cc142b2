//! The skills and records that a commit of a pool leaves out of its revision.
//!
//! The commit lists their ids, so that a reader can still rebuild the signed catalog around the
//! gaps.

use std::collections::BTreeMap;

use crate::catalog::{Catalog, Draft};
use crate::object::{Node, ObjectId, TreePath};
use crate::util::document::write_json;
use crate::util::error::Result;

/// The name of the list, in the folder of snapshots.
pub(super) const OMITTED: &str = "omitted.json";

/// The entries that are left out, by their paths in the catalog.
#[derive(Default)]
pub(super) struct Omitted(BTreeMap<TreePath, Node>);

impl Omitted {
    /// Reads a list. One that is malformed counts as empty: the revision's hash then does not
    /// match, and its content is absent as a whole.
    pub(super) fn decode(bytes: &[u8]) -> Self {
        Self(serde_json::from_slice(bytes).unwrap_or_default())
    }

    /// Returns the list's bytes, or `None` if nothing is left out.
    pub(super) fn encode(&self) -> Result<Option<Vec<u8>>> {
        if self.0.is_empty() {
            Ok(None)
        } else {
            write_json(&self.0).map(Some)
        }
    }

    pub(super) fn ids(&self) -> Vec<ObjectId> {
        self.0.values().map(|node| node.id()).collect()
    }

    /// Turns the list for the catalog `before` into the list for `after`.
    pub(super) fn advance(
        &mut self,
        before: &Catalog<'_>,
        after: &Catalog<'_>,
        is_left_out: impl Fn(Node) -> bool,
    ) -> Result<()> {
        for difference in before.differences(after)? {
            match difference.after {
                Some(node) => self.0.insert(difference.path, node),
                None => self.0.remove(&difference.path),
            };
        }
        self.0.retain(|_, node| is_left_out(*node));
        Ok(())
    }

    /// Returns `whole` without these entries.
    pub(super) fn take_from<'a>(&self, whole: &Catalog<'a>) -> Result<Catalog<'a>> {
        let mut draft = Draft::new(whole.clone());
        for path in self.0.keys() {
            draft.set(path.clone(), None);
        }
        draft.finish()
    }

    /// Returns `partial` with these entries.
    pub(super) fn put_into<'a>(&self, partial: &Catalog<'a>) -> Result<Catalog<'a>> {
        let mut draft = Draft::new(partial.clone());
        for (path, node) in &self.0 {
            draft.set(path.clone(), Some(*node));
        }
        draft.finish()
    }
}
