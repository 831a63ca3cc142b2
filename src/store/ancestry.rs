//! Walking history.

use std::collections::BTreeMap;

use super::Store;
use crate::base::error::Result;
use crate::object::{Snapshot, SnapshotId};

impl Store {
    /// `tips` and their ancestors, each once, children before parents. It ends after an error.
    pub(crate) fn ancestry(
        &self,
        tips: impl IntoIterator<Item = SnapshotId>,
    ) -> impl Iterator<Item = Result<(SnapshotId, Snapshot)>> {
        let mut unread: Vec<_> = tips.into_iter().collect();
        let mut seen = std::collections::HashSet::new();
        let mut frontier = BTreeMap::new();
        std::iter::from_fn(move || {
            for id in std::mem::take(&mut unread).into_iter().filter(|id| seen.insert(*id)) {
                match self.snapshot(id) {
                    Ok(snapshot) => _ = frontier.insert((snapshot.body.generation, id), snapshot),
                    Err(error) => {
                        frontier.clear();
                        return Some(Err(error));
                    }
                }
            }
            let ((_, id), snapshot) = frontier.pop_last()?;
            unread.clone_from(&snapshot.body.parents);
            Some(Ok((id, snapshot)))
        })
    }
}
