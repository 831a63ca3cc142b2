//! Walks the history of snapshots, lazily or loaded into memory.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::objects::Store;
use crate::object::{Snapshot, SnapshotId};
use crate::util::error::{Error, Result};

impl Store {
    /// Yields `tips` and their ancestors, each once, children before parents. The iterator ends
    /// after its first error.
    pub(crate) fn ancestry(
        &self,
        tips: impl IntoIterator<Item = SnapshotId>,
    ) -> impl Iterator<Item = Result<(SnapshotId, Snapshot)>> {
        let mut unread: Vec<_> = tips.into_iter().collect();
        let mut seen = HashSet::new();
        let mut frontier = BTreeMap::new();
        std::iter::from_fn(move || {
            for id in std::mem::take(&mut unread) {
                if !seen.insert(id) {
                    continue;
                }
                match self.snapshot(id) {
                    Ok(snapshot) => {
                        frontier.insert((snapshot.body.generation, id), snapshot);
                    }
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

/// Some snapshots and all their ancestors, in memory.
pub(crate) struct History {
    /// The ids of all snapshots, children before parents.
    pub(crate) order: Vec<SnapshotId>,
    snapshots: HashMap<SnapshotId, Snapshot>,
}

impl History {
    pub(crate) fn load(store: &Store, tips: impl IntoIterator<Item = SnapshotId>) -> Result<Self> {
        let mut found = store.ancestry(tips).collect::<Result<Vec<_>>>()?;
        found.sort_by_key(|(id, snapshot)| std::cmp::Reverse((snapshot.body.generation, *id)));
        Ok(Self {
            order: found.iter().map(|(id, _)| *id).collect(),
            snapshots: found.into_iter().collect(),
        })
    }

    pub(crate) fn contains(&self, id: SnapshotId) -> bool {
        self.snapshots.contains_key(&id)
    }

    /// Yields every snapshot, children before parents.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (SnapshotId, &Snapshot)> {
        self.order
            .iter()
            .filter_map(|id| Some((*id, self.snapshots.get(id)?)))
    }

    pub(crate) fn parents(&self, id: SnapshotId) -> impl Iterator<Item = (SnapshotId, &Snapshot)> {
        let parents = match self.snapshots.get(&id) {
            Some(snapshot) => snapshot.body.parents.as_slice(),
            None => &[],
        };
        parents
            .iter()
            .filter_map(|parent| Some((*parent, self.snapshots.get(parent)?)))
    }

    /// Returns `tips` and all their ancestors.
    pub(crate) fn ancestors(
        &self,
        tips: impl IntoIterator<Item = SnapshotId>,
    ) -> HashSet<SnapshotId> {
        let mut pending: Vec<_> = tips.into_iter().collect();
        let mut found = HashSet::new();
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self.parents(id).map(|(parent, _)| parent));
            }
        }
        found
    }

    /// Returns the snapshots among `ids` that are not an ancestor of another, in order of id.
    pub(crate) fn tips(&self, ids: impl IntoIterator<Item = SnapshotId>) -> Vec<SnapshotId> {
        let ids: BTreeSet<_> = ids.into_iter().collect();
        let beneath = self.ancestors(
            ids.iter()
                .flat_map(|id| self.parents(*id))
                .map(|(parent, _)| parent),
        );
        ids.into_iter().filter(|id| !beneath.contains(id)).collect()
    }

    /// Checks that a snapshot's generation is one more than its parents'. Histories are ordered by
    /// it.
    pub(crate) fn check_generation(&self, id: SnapshotId, snapshot: &Snapshot) -> Result<()> {
        let highest = self
            .parents(id)
            .map(|(_, parent)| parent.body.generation)
            .max()
            .unwrap_or(0);
        if highest.checked_add(1) == Some(snapshot.body.generation) {
            return Ok(());
        }
        Err(Error::damaged(
            format_args!("snapshot {id:.12}"),
            "its generation does not follow from its parents",
        ))
    }
}
