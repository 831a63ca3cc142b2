//! The three sides of a merge, and the rules that every three-way merge shares.

use std::collections::BTreeSet;

/// One side of a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What was here.
    Ours,
    /// What comes in.
    Theirs,
}

/// Two versions of a value, and the version that both were made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Merge3<T> {
    pub(crate) base: T,
    pub(crate) ours: T,
    pub(crate) theirs: T,
}

impl<T> Merge3<T> {
    pub(crate) fn new(base: T, ours: T, theirs: T) -> Self {
        Self { base, ours, theirs }
    }

    pub(crate) fn as_ref(&self) -> Merge3<&T> {
        Merge3::new(&self.base, &self.ours, &self.theirs)
    }

    pub(crate) fn map<U>(self, mut f: impl FnMut(T) -> U) -> Merge3<U> {
        Merge3::new(f(self.base), f(self.ours), f(self.theirs))
    }

    pub(crate) fn try_map<U, E>(
        self,
        mut f: impl FnMut(T) -> Result<U, E>,
    ) -> Result<Merge3<U>, E> {
        Ok(Merge3::new(f(self.base)?, f(self.ours)?, f(self.theirs)?))
    }

    /// Iterates over base, ours and theirs, in that order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.base, &self.ours, &self.theirs].into_iter()
    }

    pub(crate) fn side(&self, side: Side) -> &T {
        match side {
            Side::Ours => &self.ours,
            Side::Theirs => &self.theirs,
        }
    }
}

impl<T: PartialEq> Merge3<T> {
    /// Returns the side that has changed, or ours if they agree. Returns `None` if both have
    /// changed in different ways.
    pub(crate) fn trivial_winner(&self) -> Option<Side> {
        if self.ours == self.theirs || self.base == self.theirs {
            Some(Side::Ours)
        } else if self.base == self.ours {
            Some(Side::Theirs)
        } else {
            None
        }
    }

    /// Returns the value of the [trivial winner](Self::trivial_winner), if there is one.
    pub(crate) fn resolve_trivially(&self) -> Option<&T> {
        Some(self.side(self.trivial_winner()?))
    }

    /// Like [`Self::resolve_trivially`], but `prefer` wins a conflict.
    pub(crate) fn resolve_preferring(&self, prefer: Side) -> &T {
        self.side(self.trivial_winner().unwrap_or(prefer))
    }
}

impl<T: Ord + Clone> Merge3<BTreeSet<T>> {
    /// Keeps every member that either side has added, and drops every one that either has removed.
    pub(crate) fn merge_sets(&self) -> BTreeSet<T> {
        let mut merged = BTreeSet::new();
        for member in self.ours.union(&self.theirs) {
            let is_added = !self.base.contains(member);
            let is_kept_by_both = self.ours.contains(member) && self.theirs.contains(member);
            if is_added || is_kept_by_both {
                merged.insert(member.clone());
            }
        }
        merged
    }
}
